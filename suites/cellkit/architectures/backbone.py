"""What ResNet and SE-ResNeXt share: a stem, four stages of bottlenecks, and labelled images."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import paddle
from paddle import nn

from cellkit.compare import Array
from cellkit.tensors import normal

STAGE_DEPTHS = (2, 2, 2, 2)  # as in the 26-layer networks; conversion takes time for each block
WIDTH = 4  # they have 64
EXPANSION = 4
FEATURES = WIDTH * 2 ** (len(STAGE_DEPTHS) - 1) * EXPANSION
IMAGE_SHAPE = (3, 64, 64)
CLASSES = 12


def conv_norm(
    inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1, gain: float = 1.0
) -> Any:
    return nn.Sequential(
        nn.Conv2D(inputs, outputs, size, stride, size // 2, groups=groups, bias_attr=False),
        # A low momentum lets the running statistics settle within a few steps.
        nn.BatchNorm2D(outputs, momentum=0.1, weight_attr=nn.initializer.Constant(gain)),
    )


class Bottleneck(nn.Layer):
    """`gate`, if there is one, follows the branch's last convolution."""

    def __init__(
        self, inputs: int, inner: int, outputs: int, stride: int, groups: int = 1, gate: Any = None
    ) -> None:
        super().__init__()
        self.branch = nn.Sequential(
            conv_norm(inputs, inner, 1),
            nn.ReLU(),
            conv_norm(inner, inner, 3, stride, groups),
            nn.ReLU(),
            # A small gain, as is usual, or the blocks would amplify rounding errors.
            conv_norm(inner, outputs, 1, gain=0.2),
            *([] if gate is None else [gate]),
        )
        reshapes = stride != 1 or inputs != outputs
        self.shortcut = conv_norm(inputs, outputs, 1, stride) if reshapes else nn.Identity()

    def forward(self, x: Any) -> Any:
        return nn.functional.relu(self.branch(x) + self.shortcut(x))


def backbone(block: Callable[[int, int, int], Any]) -> Any:
    """From images to `FEATURES` numbers each. `block` takes its inputs, outputs and stride."""
    layers = [conv_norm(IMAGE_SHAPE[0], WIDTH, 7, 2), nn.ReLU(), nn.MaxPool2D(3, 2, 1)]
    inputs = WIDTH
    for stage, depth in enumerate(STAGE_DEPTHS):
        outputs = WIDTH * 2**stage * EXPANSION
        for index in range(depth):
            layers.append(block(inputs, outputs, 2 if stage > 0 and index == 0 else 1))
            inputs = outputs
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2D(1), nn.Flatten())


def labelled_images(size: int, seed: int) -> list[Array]:
    labels = np.random.default_rng(seed).integers(CLASSES, size=(size, 1), dtype=np.int64)
    return [normal(size, *IMAGE_SHAPE, seed=seed), labels]


def momentum(parameters: Any) -> Any:
    return paddle.optimizer.Momentum(0.01, 0.9, parameters, weight_decay=1e-4)
