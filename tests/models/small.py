"""Saves the small exports that the tests of `check` and `explain` use. It runs in a cell."""

import runpy
import shutil
from pathlib import Path

import numpy as np
import paddle
import pytest
from paddle import nn
from paddle.static import InputSpec

PLANTED = runpy.run_path(str(Path(__file__).with_name("planted.py")))
FLOATS, INTEGERS = PLANTED["FLOATS"], PLANTED["INTEGERS"]
SINGLES = FLOATS[-12:].tolist()


@pytest.fixture(autouse=True)
def _in_own_folder(cell, monkeypatch):
    folder = Path(f"{cell.ir}-{cell.paddle}")
    folder.mkdir(exist_ok=True)
    monkeypatch.chdir(folder)
    paddle.seed(0)


def save(layer, prefix, *shape, dtype="float32", **options):
    layer.eval()
    paddle.jit.save(
        layer, str(Path(prefix).absolute()), [InputSpec([*shape], dtype, "x")], **options
    )


def mlp(*sizes):
    return nn.Sequential(nn.Linear(*sizes[:2]), nn.ReLU(), nn.Linear(*sizes[1:]))


class Text(nn.Layer):
    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(2, 4)

    def forward(self, ids, x):
        return self.table(ids).mean(1) - x


class Shared(nn.Layer):
    def __init__(self, size):
        super().__init__()
        self.conv = nn.Conv2D(size, size, 3, padding=1, bias_attr=False)
        self.one, self.other = nn.BatchNorm2D(size), nn.BatchNorm2D(size)
        for norm in (self.one, self.other):
            norm._variance.set_value(paddle.rand([size]) + 2)

    def forward(self, x):
        return self.one(self.conv(x)) + self.other(self.conv(x * 2))


class WithLinear(nn.Layer):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)


class WritesToConstant(WithLinear):
    def forward(self, x):
        constant = paddle.ones([2, 4])
        y = self.fc(x) * constant
        constant[0] = self.fc(x)[0]
        return y + constant


class Half(WithLinear):
    def forward(self, x):
        return self.fc(x.astype("float32")).astype(x.dtype)


class Masked(WithLinear):
    def forward(self, x):
        return self.fc(x) + paddle.to_tensor([0, 0, 0, -1e9])


class Branching(WithLinear):
    def forward(self, x):
        y = paddle.concat([x, x * 2])
        if x.sum() > 0:
            y = self.fc(y)
        return paddle.tanh(y), y.sum(1)


def planted(layer):
    for each in layer.parameters():
        each.set_value(np.resize(FLOATS, each.shape))
    return layer


class Constants(WithLinear):
    """The user's numbers, in each way that a graph has for them."""

    def forward(self, x):
        y = self.fc(x) @ paddle.to_tensor(FLOATS[:16].reshape(4, 4))
        y = y + (paddle.to_tensor(INTEGERS[:4]) + int(INTEGERS[4])).astype("float32")
        y = y + paddle.full([4], int(INTEGERS[5]), "int64").astype("float32")
        y = paddle.where(paddle.to_tensor([False, False, True, False]), y, y * SINGLES[0])
        y = paddle.clip(y, SINGLES[1], SINGLES[2]) ** SINGLES[3] + paddle.full([4], SINGLES[4])
        if x.sum() > SINGLES[5]:
            y = y * paddle.to_tensor(FLOATS[16:20])
        while y.mean() < SINGLES[6]:
            y = y + SINGLES[7]
        y[:, 1:3] = FLOATS[20:22]
        y = nn.functional.leaky_relu(y, SINGLES[8]) + paddle.full_like(y, SINGLES[9])
        y = nn.functional.pad(y, [0, 0, 5, 5], value=SINGLES[10])
        rows = paddle.full([1], 7, "int32")
        y = paddle.topk(y, rows)[0].reshape([paddle.shape(x)[0], rows, 1, 1])
        return nn.functional.interpolate(y, scale_factor=5)


class Projected(nn.Layer):
    def forward(self, x):
        return x @ paddle.to_tensor(FLOATS[:16].reshape(4, 4))


def test_planted(cell):
    save(Constants(), "planted/constants/model", None, 4)
    save(Projected(), "planted/projected/model", None, 4)
    np.save("planted/x.npy", FLOATS[32:36].reshape(1, 4))
    if cell.pir:
        leaky = nn.Sequential(nn.Conv2D(3, 4, 1), nn.LeakyReLU(SINGLES[0]))
        save(planted(leaky), "planted/leaky/model", None, 3, 4, 4)
        np.save("planted/image.npy", FLOATS[32:80].reshape(1, 3, 4, 4))
        # oneDNN ignores the threshold, which shows only in inputs above it.
        save(nn.Softplus(threshold=float(FLOATS[0])), "planted/softplus/model", None, 4)


def test_checkpoints():
    """As `paddle.save` pickles them."""
    layer = mlp(4, 8, 2)
    rate = paddle.optimizer.lr.CosineAnnealingDecay(np.float64(0.1), 5)
    adam = paddle.optimizer.Adam(rate, parameters=layer.parameters())
    layer(paddle.ones([1, 4])).sum().backward()
    adam.step()
    for protocol in (2, 3, 4):
        paddle.save(layer.state_dict(), f"checkpoints/{protocol}.pdparams", protocol)
        paddle.save(adam.state_dict(), f"checkpoints/{protocol}.pdopt", protocol)
        nested = {"layers": [layer.state_dict()], "none": paddle.zeros([0]), "epoch": 3}
        paddle.save(nested, f"checkpoints/nested-{protocol}.pdparams", protocol)


