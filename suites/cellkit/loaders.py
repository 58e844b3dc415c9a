"""The table of loaders. A new loader is one entry in it.

The tool reads this file too, where there is no Paddle. So at its top it imports only the standard
library, and a function written here does its own imports.
"""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from cellkit.cell import Cell
    from cellkit.loading import Run

# The format that the cell's IR mode writes (.json or .pdmodel), and the one that it does not.
OWN_FORMAT, OTHER_FORMAT = "own", "other"


class Loader(NamedTuple):
    name: str
    # From an export's prefix and the cell, to a function from input arrays to output arrays.
    function: Callable[[Path, Cell], Run] | str  # or its name, as "module:function"
    formats: tuple[str, ...] = (OWN_FORMAT,)
    devices: tuple[str, ...] = ()  # kinds of place, such as "cpu" or "gpu"; none means all
    packages: tuple[str, ...] = ()  # requirements, installed in the cells that it runs in
    optimises: bool = False  # it rewrites the graph, so it is a poor reference

    def runs_on(self, place: str) -> bool:
        return not self.devices or place.partition(":")[0] in self.devices

    def __call__(self, prefix: Path, cell: Cell, **options: Any) -> Run:
        from cellkit.stages import LOAD, RUN, stage

        named = self.function
        load = pkgutil.resolve_name(named) if isinstance(named, str) else named
        with stage(LOAD):
            return stage(RUN)(load(prefix, cell, **options))


_BOTH_FORMATS = (OWN_FORMAT, OTHER_FORMAT)
_TABLE: Sequence[Loader] = [
    Loader("jit", "cellkit.loading:load_jit"),
    Loader("executor", "cellkit.loading:load_executor"),
    Loader("predictor", "cellkit.loading:load_predictor", _BOTH_FORMATS, optimises=True),
    Loader(
        "predictor-onednn",
        "cellkit.loading:load_onednn_predictor",
        _BOTH_FORMATS,
        devices=("cpu",),
        optimises=True,
    ),
]

FILE_LOADERS = {loader.name: loader for loader in _TABLE}

# This one needs the model's code as well as its files: see `load_state_dict`.
STATE_DICT = "state_dict"


def applies(loader: str, cell: Cell) -> bool:
    record = FILE_LOADERS.get(loader)
    # A project's conftest may have put a bare function into the table.
    return not isinstance(record, Loader) or record.runs_on(cell.place)


def __getattr__(name: str) -> Any:
    """The helpers of `cellkit.loading` import from here too."""
    if name.startswith("_"):
        raise AttributeError(name)
    return getattr(importlib.import_module("cellkit.loading"), name)
