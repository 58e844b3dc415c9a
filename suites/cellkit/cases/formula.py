"""A case that is one line of Python. docs/census.md has the language."""

from __future__ import annotations

import functools
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import paddle
import pytest

from cellkit.cases.case import CENSUS, Case
from cellkit.cell import Cell
from cellkit.compare import Array
from cellkit.exporting import Sample, save_converted
from cellkit.formula.home import WRITTEN_FOR
from cellkit.formula.inputs import draw
from cellkit.formula.line import Line, lines_in
from cellkit.formula.source import Source, source_of
from cellkit.stages import EXPORT, stage
from cellkit.tensors import call, normal

_OF_WEIGHTS = ("float64", "float16", "bfloat16")


class BadCase(Exception):
    """The fault is the case's, not Paddle's."""


@dataclass(frozen=True)
class Formula(Case):
    line: str = ""
    fixed: bool = False  # the batch size too
    constant: str = ""  # why its outputs cannot follow its inputs
    home: str = WRITTEN_FOR  # a release whose eager mode has to run it, on Linux's CPU

    @property
    def source(self) -> Source:
        return source_of(self.line, self.dtype)

    def batches(self) -> list[list[Array]]:
        return Line(self.line, self.dtype, self.fixed).batches()

    @property
    def casts_weights(self) -> bool:
        return self.dtype in _OF_WEIGHTS

    def declared_inputs(self) -> list[tuple[list[int | None], str, str | None]]:
        shapes = Line(self.line, self.dtype, self.fixed).declared_shapes()
        return [
            (shape, draw(name, 1, 0, self.dtype).dtype.name, name) for name, shape in shapes.items()
        ]

    def eager_samples(self, layer: Any = None) -> list[Sample]:
        layer = self.layer() if layer is None else layer
        return [_eager(layer, inputs, seed) for seed, inputs in enumerate(self.batches())]

    @stage(EXPORT)
    def export(self, cell: Cell, prefix: Path) -> list[Sample]:
        try:
            layer = self.layer()
            samples = self.eager_samples(layer)
            self.require_usable(samples)
        except Exception as error:
            reason = f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
            # The wheels of other systems lack some kernels, such as that of `fused_layer_norm`.
            if (cell.version, cell.place, sys.platform) == (self.home, "cpu", "linux"):
                raise BadCase(f"eager mode has to run it on {self.home}: {reason}") from error
            pytest.skip(f"eager mode cannot do it: {reason}")
        if cell.pir and not layer.parameters():
            # Before 3.1 the Predictor refuses a model with none, which would hide the operator.
            layer.unused = layer.create_parameter([1])
        save_converted(layer, cell, prefix, self.input_spec(), samples[0])
        return samples

    def require_usable(self, samples: list[Sample]) -> None:
        if any(np.isnan(output).any() for sample in samples for output in sample.outputs):
            raise ValueError("an output holds NaN")
        first, other = samples[0].outputs, samples[-1].outputs
        if not self.constant and all(map(np.array_equal, first, other)):
            raise ValueError("its outputs do not follow its inputs: change it, or say why not")


def _eager(layer: Any, inputs: list[Array], seed: int) -> Sample:
    paddle.seed(seed)
    return Sample(inputs, call(layer, inputs))


def build_layer(line: str, dtype: str) -> Any:
    layer = source_of(line, dtype).layer_class()()
    for seed, (key, value) in enumerate(layer.state_dict().items()):
        values = normal(*value.shape, seed=seed) / 2
        value.set_value(np.asarray(0.5 + np.abs(values)) if "variance" in key else values)
    if dtype in _OF_WEIGHTS:
        layer.to(dtype=dtype)
    layer.eval()
    return layer


def formulas(*lines: str, fixed: bool = False, **options: Any) -> dict[str, Case]:
    """A case for each line, and one more for each word of its comment: a dtype, or `fixed`."""
    cases: dict[str, Case] = {}
    for line in lines_in("\n".join(lines), fixed=fixed):
        if line.name in cases:
            raise ValueError(f"two lines are named {line.name}: change an argument of {line.code}")
        cases[line.name] = Formula(
            functools.partial(build_layer, line.code, line.dtype),
            tags=(CENSUS,),
            dtype=line.dtype,
            calls=line.calls,
            line=line.code,
            fixed=line.fixed,
            **options,
        )
    return cases


def formula(line: str) -> Formula:
    """The case that a line's comment asks for, or with no comment its only one."""
    *_, case = formulas(line).values()
    assert isinstance(case, Formula)
    return case
