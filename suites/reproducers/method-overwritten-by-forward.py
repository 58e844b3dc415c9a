import numpy as np
import paddle
from paddle import nn


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.head, self.extra = nn.Linear(4, 4), nn.Linear(4, 4)

    def forward(self, x):
        return self.head(x)

    def predict(self, x):
        return self.extra(x)


def convert(net, *methods):
    for name in methods:
        spec = [paddle.static.InputSpec([None, 4], name="x")]
        setattr(net, name, paddle.jit.to_static(getattr(net, name), spec, full_graph=True))


def reproduce(folder, workaround):
    if not workaround:
        Net.encode = Net.predict
        del Net.predict
    net, x = Net(), paddle.ones([3, 4])
    expected = net(x).numpy()
    convert(net, "forward", "predict" if workaround else "encode")
    paddle.jit.save(net, str(folder / "net"))
    np.testing.assert_allclose(
        paddle.jit.load(str(folder / "net"))(x).numpy(), expected, 1e-5, 1e-6
    )
