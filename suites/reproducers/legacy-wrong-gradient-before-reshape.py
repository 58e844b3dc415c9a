import numpy as np
import paddle
from paddle import nn


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)

    def forward(self, x):
        gate = nn.functional.sigmoid(self.fc(x)).unsqueeze(2)
        return (gate * x.unsqueeze(1)).mean()


def gradient(net, x):
    net.clear_gradients()
    net(x).backward()
    return net.fc.weight.grad.numpy()


def reproduce(folder, workaround):
    paddle.seed(0)
    net, x = Net(), paddle.randn([3, 4])
    expected = gradient(net, x)
    spec = paddle.static.InputSpec([3 if workaround else None, 4])
    paddle.jit.to_static(net, input_spec=[spec], full_graph=True)
    np.testing.assert_allclose(gradient(net, x), expected, rtol=1e-4, atol=1e-6)
