import paddle
from paddle import nn


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)

    def forward(self, x):
        y = self.fc(x)
        flat = y.reshape([-1])
        y[0, 0] = 50
        return flat * 1


class NetWithWorkaround(Net):
    def forward(self, x):
        y = self.fc(x)
        y[0, 0] = 50
        return y.reshape([-1]) * 1


def reproduce(folder, workaround):
    net, x = NetWithWorkaround() if workaround else Net(), paddle.ones([3, 4])
    assert net(x).numpy()[0] == 50
    paddle.jit.save(net, str(folder / "net"), [paddle.static.InputSpec([3, 4])])
    first = paddle.jit.load(str(folder / "net"))(x).numpy()[0]
    assert first == 50, f"the write was lost: the first value is {first}, and 50 in eager mode"
