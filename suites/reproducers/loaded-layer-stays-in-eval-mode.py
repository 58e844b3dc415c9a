import numpy as np
import paddle
from paddle import nn


def build():
    return nn.Sequential(nn.Conv2D(3, 4, 3), nn.BatchNorm2D(4))


def reproduce(folder, workaround):
    net, images = build(), paddle.rand([2, 3, 6, 6])
    if workaround:
        paddle.save(net.state_dict(), str(folder / "net.pdparams"))
        loaded = build()
        loaded.set_state_dict(paddle.load(str(folder / "net.pdparams")))
    else:
        paddle.jit.save(net, str(folder / "net"), [paddle.static.InputSpec([None, 3, 6, 6])])
        loaded = paddle.jit.load(str(folder / "net"))
    loaded.train()
    means = loaded(images).mean(axis=[0, 2, 3]).numpy()  # in training, each channel's is 0
    np.testing.assert_allclose(means, 0, atol=1e-5)
