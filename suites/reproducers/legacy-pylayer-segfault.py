import numpy as np
import paddle
from paddle import nn


class Tanh(paddle.autograd.PyLayer):
    @staticmethod
    def forward(ctx, x):
        y = paddle.tanh(x)
        ctx.save_for_backward(y)
        return y

    @staticmethod
    def backward(ctx, upstream):
        (y,) = ctx.saved_tensor()
        return upstream * (1 - y * y)


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.hidden, self.head = nn.Linear(4, 4), nn.Linear(4, 2)

    def forward(self, x):
        return self.head(Tanh.apply(self.hidden(x)))


def reproduce(folder, workaround):
    net, x = Net(), paddle.ones([3, 4])
    expected = net(x).numpy()
    output = paddle.jit.to_static(net, full_graph=True)(x)
    output.mean().backward()
    np.testing.assert_allclose(output.numpy(), expected, rtol=1e-5, atol=1e-6)
