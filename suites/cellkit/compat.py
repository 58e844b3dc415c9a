"""Everything that differs between Paddle's releases, IR modes and graph modes."""

from __future__ import annotations

import contextlib
import importlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cellkit.cell import Cell

PIR_SUFFIX = ".json"
LEGACY_SUFFIX = ".pdmodel"
PARAMS_SUFFIX = ".pdiparams"


def with_suffix(prefix: Path, suffix: str) -> Path:
    """Unlike `Path.with_suffix`, keeps what follows a dot in the prefix."""
    return prefix.with_name(prefix.name + suffix)


def graph_suffix(cell: Cell) -> str:
    """The suffix of the graph files that this cell writes."""
    return PIR_SUFFIX if cell.pir else LEGACY_SUFFIX


def graph_file(prefix: Path, cell: Cell) -> Path:
    """An export's graph, in the cell's own format where the export has both."""
    for suffix in (graph_suffix(cell), PIR_SUFFIX, LEGACY_SUFFIX):
        if with_suffix(prefix, suffix).is_file():
            return with_suffix(prefix, suffix)
    raise FileNotFoundError(f"neither {prefix}{PIR_SUFFIX} nor {prefix}{LEGACY_SUFFIX} exists")


def set_onednn(config: Any, enabled: bool) -> None:
    """Switch oneDNN in a Predictor's `Config`. Older releases call it MKL-DNN."""
    name = "onednn" if hasattr(config, "enable_onednn") else "mkldnn"
    getattr(config, f"enable_{name}" if enabled else f"disable_{name}")()


@contextlib.contextmanager
def proving_graph_mode(cell: Cell) -> Iterator[None]:
    """Require that SOT compiles a graph in this block under `sot`, and none under `ast`.

    SOT falls back to eager mode in silence, which would make the graph axis a mere label.
    """
    module = importlib.import_module("paddle.jit.sot.symbolic.compile_cache")
    compiled = module.CompileSIRCache()
    compiled.clear()
    yield
    if cell.full_graph and compiled.cache:
        raise AssertionError(f"SOT compiled a graph in {cell.id}")
    if not cell.full_graph and not compiled.cache:
        raise AssertionError(f"SOT compiled no graph in {cell.id}: it fell back to eager mode")
