"""The exports that lie in a project, and the oldest release that reads each."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from paddle_matrix.config.cells import Cell
from paddle_matrix.config.selectors import ranking_version
from paddle_matrix.exports.finding import FoundExport, is_graph
from paddle_matrix.exports.graph import PIR
from paddle_matrix.outputs import start_of
from paddle_matrix.project.survey import own_folders

# The release that began to write each version of the .json format.
FIRST_RELEASE_OF_FORMAT = {1: "3.0", 2: "3.1", 3: "3.2", 4: "3.3"}
_READ_BY_PADDLE2ONNX = 3  # it takes the 64-bit attributes of the next format for 0

_FORMAT = re.compile(rb'"base_code"\s*:\s*\{[^}]*"version"\s*:\s*(\d{1,9})')


@dataclass(frozen=True)
class ListedExport:
    graph: Path
    needs: str | None  # the oldest release for a .json; None for a .pdmodel


def format_of(cell: Cell) -> int:
    """The version of the .json format that it writes."""
    release = Version(ranking_version(cell.wheels.version)).release[:2]
    known = FIRST_RELEASE_OF_FORMAT.items()
    return max(number for number, first in known if Version(first).release <= release)


def newest_format(cell: Cell, loaders: Collection[str]) -> int:
    """Of those that all these loaders read there."""
    return min(format_of(cell), _READ_BY_PADDLE2ONNX) if "onnx" in loaders else format_of(cell)


def exports_under(top: Path) -> Iterator[ListedExport]:
    """Not those in archives. Of a .json and its .pdmodel twin, the .json stands for both."""
    for folder in own_folders(top):
        for found in (
            FoundExport(each, each) for each in sorted(folder.iterdir()) if is_graph(each)
        ):
            if found.suffix == PIR:
                version = _FORMAT.search(start_of(found.graph).replace(b"\0", b""))
                newest = max(FIRST_RELEASE_OF_FORMAT)
                number = min(max(int(version[1]), 1), newest) if version else newest
                yield ListedExport(found.graph, FIRST_RELEASE_OF_FORMAT[number])
            elif not found.twin:
                yield ListedExport(found.graph, None)
