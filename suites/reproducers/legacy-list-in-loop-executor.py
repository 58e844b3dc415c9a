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
    paddle.seed(0)
    net, x = Net(), paddle.randn([5, 4]).numpy()
    expected = net(paddle.to_tensor(x)).numpy()
    paddle.jit.save(net, str(folder / "net"), [paddle.static.InputSpec([None, 4])])
    paddle.enable_static()
    executor = paddle.static.Executor("cpu")
    program, feeds, fetches = paddle.static.load_inference_model(str(folder / "net"), executor)
    for rows in (5, 5, 1):
        (output,) = executor.run(program, feed={feeds[0]: x[:rows]}, fetch_list=fetches)
        np.testing.assert_allclose(output, expected[:rows], rtol=1e-5, atol=1e-6)
