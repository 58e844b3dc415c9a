import numpy as np
import paddle
from paddle import nn


class Net(nn.Layer):
    def __init__(self, workaround):
        super().__init__()
        self.workaround, self.fc = workaround, nn.Linear(4, 4)

    def forward(self, x):
        y = self.fc(x)
        return y[0] * paddle.ones_like(x) if self.workaround else paddle.expand_as(y[0], x)


def gradient(layer):
    x = paddle.linspace(0.1, 1, 8).reshape([2, 4])
    x.stop_gradient = False
    layer(x).square().sum().backward()
    return np.zeros([2, 4]) if x.grad is None else x.grad.numpy()


def reproduce(folder, workaround):
    net = Net(workaround)
    net.eval()
    expected = gradient(net)
    paddle.jit.save(net, str(folder / "net"), [paddle.static.InputSpec([None, 4])])
    loaded = paddle.jit.load(str(folder / "net"))
    loaded.train()
    np.testing.assert_allclose(gradient(loaded), expected, rtol=1e-4, atol=1e-5)
