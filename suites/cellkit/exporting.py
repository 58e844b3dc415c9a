"""Export a layer the way this cell's users do, and keep what it has to compute afterwards."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import paddle

from cellkit import compat
from cellkit.cell import Cell
from cellkit.compare import Array, assert_outputs_match
from cellkit.loaders import Run
from cellkit.tensors import call


@dataclass(frozen=True)
class Sample:
    """Inputs, and what eager mode made of them before any conversion."""

    inputs: list[Array]
    outputs: list[Array]


def spec(*shape: int | None, dtype: str = "float32", name: str | None = None) -> Any:
    return paddle.static.InputSpec(list(shape), dtype, name)


def eager_samples(layer: Any, batches: Iterable[Sequence[Array]]) -> list[Sample]:
    layer.eval()
    return [Sample(list(inputs), call(layer, inputs)) for inputs in batches]


def assert_reproduces(run: Run, samples: Sequence[Sample], cell: Cell) -> float:
    """Require every sample's outputs, within the device's tolerances; return the largest error."""
    __tracebackhide__ = True
    return max(
        assert_outputs_match(run(sample.inputs), sample.outputs, rtol=cell.rtol, atol=cell.atol)
        for sample in samples
    )


def convert(layer: Any, cell: Cell, sample: Sample) -> Any:
    """Convert the layer in place, and prove that it runs, and is right, in the cell's graph mode.

    `jit.save` always translates the source, so SOT plays a part only if it runs before the save.
    """
    static = cell.to_static(layer)
    with compat.proving_graph_mode(cell):
        assert_reproduces(lambda inputs: call(static, inputs), [sample], cell)
    return static


def export(
    layer: Any,
    cell: Cell,
    prefix: Path,
    input_spec: Sequence[Any],
    batches: Iterable[Sequence[Array]],
    **options: Any,
) -> list[Sample]:
    """Run the layer eagerly on each batch of inputs, then convert it and `jit.save` it."""
    samples = eager_samples(layer, batches)
    static = convert(layer, cell, samples[0])
    paddle.jit.save(static, str(prefix), input_spec=list(input_spec), **options)
    return samples
