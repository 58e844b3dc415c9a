import numpy as np
import paddle
from paddle import nn


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 3)

    def forward(self, x):
        prediction = self.fc(x)
        return prediction.mean(), prediction


def reproduce(folder, workaround):
    net, x = paddle.jit.to_static(Net(), full_graph=workaround), paddle.ones([2, 4])
    _, prediction = net(x)
    paddle.jit.save(net, str(folder / "net"), output_spec=[prediction])
    loaded = paddle.jit.load(str(folder / "net"))
    np.testing.assert_allclose(loaded(x).numpy(), prediction.numpy(), rtol=1e-5)
