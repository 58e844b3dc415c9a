import numpy as np
import paddle
from paddle import nn


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)

    def forward(self, x):
        y = self.fc(x)
        if y.mean() > 0:
            return y * 2
        return y - 1


def reproduce(folder, workaround):
    net, x = Net(), paddle.ones([2, 4])
    expected = net(x).numpy()
    paddle.jit.save(net, str(folder / "net"), [paddle.static.InputSpec([None, 4])])
    np.testing.assert_allclose(paddle.jit.load(str(folder / "net"))(x).numpy(), expected, 1e-5)
