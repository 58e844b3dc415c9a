"""One layer or operator, after a Linear, as in a model, where the Predictor may fuse the two."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import paddle
from paddle import nn

from cellkit.cases.case import Case
from cellkit.probe import Probe
from cellkit.tensors import normal

VECTOR, SEQUENCE, IMAGE, VOLUME = (4,), (5, 4), (4, 6, 4), (2, 3, 3, 4)


class Embedding(nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.table = nn.Embedding(2, 3)

    def forward(self, x: Any) -> Any:
        return self.table((x > 0).astype("int64"))


# name: (how to build it, the shape of one example)
_LAYERS: dict[str, tuple[Callable[[], Any], tuple[int, ...]]] = {
    "Linear": (partial(nn.Linear, 4, 3), VECTOR),
    "Embedding": (Embedding, VECTOR),
    "Dropout": (nn.Dropout, VECTOR),
    "Flatten": (nn.Flatten, IMAGE),
    "Pad2D": (partial(nn.Pad2D, [1, 0, 2, 1], mode="reflect"), IMAGE),
    "PixelShuffle": (partial(nn.PixelShuffle, 2), IMAGE),
    "Upsample": (partial(nn.Upsample, scale_factor=2), IMAGE),
    "Conv1D": (partial(nn.Conv1D, 5, 3, 3), SEQUENCE),
    "Conv2D": (partial(nn.Conv2D, 4, 3, 3, stride=2, padding=1), IMAGE),
    "Conv2D_depthwise": (partial(nn.Conv2D, 4, 4, 3, padding=2, dilation=2, groups=4), IMAGE),
    "Conv2DTranspose": (partial(nn.Conv2DTranspose, 4, 3, 2, stride=2), IMAGE),
    "Conv3D": (partial(nn.Conv3D, 2, 3, 2), VOLUME),
    "MaxPool2D": (partial(nn.MaxPool2D, 3, stride=2, padding=1), IMAGE),
    "AvgPool2D": (partial(nn.AvgPool2D, 3, stride=2, padding=1), IMAGE),
    "AdaptiveAvgPool2D": (partial(nn.AdaptiveAvgPool2D, 2), IMAGE),
    "BatchNorm2D": (partial(nn.BatchNorm2D, 4), IMAGE),
    "GroupNorm": (partial(nn.GroupNorm, 2, 4), IMAGE),
    "InstanceNorm2D": (partial(nn.InstanceNorm2D, 4), IMAGE),
    "LayerNorm": (partial(nn.LayerNorm, 4), SEQUENCE),
    "PReLU": (partial(nn.PReLU, 4), IMAGE),
    "SimpleRNN": (partial(nn.SimpleRNN, 4, 3), SEQUENCE),
    "GRU": (partial(nn.GRU, 4, 3), SEQUENCE),
    "LSTM_bidirectional": (partial(nn.LSTM, 4, 3, num_layers=2, direction="bidirect"), SEQUENCE),
    "MultiHeadAttention": (partial(nn.MultiHeadAttention, 4, 2), SEQUENCE),
}

_ACTIVATIONS = [
    *("ELU", "GELU", "Hardsigmoid", "Hardswish", "LeakyReLU", "LogSoftmax", "Mish", "ReLU"),
    *("ReLU6", "SELU", "Sigmoid", "Silu", "Softmax", "Softplus", "Swish", "Tanh"),
]


def matmul(y: Any) -> Any:
    return paddle.matmul(y, y, transpose_y=True)


def row_sum(y: Any) -> Any:
    return paddle.sum(y, axis=1)


def row_mean(y: Any) -> Any:
    return paddle.mean(y, axis=1)


def argmax(y: Any) -> Any:
    return paddle.argmax(y, axis=1)


def concat(y: Any) -> Any:
    return paddle.concat([y, y * 2], axis=1)


def topk(y: Any) -> Any:
    return paddle.topk(y, 2)


def clip(y: Any) -> Any:
    return paddle.clip(y, -0.25, 0.25)


def _seeded(make: Callable[[], Any]) -> Probe:
    layer = make()
    # New biases, scales and statistics are 0 or 1, which a loader could also get by default.
    for seed, (key, value) in enumerate(layer.state_dict().items()):
        values = normal(*value.shape, seed=seed) / 4
        value.set_value(1 + np.abs(values) if key.endswith("_variance") else values)
    return Probe(layer)


LAYERS = {
    **{name: Case(partial(_seeded, make), shape) for name, (make, shape) in _LAYERS.items()},
    **{name: Case(partial(_seeded, getattr(nn, name))) for name in _ACTIVATIONS},
    **{
        operator.__name__: Case(partial(Probe, operator))
        for operator in (matmul, row_sum, row_mean, argmax, concat, topk, clip)
    },
}
