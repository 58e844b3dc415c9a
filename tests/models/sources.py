"""Models as their owners write them, for `check sources.py:FUNCTION`."""

import paddle
import paddle.nn.functional as F
from paddle import nn
from paddle.static import InputSpec

ROWS = [InputSpec([None, 4], "float32", "x")]


class Then(nn.Layer):
    def __init__(self, body):
        super().__init__()
        self.fc, self.body = nn.Linear(4, 4), body

    def forward(self, x):
        return self.body(self.fc(x))


class Gate(nn.Layer):
    def forward(self, x):
        y = x * 2
        y.add_(x)  # in place
        return y


class Divergence(nn.Layer):
    def forward(self, x):
        p, q = F.softmax(x, 1), F.softmax(x * 2, 1)
        gap = F.kl_div(paddle.log(p + 1e-3), q, reduction="batchmean")  # open batch
        return x + 0.01 * gap


class Decorated(Then):
    @paddle.jit.to_static(full_graph=True)
    def forward(self, x):
        y = self.fc(x)
        if y.abs().sum() > 0:  # a branch
            y.add_(x)
        return y


def decorated():
    return Decorated(None), [InputSpec([None, 4])]


def in_a_mobilenet(layer):
    net = paddle.vision.models.mobilenet_v2(scale=0.25, num_classes=10)
    net.features[2] = nn.Sequential(net.features[2], layer)
    return net, [InputSpec([None, 3, 64, 64], "float32", "x")]


def in_place():
    return in_a_mobilenet(Gate())


def divergence():
    return in_a_mobilenet(Divergence())


def sound():
    return Then(nn.Sequential(nn.LayerNorm(4), nn.ReLU(), nn.Linear(4, 3))), ROWS


def batch_norm():
    return Then(nn.BatchNorm1D(4)), [InputSpec([8, 4], "float32", "x")]


def dropout():
    return Then(lambda y: F.dropout(y, 0.5)), [InputSpec([8, 4])]  # stays on


@paddle.jit.not_to_static
def python_length(y):
    return y * abs(y.shape[0])


def baked_size():
    return Then(python_length), ROWS


def through_numpy(y):
    doubled = y * 2
    return y * len(doubled.numpy().tobytes())  # no graph has this


def not_exportable():
    return nn.Sequential(nn.Linear(4, 4), Then(through_numpy)), ROWS


def by_release():
    return Then(lambda y: y * int(paddle.__version__[0])), ROWS


def only_on_paddle_2():
    return Then(lambda y: y * {"2": 3}[paddle.__version__[0]]), ROWS


def labels():
    return Then(lambda y: y.argmax(1)), ROWS


class Nested(Then):
    def forward(self, batch, twice):
        y = self.fc(batch["right"]) - batch["left"]
        return {"sum": y.sum(1), "all": y * 2 if twice else y}


def nested():
    return Nested(None), [{"right": InputSpec([None, 4]), "left": InputSpec([None, 4])}, True]


def pooling():
    pool = nn.AvgPool2D(3, 2, 1, ceil_mode=True, exclusive=False)
    return nn.Sequential(nn.Conv2D(3, 4, 1), pool), [InputSpec([None, 3, 6, 6], "float32", "x")]


def mistaken():
    return {}["absent"]


def no_pair():
    return nn.Linear(4, 4)


def momentum(parameters):
    return paddle.optimizer.Momentum(0.01, parameters=parameters)


def lbfgs(parameters):
    return paddle.optimizer.LBFGS(0.1, max_iter=2, parameters=parameters)


def cubes(outputs):
    return (outputs.abs() ** 3).mean()


def test_checkpoints():
    """Saved by the fixture that saves the exports."""
    folder = f"checkpoints-{paddle.__version__}"
    with paddle.utils.unique_name.guard():
        net, _ = sound()
        optimizer = momentum(net.parameters())
        net(paddle.ones([2, 4])).sum().backward()
        optimizer.step()
    state = net.state_dict()
    paddle.save(state, f"{folder}/best.pdparams")
    paddle.save(optimizer.state_dict(), f"{folder}/best.pdopt")
    paddle.save({**optimizer.state_dict(), "spare_0": paddle.ones([2])}, f"{folder}/spare.pdopt")
    paddle.save({f"net.{key}": each for key, each in state.items()}, f"{folder}/prefix.pdparams")
    paddle.save({**state, "fc.bias": paddle.ones([5])}, f"{folder}/shape.pdparams")
    paddle.save({"model": state, "epoch": 3, "sizes": (1, 2)}, f"{folder}/nested.pdparams")