def test_plain():
    specs = [InputSpec([None, None], "int64", "ids"), InputSpec([None, 4], "float32", "x")]
    paddle.jit.save(Text(), "text/model.v1", specs)
    conv = nn.Sequential(nn.Conv2D(3, 4, 3), nn.MaxPool2D(2))
    x = paddle.rand([2, 3, 8, 8])
    right = conv(x).numpy()
    np.save("x.npy", x.numpy())
    np.savez("right.npz", right)
    np.savez("wrong.npz", right + np.abs(right).max() * 0.001)
    save(conv, "conv/inference", None, 3, 8, 8)
    save(mlp(4, 8, 2), "narrow/model", None, 4)
    save(mlp(4, 16, 5), "wide/model", None, 4)
    paddle.save(conv.state_dict(), "weights.pdparams")


def test_sound():
    for kind in (nn.LSTM, nn.GRU):
        save(kind(4, 3), f"sound/{kind.__name__}/model", None, 5, 4)
    for dtype in ("bfloat16", "float16"):
        save(Half(), f"sound/{dtype}/model", None, 4, dtype=dtype)
    save(Branching(), "sound/branching/model", None, 4)
    masked, x = Masked(), paddle.rand([1, 4])
    np.save("row.npy", x.numpy())
    np.savez("masked-wrong.npz", masked(x).numpy() + np.float32(0.1))
    save(masked, "sound/masked/model", None, 4)


def test_faulty(cell):
    save(Shared(4), "shared/model", None, 4, 6, 6)
    save(WritesToConstant(), "constant/model", 2, 4)
    pool = nn.AvgPool2D(3, 2, 1, ceil_mode=True, exclusive=False)
    save(nn.Sequential(nn.Conv2D(4, 4, 1), pool), "pool/model", None, 4, 6, 6)
    save(nn.Sequential(nn.Conv2D(3, 4, 3), nn.LeakyReLU(0.1)), "leaky/model", None, 3, 8, 8)
    save(nn.Sequential(nn.Conv2D(3, 4, 3), nn.Upsample(None, 2)), "upsample/model", None, 3, 8, 8)
    save(nn.RNN(nn.LSTMCell(4, 5)), "rnn/model", None, None, 4)
    if cell.pir:  # 2.6.2 cannot save a bare cell
        gru = nn.GRUCell(4, 3)
        np.savez("twice.npz", *(each.numpy() for each in gru(paddle.to_tensor(np.load("row.npy")))))
        save(gru, "twice/model", None, 4)


def test_layouts(cell):
    class Two(nn.Layer):
        def __init__(self):
            super().__init__()
            self.one, self.two = nn.Linear(4, 3), nn.Linear(4, 3)

        @cell.to_static(input_spec=[InputSpec([None, 4], name="x")])
        def forward(self, x):
            return self.one(x)

        @cell.to_static(input_spec=[InputSpec([None, 4], name="x")])
        def other(self, x):
            return self.two(x)

    two, x = Two(), paddle.to_tensor(np.load("row.npy"))
    np.savez("forward.npz", two.one(x).numpy())
    np.savez("other.npz", two.two(x).numpy())
    paddle.jit.save(two, str(Path("layouts/combined/net").absolute()), combine_params=True)
    if cell.pir:
        save(mlp(4, 8, 2), "layouts/separate/net", None, 4, separate_parameters=True)
        return
    for folder in ("layouts/old", "layouts/files"):
        Path(folder).mkdir()
    shutil.copy("narrow/model.pdmodel", "layouts/old/model")
    shutil.copy("narrow/model.pdiparams", "layouts/old/params")
    shutil.copy("narrow/model.pdmodel", "layouts/files/__model__")
    paddle.enable_static()
    executor = paddle.static.Executor()
    program, _, _ = paddle.static.load_inference_model("narrow/model", executor)
    weights = [
        each for each in program.list_vars() if each.name.startswith("linear") and each.persistable
    ]
    paddle.static.save_vars(executor, "layouts/files", vars=weights)


def test_mobilenets(cell):
    """A sound one, and two faults buried in the first blocks of another."""
    if not cell.pir:  # there, the fault is among plain layers
        layers = [nn.Conv2D(3, 4, 1), nn.ReLU(), Shared(4), nn.ReLU(), nn.Conv2D(4, 2, 1)]
        save(nn.Sequential(*layers), "mobilenets/shared/model", None, 3, 8, 8)
        return
    net = paddle.vision.models.mobilenet_v2(num_classes=10)
    for layer in net.sublayers():
        layer._momentum = 0.0  # so that one batch gives statistics that fit the weights
    net(paddle.rand([4, 3, 64, 64]))
    save(net, "mobilenets/sound/model", None, 3, 64, 64)
    first, second, third = list(net.features)[:3]
    pool = nn.AvgPool2D(3, 2, 1, ceil_mode=True, exclusive=False)
    faulty = nn.Sequential(first, nn.Upsample(scale_factor=2), second, pool, third)
    save(faulty, "mobilenets/pool+upsample/model", None, 3, 16, 16)
