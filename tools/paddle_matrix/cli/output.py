"""Data goes to standard output or a file."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from paddle_matrix import reports
from paddle_matrix.errors import GREEN, NOT_GREEN
from paddle_matrix.files import write_atomically

if TYPE_CHECKING:
    from paddle_matrix.grid.model import Grid

_FORMAT_OF_ENDING = {
    ".md": "markdown",
    ".html": "html",
    ".json": "json",
    ".xml": "junit",
    ".csv": "csv",
    ".svg": "svg",
}


def print_data(document: str) -> None:
    """As UTF-8 whatever the locale, since that is what the formats declare."""
    sys.stdout.flush()
    if hasattr(sys.stdout, "buffer"):
        sys.stdout.buffer.write(document.encode())
    else:
        sys.stdout.write(document)
    sys.stdout.flush()


def print_text(text: str) -> None:
    if sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb":
        from paddle_matrix.reports.terminal import coloured

        text = coloured(text)
    print(text, end="", flush=True)


def format_for(name: str | None, output: Path | None) -> str:
    return name or _FORMAT_OF_ENDING.get(output.suffix.lower() if output else "", "text")


def show(document: str, format_name: str, output: Path | None) -> None:
    if output is not None:
        _write(output, [document.encode()])
    else:
        (print_text if format_name == "text" else print_data)(document)


def show_grid(grid: "Grid", format_name: str | None = None, output: Path | None = None) -> int:
    """Print or write the grid, and return its exit status."""
    format_name = format_for(format_name, output)
    if output is not None:  # piece by piece, as it may be large
        _write(output, reports.encoded(grid, format_name))
    else:
        show(reports.render(grid, format_name), format_name, None)
    return GREEN if grid.green else NOT_GREEN


def _write(output: Path, document: Iterable[bytes]) -> None:
    if output.exists() and not output.is_file():  # a pipe or a device cannot be replaced
        output.write_bytes(b"".join(document))
    else:
        write_atomically(output.resolve(), document)
