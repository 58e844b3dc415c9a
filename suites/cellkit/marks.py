"""Marks that keep every cell's test ids the same, and skip only what cannot apply."""

from __future__ import annotations

import pytest

from cellkit.cell import current_cell
from cellkit.loaders import FILE_LOADERS, applies

_cell = current_cell()

pir_only = pytest.mark.skipif(not _cell.pir, reason="this is a part of PIR's interface")
legacy_only = pytest.mark.skipif(_cell.pir, reason="this is a part of the legacy IR's interface")
ast_only = pytest.mark.skipif(not _cell.full_graph, reason="SOT has no single concrete program")


def each_loader(*names: str) -> pytest.MarkDecorator:
    """Parametrize `loader` with these names, or with all of `FILE_LOADERS`."""
    reason = f"this loader does not exist on {_cell.place}"
    loaders = [
        pytest.param(name, marks=pytest.mark.skipif(not applies(name, _cell), reason=reason))
        for name in names or FILE_LOADERS
    ]
    return pytest.mark.parametrize("loader", loaders)
