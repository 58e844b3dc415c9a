"""`envs`."""

import contextlib
import fnmatch
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from paddle_matrix.config.cells import Cell
from paddle_matrix.config.matrix import Matrix, load_matrix
from paddle_matrix.envs import store
from paddle_matrix.errors import UsageError, suggest
from paddle_matrix.files import MIB
from paddle_matrix.results.model import Verdict
from paddle_matrix.running.cell import prepare


@dataclass(frozen=True)
class Listed:
    name: str
    path: str
    complete: bool
    mib: int
    own_mib: int  # in files that no other environment has
    label: str  # of a candidate wheel


def list_environments(names: Sequence[str] = ()) -> list[Listed]:
    files = {path: _files_in(path) for path in store.list_environments()}
    holders = Counter(file for own in files.values() for file in own)
    return [
        Listed(
            path.name,
            str(path),
            store.read_manifest(path) is not None,
            sum(files[path].values()) // MIB,
            sum(size for file, size in files[path].items() if holders[file] == 1) // MIB,
            store.label_of(path),
        )
        for path in _named(names)
    ]


def build(
    patterns: Sequence[str] = (), matrix: Path | None = None
) -> Iterator[tuple[Cell, store.Environment | Verdict]]:
    """Install ahead of time, so that later runs work offline. Yields one cell for each."""
    loaded = load_matrix(matrix)
    return build_cells(loaded, loaded.select(patterns))


def build_cells(
    matrix: Matrix, cells: Sequence[Cell]
) -> Iterator[tuple[Cell, store.Environment | Verdict]]:
    environments = store.EnvironmentStore(matrix.path)
    for cell in {(c.wheels, c.local_packages): c for c in cells if c.supported}.values():
        with contextlib.ExitStack() as resources:
            ready = prepare(cell, environments, resources, log=lambda text: None)
        yield cell, ready


def delete(names: Sequence[str]) -> dict[str, bool]:
    """All, if none is named. False for one that a run is using."""
    return {path.name: store.delete_environment(path) for path in _named(names)}


def _named(patterns: Sequence[str]) -> list[Path]:
    paths = {path.name: path for path in store.list_environments()}
    for pattern in patterns:
        if not fnmatch.filter(paths, pattern):
            raise UsageError(f"{pattern!r} matches no environment. {suggest(pattern, paths)}")
    return [p for n, p in paths.items() if any(fnmatch.fnmatch(n, w) for w in patterns or "*")]


def _files_in(path: Path) -> dict[tuple[int, int], int]:
    """Sizes by device and inode: uv links each file from its cache, where it can."""
    sizes = {}
    for folder, _, names in os.walk(path):
        with contextlib.suppress(OSError):  # an install may be moving files
            for stat in (Path(folder, name).lstat() for name in names):
                sizes[stat.st_dev, stat.st_ino] = stat.st_size
    return sizes
