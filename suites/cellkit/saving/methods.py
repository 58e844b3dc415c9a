"""A layer with several converted methods, and its export."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import paddle
from paddle import nn

from cellkit.cell import Cell
from cellkit.compat import forget_conversions
from cellkit.exporting import Sample, assert_reproduces, spec
from cellkit.loading import Run, place_predictor, predictor_runner
from cellkit.saving import compat
from cellkit.saving.nets import linear
from cellkit.stages import EXPORT, LOAD, RUN, stage
from cellkit.tensors import call, normal


class SeveralMethods(nn.Layer):
    """Its Linears have one shape, so that only values can tell a mix-up."""

    def __init__(self) -> None:
        super().__init__()
        self.extra, self.shared, self.head = (linear(4, 4, seed) for seed in range(3))

    def forward(self, x: Any) -> Any:
        return self.head(self.shared(x))

    # Methods are saved in the order of their names: one comes before `forward`, and one after.

    def encode(self, x: Any) -> Any:
        return self.extra(self.shared(x))

    def predict(self, x: Any) -> Any:
        return self.shared(self.extra(x))


@stage(EXPORT)
def export_methods(
    cell: Cell, prefix: Path, methods: tuple[str, ...], *options: str
) -> dict[str, list[Sample]]:
    """Convert these methods, and save with these options on. Returns each method's samples."""
    compat.require_export_options(*options)
    forget_conversions()
    # The files order the weights by their generated names, so earlier tests must not count.
    with paddle.utils.unique_name.guard():
        layer = SeveralMethods()
    layer.eval()
    samples = {}
    for name in methods:
        method, batches = getattr(layer, name), [[normal(3, 4)], [normal(1, 4)]]
        samples[name] = [Sample(inputs, call(method, inputs)) for inputs in batches]
        setattr(layer, name, cell.to_static(method, input_spec=[spec(None, 4, name="x")]))
    paddle.jit.save(layer, str(prefix), **dict.fromkeys(options, True))
    return samples


def assert_methods_load(prefix: Path, samples: dict[str, list[Sample]], cell: Cell) -> None:
    __tracebackhide__ = True
    with stage(LOAD):
        loaded = paddle.jit.load(str(prefix))
    loaded.eval()
    for name, expected in samples.items():
        assert_reproduces(stage(RUN)(partial(call, getattr(loaded, name))), expected, cell)


def load_folder(folder: Path, cell: Cell) -> Run:
    """The Predictor, on a folder with `__model__` and a file for each parameter."""
    with stage(LOAD):
        config = paddle.inference.Config(str(folder))
        place_predictor(config, cell)
        return stage(RUN)(predictor_runner(paddle.inference.create_predictor(config)))
