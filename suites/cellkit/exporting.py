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
from cellkit.loading import Run
from cellkit.stages import EXPORT, stage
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


def assert_close(actual: Sequence[Array], expected: Sequence[Array], cell: Cell) -> float:
    """Compare within the device's tolerances, and return the largest error."""
    __tracebackhide__ = True
    return assert_outputs_match(actual, expected, rtol=cell.rtol, atol=cell.atol)


def assert_reproduces(run: Run, samples: Sequence[Sample], cell: Cell) -> float:
    __tracebackhide__ = True
    return max(assert_close(run(sample.inputs), sample.outputs, cell) for sample in samples)


def convert(layer: Any, cell: Cell, inputs: Sequence[Array], **options: Any) -> list[Array]:
    """Convert the layer in place, and call it once, provably in the cell's graph mode.

    `jit.save` always translates the source, so SOT plays a part only if it runs before the save.
    """
    cell.to_static(layer, **options)
    with compat.proving_graph_mode(cell):
        return call(layer, inputs)


@stage(EXPORT)
def export(
    layer: Any,
    cell: Cell,
    prefix: Path,
    input_spec: Sequence[Any],
    batches: Iterable[Sequence[Array]],
    **options: Any,
) -> list[Sample]:
    """Run the layer eagerly on each batch of inputs, then convert it in place and save it."""
    samples = eager_samples(layer, batches)
    save_converted(layer, cell, prefix, input_spec, samples[0], **options)
    return samples


@stage(EXPORT)
def save_converted(
    layer: Any, cell: Cell, prefix: Path, input_spec: Sequence[Any], sample: Sample, **options: Any
) -> None:
    """Convert the layer in place and save it. Under SOT it first has to reproduce the sample."""
    # The spec goes to `to_static`: under SOT, `jit.save` prefers the last call's shapes to its own.
    if cell.full_graph:
        compat.forget_conversions()
        cell.to_static(layer, input_spec=list(input_spec))
    else:
        converted = convert(layer, cell, sample.inputs, input_spec=list(input_spec))
        assert_close(converted, sample.outputs, cell)
    paddle.jit.save(layer, str(prefix), **options)
