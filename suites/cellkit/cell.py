"""The cell that this process runs in, as the runner described it."""

from __future__ import annotations

import functools
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

CELL_VARIABLE = "PADDLE_MATRIX_CELL"


@dataclass(frozen=True)
class Cell:
    """The value of the `cell` fixture."""

    id: str
    ir: str
    device: str
    graph: str
    paddle: str  # the label in the id: a release, or a candidate's name
    version: str  # what the installed wheel has to call itself
    axes: dict[str, str]
    pir: bool
    full_graph: bool
    place: str  # as `paddle.set_device` takes it
    rtol: float
    atol: float
    cache_dir: Path  # belongs to the environment, and is shared by its cells

    def to_static(self, function: Any = None, **options: Any) -> Any:
        """`paddle.jit.to_static` in this cell's graph mode. Works as a decorator too."""
        import paddle

        return paddle.jit.to_static(function, full_graph=self.full_graph, **options)


@functools.cache
def current_cell() -> Cell:
    """The cell, for code that cannot take the fixture: module level, unittest, child processes."""
    described = os.environ.get(CELL_VARIABLE)
    if described is None:
        raise RuntimeError("This process is not in a cell. Start it with `paddle-matrix run`.")
    fields = json.loads(described)
    return Cell(**{**fields, "cache_dir": Path(fields["cache_dir"])})
