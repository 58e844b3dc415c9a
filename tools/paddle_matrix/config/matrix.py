"""The loaded matrix, and choosing cells from it by pattern."""

import fnmatch
import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.version import Version

from paddle_matrix import resources
from paddle_matrix.config.cells import Cell, expand
from paddle_matrix.config.checks import check_cells, check_file
from paddle_matrix.config.reader import Mistake, read_toml
from paddle_matrix.config.schema import MatrixFile, Release
from paddle_matrix.config.selectors import accepts, ranking_version
from paddle_matrix.errors import UsageError, suggest

EVERYTHING = "matrix"


@dataclass(frozen=True)
class Matrix:
    path: Path
    file: MatrixFile
    cells: list[Cell]
    candidate: str | None = None  # the label of an unreleased wheel, which counts as the newest

    @functools.cached_property
    def by_id(self) -> dict[str, Cell]:
        return {cell.id: cell for cell in self.cells}

    @functools.cached_property
    def groups(self) -> dict[str, list[Cell]]:
        """For each IR mode and device, the supported cells of the newest release that has any."""
        pairs: dict[str, list[Cell]] = {}
        for cell in self.cells:
            if cell.supported:
                pairs.setdefault(cell.group, []).append(cell)
        newest = {name: self._newest_of(cells) for name, cells in pairs.items()}
        return {
            name: [cell for cell in cells if cell.axes["paddle"] == newest[name]]
            for name, cells in pairs.items()
        }

    @property
    def newest(self) -> str:
        return self._newest_of(self.cells)

    def _newest_of(self, cells: list[Cell]) -> str:
        wheels = {cell.axes["paddle"]: cell.wheels for cell in cells}
        if self.candidate in wheels:
            return self.candidate
        # A nightly is no release: it is the newest only where there is nothing else.
        releases = {name: each.version for name, each in wheels.items() if not each.floats}
        return max(releases, key=lambda name: Version(releases[name]), default=next(iter(wheels)))

    def select(self, patterns: Sequence[str]) -> list[Cell]:
        """The cells that any pattern matches, in the matrix's order. No pattern means all."""
        # A pipeline passes many patterns in one quoted variable, with spaces between them.
        words = [word for each in patterns or [EVERYTHING] for word in each.split() or [each]]
        chosen = {cell.id for word in words for cell in self._match(word)}
        return [cell for cell in self.cells if cell.id in chosen]

    def _match(self, pattern: str) -> list[Cell]:
        if pattern in self.by_id:
            return [self.by_id[pattern]]
        wanted = pattern.lower()
        if wanted == EVERYTHING:
            return self.cells
        found = [cell for cell in self.cells if fnmatch.fnmatchcase(cell.id.lower(), wanted)]
        found += [c for name, cells in self.groups.items() if name.lower() == wanted for c in cells]
        if not found:
            nearest = suggest(pattern, [*self.groups, EVERYTHING, *self.by_id], cutoff=0)
            raise UsageError(
                f"{pattern!r} matches no cell of {self.path}. {nearest} "
                "`paddle-matrix list` shows them all."
            )
        return found

    def with_candidate(self, release: Release, wheel: Path | None, sha256: str) -> "Matrix":
        """This matrix, and the cells of an unreleased wheel."""
        cells = [*self.cells, *expand(self.file, release, wheel, sha256)]
        return replace(self, cells=cells, candidate=release.name)

    def exchange_cells(self, cells: Iterable[Cell]) -> list[Cell]:
        """Both graph modes write the same format through one translator, so `ast` does for both."""
        twins = (
            self.by_id.get("-".join((c.axes | {"graph": "ast"}).values()), c)
            for c in cells
            if c.supported
        )
        return [cell for cell in dict.fromkeys(twins) if cell.supported]

    def default_ir(self, version: str) -> str:
        """The IR mode in which that release starts when no flag is set."""
        for name, mode in self.file.ir.items():
            if mode.default_for and accepts(mode.default_for, ranking_version(version)):
                return name
        return next(iter(self.file.ir))

    def default_cells(self) -> list[Cell]:
        """For each release one CPU cell, as its users run it: in its default IR mode, under ast."""

        def is_unusual(cell: Cell) -> tuple[bool, bool]:
            return cell.axes["ir"] != self.default_ir(cell.wheels.version), not cell.full_graph

        by_release: dict[str, list[Cell]] = {}
        for cell in self.cells:
            if cell.supported and cell.device.place == "cpu":
                by_release.setdefault(cell.axes["paddle"], []).append(cell)
        if not by_release:
            raise UsageError(f"{self.path}: device: there is no CPU cell. Name cells with --on.")
        return [min(candidates, key=is_unusual) for candidates in by_release.values()]


def load_matrix(path: Path | None = None) -> Matrix:
    """Read and check a matrix. Without a path: `./matrix.toml`, else the packaged one."""
    path = resources.find_matrix(path)
    file = read_toml(path, MatrixFile)
    try:
        check_file(file)
        cells = [cell for release in file.release for cell in expand(file, release)]
        check_cells(file, cells)
    except Mistake as mistake:
        raise mistake.in_file(path) from None
    return Matrix(path, file, cells)
