import numpy as np
import paddle
from paddle import nn


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)

    def forward(self, x):
        y, rows = self.fc(x), []
        for row in range(paddle.shape(y)[0]):
            if y[row].mean() > 0:
                rows.append(y[row] * 2)
            else:
                rows.append(y[row] - 1)
        return paddle.stack(rows)


def reproduce(folder, workaround):
    net, x = Net(), paddle.randn([5, 4])
    expected = net(x).numpy()
    paddle.jit.save(net, str(folder / "net"), [paddle.static.InputSpec([None, 4])])
    np.testing.assert_allclose(
        paddle.jit.load(str(folder / "net"))(x).numpy(), expected, 1e-5, 1e-6
    )
