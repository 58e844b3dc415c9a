"""Saves exports whose outputs are hard to judge. It runs in a cell.

The fault in those under `faulty` is oneDNN's average pooling with `ceil_mode`, unless one says.
"""

from pathlib import Path

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest
from paddle import nn
from paddle.static import InputSpec

IMAGE = InputSpec([None, 4, 6, 6], "float32", "x")


@pytest.fixture(autouse=True)
def _in_own_folder(cell, monkeypatch):
    folder = Path(f"{cell.ir}-{cell.paddle}", "outputs")
    folder.mkdir(exist_ok=True, parents=True)
    monkeypatch.chdir(folder)


class Net(nn.Layer):
    """A convolution, the pooling, and a head."""

    def __init__(self, ceil_mode=False):
        super().__init__()
        self.conv, self.pool = nn.Conv2D(4, 4, 1), nn.AvgPool2D(3, 2, 1, ceil_mode, False)
        self.head = nn.Linear(4, 10)
        for seed, each in enumerate(self.parameters()):
            each.set_value(np.random.RandomState(seed).randn(*each.shape).astype("float32") / 2)

    def pooled(self, x):
        return self.pool(self.conv(x))

    def logits(self, x):
        return self.head(self.pooled(x).mean([2, 3]))


def save(layer, name, *specs):
    layer.eval()
    paddle.jit.save(layer, str(Path(name, "model").absolute()), list(specs or [IMAGE]))


class BoxesAndScores(Net):
    def forward(self, x):
        boxes = self.conv(x).mean([2, 3]) * 200 + 900
        return paddle.concat([boxes, F.sigmoid(self.logits(x)[:, :1])], 1)


class DominantClass(Net):
    def forward(self, x):
        others = paddle.tile(self.logits(x), [1, 663])[:, :6624]
        return F.softmax(paddle.concat([others[:, :1] * 0 + 22, others], 1))


class BesideBfloat16(Net):
    def forward(self, x):
        return self.pooled(x) / 100 + 1, self.conv(x).astype("bfloat16").astype("float32")


class DeadOnSmallInputs(Net):
    def forward(self, x):
        return F.relu(self.pooled(x) - 5)


class Label(Net):
    def forward(self, x):
        return (self.logits(x) + paddle.arange(10, dtype="float32") * 3).argmax(1)


class Ranking(Net):
    def forward(self, x):
        return paddle.topk(self.logits(x), 5)


class Cumulative(Net):
    """Wrong from a batch of 2, by a fault of its own."""

    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)

    def forward(self, x):
        k = self.fc(x) + x
        return k.cumsum(0), k


class OpenImage(Net):
    """The last window overhangs only in images of an even size."""

    def forward(self, x):
        return self.pooled(x)


class Pyramid(Net):
    """As in PP-LiteSeg. Once oneDNN has taken it, it keeps it for sizes that do not divide."""

    def forward(self, x):
        return F.adaptive_avg_pool2d(self.conv(x), 4)


def test_faulty_and_their_sound_twins():
    for net in (BoxesAndScores, DominantClass, BesideBfloat16, DeadOnSmallInputs, Label, Ranking):
        save(net(ceil_mode=True), f"faulty/{net.__name__}")
        save(net(ceil_mode=False), f"sound/{net.__name__}")
    save(Cumulative(), "cumulative", InputSpec([None, 4], "float32", "x"))
    save(Pyramid(), "pyramid", InputSpec([None, 4, None, None], "float32", "x"))
    save(OpenImage(ceil_mode=True), "open", InputSpec([None, 4, None, None], "float32", "x"))


