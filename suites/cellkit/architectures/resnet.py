"""ResNet-26 at a sixteenth of its width."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import paddle
from paddle import nn

from cellkit.architectures import backbone
from cellkit.architectures.training import Architecture
from cellkit.exporting import spec


class ResNet(nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.features = backbone.backbone(_block)
        self.head = nn.Linear(backbone.FEATURES, backbone.CLASSES)

    def forward(self, image: Any) -> Any:
        # Under PIR, an output that oneDNN computes is read after it is freed, and crashes now and
        # then. `assign` is no oneDNN operator; docs/native-suites.md has the fault.
        return paddle.assign(nn.functional.softmax(self.head(self.features(image))))


def _block(inputs: int, outputs: int, stride: int) -> Any:
    return backbone.Bottleneck(inputs, outputs // backbone.EXPANSION, outputs, stride)


def _measure(layer: Any, batch: Sequence[Any]) -> dict[str, Any]:
    image, label = batch
    return {"loss": nn.functional.cross_entropy(layer(image), label, use_softmax=False)}


def _fusing_strategy() -> Any:
    strategy = paddle.static.BuildStrategy()
    strategy.fuse_elewise_add_act_ops = True
    strategy.fuse_bn_act_ops = True
    strategy.fuse_bn_add_act_ops = True
    strategy.enable_inplace = True
    strategy.enable_addto = True
    return strategy


RESNET = Architecture(
    build=ResNet,
    batch=backbone.labelled_images,
    measure=_measure,
    optimizer=backbone.momentum,
    input_spec=lambda: [spec(None, *backbone.IMAGE_SHAPE, name="image")],
    build_strategy=_fusing_strategy,
)
