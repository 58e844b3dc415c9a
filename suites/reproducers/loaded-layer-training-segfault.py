import faulthandler
import gc

import paddle
from paddle import nn


def reproduce(folder, workaround):
    faulthandler.enable()
    gc.freeze()  # so that the workaround's collections are quick
    gc.disable()  # it crashes without this too, but later
    for depth in range(4, 12):
        net = nn.Sequential(*(nn.Linear(4, 4) for _ in range(depth)))
        paddle.jit.save(net, str(folder / "net"), [paddle.static.InputSpec([None, 4])])
        loaded = paddle.jit.load(str(folder / "net"))
        loaded.train()
        for _ in range(15):
            if workaround:
                gc.collect()
            loaded(paddle.rand([2, 4])).sum().backward()
