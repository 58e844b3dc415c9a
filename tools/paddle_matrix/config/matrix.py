"""The loaded matrix, and choosing cells from it by pattern."""

import fnmatch
import functools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
from packaging.version import Version

from paddle_matrix import resources
from paddle_matrix.config.cells import Cell, default_ir, expand
from paddle_matrix.config.checks import check_cells, check_file
from paddle_matrix.config.reader import Mistake, read_toml
from paddle_matrix.config.schema import BUILTIN_SUITES, MatrixFile, Policy, Release, Selectors
from paddle_matrix.config.selectors import NEWEST, selects
from paddle_matrix.errors import UsageError, suggest
from paddle_matrix.text import natural, some_of

EVERYTHING = "matrix"

_RELEASE = re.compile(r"\d+(\.\d+)*")


@dataclass(frozen=True)
class Matrix:
    path: Path
    file: MatrixFile
    cells: list[Cell]
    candidate: str | None = None  # the label of an unreleased wheel, which counts as the newest
    whole: MatrixFile | None = None  # where `file` is as the quick plan has it

    @property
    def is_quick(self) -> bool:
        return self.whole is not None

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

    def select_releases(self, patterns: Sequence[str]) -> list[Cell]:
        """Like `select`, where a release also stands for its default CPU cell."""
        labels = {cell.axes["paddle"] for cell in self.cells}
        words = [word for each in patterns for word in each.split() or [each]]
        is_release = {word: word in labels or bool(_RELEASE.fullmatch(word)) for word in words}
        return self.select([self.release_cell(w, "--on").id if is_release[w] else w for w in words])

    def release_cell(self, name: str, flag: str) -> Cell:
        """The default CPU cell of 3.3.1, of the highest patch of 3.3, or of a candidate's label."""
        by_label = {cell.axes["paddle"]: cell for cell in self.default_cells()}
        patches = (label for label in by_label if label.startswith(f"{name}."))
        label = name if name in by_label else max(patches, key=natural, default=None)
        if label is None:
            raise UsageError(
                f"{flag}: {self.path} has no release {name!r} for the CPU. "
                f"Choose from {', '.join(by_label)}, or add it there as a [[release]]."
            )
        return by_label[label]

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

    def named_by(self, selectors: Selectors, newest: str) -> list[Cell]:
        """The cells that the selectors pick, where "newest" stands for that release."""

        def is_named(cell: Cell) -> bool:
            also = (NEWEST,) if cell.axes["paddle"] == newest else ()
            return selects(selectors, {**cell.facts, "paddle": (*cell.facts["paddle"], *also)})

        return list(filter(is_named, self.cells))

    def quick_plan(self) -> "Matrix":
        """A matrix without `[quick]` has only one plan."""
        if self.file.quick is None or self.is_quick:
            return self
        arguments = [*self.file.pytest_args, *self.file.quick.pytest_args]
        file = msgspec.structs.replace(self.file, pytest_args=arguments)
        return replace(self, file=file, whole=self.file)

    def whole_plan(self) -> "Matrix":
        return replace(self, file=self.whole, whole=None) if self.whole else self

    def in_plan(self, cells: Sequence[Cell]) -> list[Cell]:
        """Those of the cells that this plan has."""
        if not (self.is_quick and self.file.quick):
            return list(cells)
        quick = {cell.id for cell in self.named_by(self.file.quick.cells, self.newest)}
        if cells and quick.isdisjoint(cell.id for cell in cells):
            raise UsageError(
                f"{self.path}: quick.cells: has none of {some_of([cell.id for cell in cells])}. "
                "Widen it, or leave out --quick."
            )
        return [cell for cell in cells if cell.id in quick]

    def policy(self, name: str) -> Policy:
        """With what it requires under this plan."""
        policy, quick = self.file.policy[name], self.file.quick if self.is_quick else None
        own = bool(self.file.exchange.own_suites)
        exchange = own if policy.exchange is None else policy.exchange
        return msgspec.structs.replace(
            policy,
            exchange=exchange and (quick is None or quick.exchange),
            census=policy.census and (quick is None or quick.census),
            check=policy.check and (quick is None or quick.check),
        )

    @property
    def plans_exchange(self) -> bool:
        """Whether a pipeline has jobs for it. Paddle's own suites bring Paddle's own models."""
        file = self.file
        if self.is_quick and file.quick and not file.quick.exchange:
            return False
        named = file.exchange.suites
        asked = BUILTIN_SUITES in file.suites if named is None else bool(named)
        return asked or any(policy.exchange for policy in file.policy.values())

    @property
    def plans_census(self) -> bool:
        file = self.file
        if self.is_quick and file.quick and not file.quick.census:
            return False
        asked = BUILTIN_SUITES in file.suites if file.census is None else file.census
        return asked or any(policy.census for policy in file.policy.values())

    @property
    def plans_check(self) -> bool:
        quick = self.file.quick if self.is_quick else None
        return bool(self.file.check) and (quick is None or quick.check)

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
        return default_ir(self.file, version)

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
