from pathlib import Path

import numpy as np
import paddle
import paddle.inference
from paddle import nn


def resident_mib():
    """On Linux."""
    return int(Path("/proc/self/statm").read_text().split()[1]) / 256


def reproduce(folder, workaround):
    net = nn.Sequential(nn.Conv2D(3, 8, 3), nn.Conv2D(8, 8, 3))
    paddle.jit.save(net, str(folder / "net"), [paddle.static.InputSpec([1, 3, 8, None])])
    graph = next(file for file in folder.iterdir() if file.suffix in (".json", ".pdmodel"))
    config = paddle.inference.Config(str(graph), str(folder / "net.pdiparams"))
    if workaround:
        config.disable_mkldnn()
    predictor = paddle.inference.create_predictor(config)
    sizes = []
    for width in range(310, 9, -1):
        handle = predictor.get_input_handle(predictor.get_input_names()[0])
        handle.copy_from_cpu(np.ones([1, 3, 8, width], "float32"))
        predictor.run()
        sizes.append(resident_mib())
    grown = sizes[-1] - sizes[0]
    assert grown < 8, f"memory grew by {grown:.0f} MiB over 300 widths"
