"""The output formats. Each draws the one grid model."""

import importlib
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from paddle_matrix.grid.model import Grid

FORMATS = ("text", "markdown", "html", "json", "junit", "csv", "github", "svg")


def render(grid: "Grid", format_name: str) -> str:
    """Only the chosen format's module, and its libraries, are imported."""
    document: str = importlib.import_module(f"{__name__}.as_{format_name}").render(grid)
    return document


def encoded(grid: "Grid", format_name: str) -> Iterable[bytes]:
    """As UTF-8, and in pieces where a format can, so that a large grid is never held whole."""
    pieces = getattr(importlib.import_module(f"{__name__}.as_{format_name}"), "pieces", None)
    return pieces(grid) if pieces else [render(grid, format_name).encode()]