class Tied(nn.Layer):
    """Each score comes twice, by sums in two orders, so that only rounding ranks a pair."""

    def __init__(self):
        super().__init__()
        self.one, self.other = nn.Conv2D(32, 1, 3, padding=1), nn.Conv2D(32, 1, 3, padding=1)
        weight = np.random.RandomState(0).randn(1, 32, 3, 3).astype("float32") / 20
        self.one.weight.set_value(weight)
        self.other.weight.set_value(weight[:, ::-1].copy())

    def scores(self, x):
        pair = [self.one(x), self.other(x.flip(1))]
        return F.sigmoid(paddle.concat(pair, 1).flatten(1))

    def boxes(self, x):
        corners = x[:, :4].reshape([0, 72, 2]) * 600
        return paddle.concat([corners, corners + 20], 2)


class TiedTop(Tied):
    def forward(self, x):
        return paddle.topk(self.scores(x), 9)  # the last pair is cut in two


class TiedSort(Tied):
    def forward(self, x):
        scores = self.scores(x)
        return scores.sort(1), scores.argsort(1)


class TiedOrderAlone(Tied):
    def forward(self, x):
        return self.scores(x).argsort(1)


class Detector(Tied):
    threshold = 0.1

    def forward(self, x, im_shape, scale_factor):
        boxes = self.boxes(x) * paddle.tile(im_shape / scale_factor / 600, [1, 2]).unsqueeze(1)
        scores = self.scores(x).unsqueeze(1)
        return paddle.vision.ops.matrix_nms(
            boxes, scores, self.threshold, 0.0, 100, 31, background_label=-1, normalized=False
        )[:2]


class DetectorOfNothing(Detector):
    threshold = 2.0


class Int16(Net):
    def forward(self, x):
        return self.head(x.astype("float32"))


class Nothing(Net):
    def forward(self, x):
        return self.logits(x) * 0


class OneSizeOnly(Net):
    def forward(self, x):
        return self.head(self.conv(x).reshape([0, 9, 4]))


class Narrow(Net):
    """Its height is open, but only one fits."""

    def forward(self, x):
        return self.conv(x) + paddle.linspace(0, 1, 32).unsqueeze(1)


def test_sound():
    wide = InputSpec([None, 32, 6, 6], "float32", "x")
    np.save("wide.npy", np.random.RandomState(0).rand(1, 32, 6, 6).astype("float32"))
    np.savez("sorted.npz", *TiedSort()(paddle.to_tensor(np.load("wide.npy"))))
    for net in (TiedTop, TiedSort, TiedOrderAlone):
        save(net(), f"tied/{net.__name__}", wide)
    pairs = [InputSpec([None, 2], "float32", name) for name in ("im_shape", "scale_factor")]
    save(Detector(), "tied/Detector", wide, *pairs)
    save(DetectorOfNothing(), "sound/DetectorOfNothing", wide, *pairs)
    save(Int16(), "sound/Int16", InputSpec([None, 4], "int16", "x"))
    save(Narrow(), "sound/Narrow", InputSpec([None, 4, None, None], "float32", "x"))
    save(Nothing(), "nothing")
    save(OneSizeOnly(), "one-size", InputSpec([None, 4, None, None], "float32", "x"))


def test_twins():
    """The same weights in either format, and under a graph that was changed since."""
    for name, activation in (("twin", nn.Tanh), ("stale-twin", nn.Sigmoid)):
        save(nn.Sequential(Net().conv, activation()), name)


def test_for_onnx():
    paddle.seed(0)
    save(nn.Sequential(nn.Conv2D(4, 4, 1), nn.GroupNorm(2, 4)), "group-norm")


def test_lod(cell):
    if cell.pir:
        return
    paddle.enable_static()
    with paddle.static.program_guard(paddle.static.Program(), paddle.static.Program()):
        words = paddle.static.data("words", [None, 4], "float32", lod_level=1)
        output = paddle.static.nn.fc(paddle.static.nn.sequence_pool(words, "sum"), 2)
        executor = paddle.static.Executor()
        executor.run(paddle.static.default_startup_program())
        paddle.static.save_inference_model("lod/model", [words], [output], executor)
