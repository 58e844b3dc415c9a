"""Small nets whose weights depend on a seed alone, in eager and in static mode."""

from __future__ import annotations

from typing import Any

import numpy as np
import paddle
from paddle import nn

from cellkit.tensors import normal


def seeded(*shape: int, seed: int) -> Any:
    return paddle.ParamAttr(initializer=nn.initializer.Assign(normal(*shape, seed=seed) / 2))


def linear(inputs: int, outputs: int, seed: int) -> Any:
    return nn.Linear(
        inputs, outputs, seeded(inputs, outputs, seed=seed), seeded(outputs, seed=seed)
    )


def mlp(seed: int = 0) -> Any:
    return nn.Sequential(linear(4, 6, seed), nn.ReLU(), linear(6, 2, seed))


def convolution(seed: int = 0) -> Any:
    """For images of 2 channels."""
    weight, bias = seeded(3, 2, 3, 3, seed=seed), seeded(3, seed=seed)
    return nn.Sequential(nn.Conv2D(2, 3, 3, weight_attr=weight, bias_attr=bias), nn.ReLU())


def batch(step: int) -> tuple[Any, Any]:
    """The inputs and targets of a step in the training of an `mlp`."""
    return normal(5, 4, seed=step), np.tanh(normal(5, 2, seed=step))


class AutoCast(nn.Layer):
    def __init__(self, level: str, precision: str) -> None:
        super().__init__()
        self.net, self.level, self.precision = mlp(), level, precision

    def forward(self, x: Any) -> Any:
        with paddle.amp.auto_cast(level=self.level, dtype=self.precision):
            return self.net(x).astype("float32")
