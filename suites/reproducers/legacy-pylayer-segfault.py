import numpy as np
import paddle
from paddle import nn


class Square(paddle.autograd.PyLayer):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x * x

    @staticmethod
    def backward(ctx, upstream):
        (x,) = ctx.saved_tensor()
        return upstream * 2 * x


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.hidden, self.head = nn.Linear(4, 4), nn.Linear(4, 2)

    def forward(self, x):
        return self.head(Square.apply(self.hidden(x)))


def reproduce(folder, workaround):
    net, x = Net(), paddle.ones([3, 4])
    expected = net(x).numpy()
    output = paddle.jit.to_static(net, full_graph=True)(x)
    output.mean().backward()
    np.testing.assert_allclose(output.numpy(), expected, rtol=1e-5, atol=1e-6)
