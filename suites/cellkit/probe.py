"""A layer made of one function, for tests whose subject fits in a few lines."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle
from paddle import nn


class Probe(nn.Layer):
    """`body(Linear(4, 4)(x))`, seeded. The body is a function or a layer."""

    def __init__(self, body: Callable[[Any], Any]) -> None:
        super().__init__()
        paddle.seed(0)
        self.fc = nn.Linear(4, 4, bias_attr=nn.initializer.Uniform(-0.5, 0.5))
        self.body = body

    def forward(self, x: Any) -> Any:
        return self.body(self.fc(x))
