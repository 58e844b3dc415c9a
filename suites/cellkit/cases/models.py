"""Small trained models, for the round trip and for `exchange`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import paddle
from paddle import nn

from cellkit import compat
from cellkit.cases.case import EXCHANGE, SUITES, Case
from cellkit.compare import Array
from cellkit.exporting import Sample, eager_samples
from cellkit.loading import STATE_DICT_SUFFIX
from cellkit.tensors import flatten, normal, to_arrays

BATCH_SIZES = (3, 1, 4)
TRAINING_STEPS = 3


class Mlp(nn.Layer):
    """Its two outputs have one shape, so that only their values can tell them apart."""

    def __init__(self) -> None:
        super().__init__()
        self.hidden = nn.Linear(8, 16)
        self.head = nn.Linear(16, 4)

    def forward(self, x: Any) -> Any:
        logits = self.head(nn.functional.relu(self.hidden(x)))
        return logits, nn.functional.softmax(logits)


class Conv(nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        # BatchNorm would cancel a bias, which then could not be trained.
        self.conv = nn.Conv2D(3, 4, 3, padding=1, bias_attr=False)
        self.norm = nn.BatchNorm2D(4)
        self.pool = nn.MaxPool2D(2)
        self.upsample = nn.Upsample(scale_factor=2, mode="bilinear")

    def forward(self, x: Any) -> Any:
        return self.upsample(self.pool(self.norm(self.conv(x))))


class Branch(nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.positive = nn.Linear(8, 4)
        self.negative = nn.Linear(8, 4)

    def forward(self, x: Any) -> Any:
        if x.mean() > 0:  # noqa: SIM108 (the statement is what is being converted)
            y = self.positive(x)
        else:
            y = self.negative(x)
        return y


class Lstm(nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(8, 6)
        self.head = nn.Linear(6, 4)

    def forward(self, x: Any) -> Any:
        steps, _ = self.lstm(x)
        return self.head(steps)


class Attention(nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.TransformerEncoderLayer(8, nhead=2, dim_feedforward=16, dropout=0.1)

    def forward(self, x: Any) -> Any:
        return self.encoder(x)


@dataclass(frozen=True)
class Model(Case):
    """A case that is trained before it is saved."""

    shape: tuple[int, ...] = (8,)
    names: Sequence[str | None] = ("x",)
    tags: tuple[str, ...] = (SUITES, EXCHANGE)

    def layer(self) -> Any:
        return train(self)

    def batch(self, size: int, seed: int) -> Array:
        """Its mean is +0.5 or -0.5 in turn, so that successive seeds take both arms of a branch."""
        values = normal(size, *self.shape, seed=seed)
        batch: Array = values - values.mean() + np.float32(-0.5 if seed % 2 else 0.5)
        return batch

    def batches(self) -> list[list[Array]]:
        return [[self.batch(size, seed)] for seed, size in enumerate(BATCH_SIZES)]


MODELS: dict[str, Case] = {
    "mlp": Model(Mlp, (8,)),
    "conv": Model(Conv, (3, 8, 8)),
    "branch": Model(Branch, (8,)),
    "lstm": Model(Lstm, (5, 8)),
    "attention": Model(Attention, (5, 8)),
}


def train(model: Model) -> Any:
    """A seeded layer in which no weight or running statistic has its initial value."""
    paddle.seed(0)
    layer = model.build()
    initial = {name: to_arrays(value) for name, value in layer.state_dict().items()}
    optimizer = paddle.optimizer.SGD(0.1, parameters=layer.parameters())
    for step in range(TRAINING_STEPS):
        output = flatten(layer(paddle.to_tensor(model.batch(4, seed=100 + step))))[0]
        target = paddle.to_tensor(normal(*output.shape, seed=step))
        nn.functional.mse_loss(output, target).backward()
        optimizer.step()
        optimizer.clear_grad()
    for name, value in layer.state_dict().items():
        if np.array_equal(to_arrays(value), initial[name]):
            raise AssertionError(f"training left {name} at its initial value")
    return layer


def save_state_dict(name: str, prefix: Path) -> list[Sample]:
    """Train a model and `paddle.save` its weights, for `load_state_dict`."""
    layer = MODELS[name].layer()
    paddle.save(layer.state_dict(), str(compat.with_suffix(prefix, STATE_DICT_SUFFIX)))
    return eager_samples(layer, MODELS[name].batches())
