import numpy as np
import paddle
import paddle.inference
from paddle import nn


def reproduce(folder, workaround):
    net = nn.Sequential(nn.Conv2D(3, 4, 1), nn.AdaptiveAvgPool2D(4))
    images = [paddle.rand([1, 3, size, size]) for size in (4, 6)]
    expected = [net(each).numpy() for each in images]
    paddle.jit.save(net, str(folder / "net"), [paddle.static.InputSpec([1, 3, None, None])])
    graph = next(file for file in folder.iterdir() if file.suffix in (".json", ".pdmodel"))
    config = paddle.inference.Config(str(graph), str(folder / "net.pdiparams"))
    if workaround:
        config.disable_mkldnn()
    predictor = paddle.inference.create_predictor(config)
    for image, wanted in zip(images, expected):
        predictor.get_input_handle(predictor.get_input_names()[0]).copy_from_cpu(image.numpy())
        predictor.run()
        output = predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()
        np.testing.assert_allclose(output, wanted, rtol=1e-4, atol=1e-5)
