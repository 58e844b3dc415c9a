"""SE-ResNeXt-26 at a sixteenth of its width. It computes its own loss and accuracy."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import paddle
from paddle import nn

from cellkit.architectures import backbone
from cellkit.architectures.training import Architecture
from cellkit.exporting import spec

CARDINALITY = 4
REDUCTION = 4


class SqueezeExcitation(nn.Layer):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.weigh = nn.Sequential(
            nn.AdaptiveAvgPool2D(1),
            nn.Flatten(),
            nn.Linear(channels, channels // REDUCTION),
            nn.ReLU(),
            nn.Linear(channels // REDUCTION, channels),
            nn.Sigmoid(),
        )

    def forward(self, x: Any) -> Any:
        return x * self.weigh(x).unsqueeze([2, 3])


class SeResNeXt(nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.features = backbone.backbone(_block)
        self.dropout = nn.Dropout(0.2)
        self.head = nn.Linear(backbone.FEATURES, backbone.CLASSES)

    def forward(self, image: Any, label: Any) -> Any:
        logits = self.head(self.dropout(self.features(image)))
        scores = nn.functional.softmax(logits)
        return (
            scores,
            nn.functional.cross_entropy(logits, label),
            paddle.metric.accuracy(scores, label, k=1),
            paddle.metric.accuracy(scores, label, k=5),
        )


def _block(inputs: int, outputs: int, stride: int) -> Any:
    gate = SqueezeExcitation(outputs)
    return backbone.Bottleneck(inputs, outputs // 2, outputs, stride, CARDINALITY, gate)


def _measure(layer: Any, batch: Sequence[Any]) -> dict[str, Any]:
    _, loss, top_1, top_5 = layer(*batch)
    return {"loss": loss, "top-1 accuracy": top_1, "top-5 accuracy": top_5}


SE_RESNEXT = Architecture(
    build=SeResNeXt,
    batch=backbone.labelled_images,
    measure=_measure,
    optimizer=backbone.momentum,
    input_spec=lambda: [
        spec(None, *backbone.IMAGE_SHAPE, name="image"),
        spec(None, 1, dtype="int64", name="label"),
    ],
    prunes_label=True,
)
