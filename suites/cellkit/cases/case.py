"""What an entry in the table of cases says."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from cellkit.cell import Cell
from cellkit.compare import Array
from cellkit.exporting import Sample, export, spec
from cellkit.tensors import normal

SUITES, EXCHANGE = "suites", "exchange"
CENSUS = "census"
VARIANT = "variant"  # in the census too, but only a cell's own export, and only its outputs


@dataclass(frozen=True)
class Case:
    build: Callable[[], Any]
    shape: tuple[int | None, ...] = (4,)  # of one example; None leaves a dimension open
    names: Sequence[str | None] = (None,)  # of the inputs, which all have that shape
    given: Sequence[Sequence[Array]] = ()  # batches of inputs, in place of seeded ones
    tags: tuple[str, ...] = (SUITES,)  # the kinds of result that run it
    dtype: str = "float32"  # that it computes in, which decides its tolerance
    calls: str = ""  # Paddle's functions and layers, where its name says more than those

    def layer(self) -> Any:
        return self.build()

    def batches(self) -> list[list[Array]]:
        if self.given:
            return [list(batch) for batch in self.given]
        shape = [size or 3 for size in self.shape]
        seeds = range(len(self.names))
        return [[normal(size, *shape, seed=seed) for seed in seeds] for size in (3, 1)]

    def declared_inputs(self) -> list[tuple[list[int | None], str, str | None]]:
        """The shape, dtype and name of each."""
        return [([None, *self.shape], "float32", name) for name in self.names]

    def input_spec(self) -> list[Any]:
        return [
            spec(*shape, dtype=dtype, name=name) for shape, dtype, name in self.declared_inputs()
        ]

    def export(self, cell: Cell, prefix: Path) -> list[Sample]:
        """Save it, and return what every loader has to make of the files."""
        return export(self.layer(), cell, prefix, self.input_spec(), self.batches())


def each_case(cases: Mapping[str, Case], tag: str = SUITES) -> pytest.MarkDecorator:
    """Parametrize `case` with the names of those that have the tag."""
    names = [name for name, case in cases.items() if tag in case.tags]
    # pytest would number a long name in place of showing it.
    about = {name: pytest.mark.about(case=name, calls=cases[name].calls or name) for name in names}
    marked = [pytest.param(name, id=name, marks=about[name]) for name in names]
    return pytest.mark.parametrize("case", marked)
