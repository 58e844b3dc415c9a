"""Saves the exports that the tests of `convert` need besides the others. It runs in a cell."""

from pathlib import Path

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest
from paddle import nn
from paddle.static import InputSpec


@pytest.fixture(autouse=True)
def _in_own_folder(cell, monkeypatch):
    folder = Path(f"{cell.ir}-{cell.paddle}", "converting")
    folder.mkdir(exist_ok=True, parents=True)
    monkeypatch.chdir(folder)
    paddle.seed(0)


def save(layer, name, **shapes):
    layer.eval()
    specs = [InputSpec(shape, "float32", each) for each, shape in shapes.items()]
    paddle.jit.save(layer, str(Path(name, "model").absolute()), specs)


class WithLinear(nn.Layer):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)


class TwoAlike(WithLinear):
    def forward(self, left, right):
        return self.fc(left) - right, right * 2


class ChangedMeanings(WithLinear):
    def forward(self, x):
        return self.fc(x)[:, ::-1], paddle.round(x * 4)


class Unusual(WithLinear):
    def forward(self, x):
        return paddle.lgamma(paddle.digamma(self.fc(x).abs() + 2))


class ThroughHalf(WithLinear):
    def forward(self, x):
        return self.fc(x).astype("float16").astype("float32")


class AssignsRows(WithLinear):
    def forward(self, x):
        y = self.fc(x)
        y[paddle.to_tensor([0])] = 1.5
        y[...] = y * 2
        return y


class PoolsInABranch(nn.Layer):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2D(3, 4, 1)

    def forward(self, x):
        y = self.conv(x)
        if x.sum() > 0:
            y = F.leaky_relu(F.max_pool2d(y, 3, 1, 1), 0.1)
        return y


class VectorOnRows(nn.Layer):
    """No repair is listed for oneDNN taking this for a bias."""

    def __init__(self):
        super().__init__()
        self.conv, self.row = nn.Conv2D(4, 4, 1, bias_attr=False), self.create_parameter([4])

    def forward(self, x):
        return self.conv(x) + self.row


def test_all():
    save(TwoAlike(), "two-alike", left=[None, 4], right=[None, 4])
    save(ChangedMeanings(), "meanings", x=[None, 4])
    np.save("halves.npy", np.float32([[0.125, 0.375, -0.625, 0.3]]))
    save(ThroughHalf(), "half", x=[None, 4])
    save(AssignsRows(), "assigns", x=[None, 4])
    save(Unusual(), "unusual", x=[None, 4])
    save(PoolsInABranch(), "branch", x=[None, 3, 6, 6])
    save(VectorOnRows(), "vector", x=[None, 4, 4, 4])
    encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 16, activation="gelu"), 1)
    save(encoder, "transformer", src=[None, None, 8])
