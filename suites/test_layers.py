"""One layer or operator at a time through every loader, since they break one at a time."""

from functools import partial

import numpy as np
import paddle
import pytest
from paddle import nn

from cellkit.exporting import export, spec
from cellkit.marks import each_loader
from cellkit.probe import Probe
from cellkit.shared_export import shared_export
from cellkit.tensors import normal

VECTOR, SEQUENCE, IMAGE, VOLUME = (4,), (5, 4), (4, 6, 4), (2, 3, 3, 4)


class Embedding(nn.Layer):
    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(2, 3)

    def forward(self, x):
        return self.table((x > 0).astype("int64"))


# name: (how to build it, the shape of one example)
LAYERS = {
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

ACTIVATIONS = [
    *("ELU", "GELU", "Hardsigmoid", "Hardswish", "LeakyReLU", "LogSoftmax", "Mish", "ReLU"),
    *("ReLU6", "SELU", "Sigmoid", "Silu", "Softmax", "Softplus", "Swish", "Tanh"),
]


def matmul(y):
    return paddle.matmul(y, y, transpose_y=True)


def row_sum(y):
    return paddle.sum(y, axis=1)


def row_mean(y):
    return paddle.mean(y, axis=1)


def argmax(y):
    return paddle.argmax(y, axis=1)


def concat(y):
    return paddle.concat([y, y * 2], axis=1)


def topk(y):
    return paddle.topk(y, 2)


def clip(y):
    return paddle.clip(y, -0.25, 0.25)


OPERATORS = {op.__name__: op for op in (matmul, row_sum, row_mean, argmax, concat, topk, clip)}


def build(name):
    """The subject after a Linear, as in a model, where the Predictor may fuse the two."""
    if name in OPERATORS:
        return Probe(OPERATORS[name]), VECTOR
    make, shape = LAYERS.get(name) or (getattr(nn, name), VECTOR)
    layer = make()
    # New biases, scales and statistics are 0 or 1, which a loader could also get by default.
    for seed, (key, value) in enumerate(layer.state_dict().items()):
        values = normal(*value.shape, seed=seed) / 4
        value.set_value(1 + np.abs(values) if key.endswith("_variance") else values)
    return Probe(layer), shape


@shared_export
def check_layer(name, cell, prefix):
    layer, shape = build(name)
    batches = [[normal(size, *shape)] for size in (3, 1)]
    return export(layer, cell, prefix, [spec(None, *shape)], batches)


@each_loader()
@pytest.mark.parametrize("name", [*LAYERS, *ACTIVATIONS, *OPERATORS])
def test_layer(name, loader, check_layer):
    check_layer(name, loader)
