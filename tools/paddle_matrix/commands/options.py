"""The options that several commands share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from paddle_matrix import resources
from paddle_matrix.config import candidate
from paddle_matrix.config.cells import Cell
from paddle_matrix.config.known_issues import Entry, known_issues_of
from paddle_matrix.config.matrix import Matrix, load_matrix
from paddle_matrix.envs.machine import find_interpreter
from paddle_matrix.errors import UsageError
from paddle_matrix.results.store import DEFAULT_RESULTS
from paddle_matrix.text import flag as flag

_PYTHONS = [f"3.{minor}" for minor in range(9, 20)]


@dataclass(frozen=True, kw_only=True)
class MatrixOptions:
    matrix: Path | None = None

    def words(self) -> list[str]:
        """Those that a repeat of one cell needs, to come out the same."""
        is_default = (
            not self.matrix or self.matrix.resolve() == resources.find_matrix(None).resolve()
        )
        return [] if is_default else flag("--matrix", self.matrix)


@dataclass(frozen=True, kw_only=True)
class KnownIssueOptions(MatrixOptions):
    known_issues: Sequence[Path] = ()
    no_known_issues: bool = False

    def entries(self, matrix: Matrix) -> list[Entry]:
        return [] if self.no_known_issues else known_issues_of(matrix, self.known_issues)

    def words(self) -> list[str]:
        ignoring = ["--no-known-issues"] if self.no_known_issues else []
        return [*super().words(), *flag("--known-issues", *self.known_issues), *ignoring]


@dataclass(frozen=True, kw_only=True)
class RunningOptions(MatrixOptions):
    timeout: float | None = None
    jobs: int | None = None

    def words(self) -> list[str]:
        return [*super().words(), *flag("--timeout", self.timeout and f"{self.timeout:g}")]


@dataclass(frozen=True, kw_only=True)
class CellOptions(KnownIssueOptions, RunningOptions):
    """Of the commands that keep results."""

    patterns: Sequence[str] = ()
    plan: Sequence[str] = ()
    results: Path = DEFAULT_RESULTS
    wheel: Path | None = None
    label: str | None = None
    quick: bool = False
    refresh: bool = False

    def choose(self) -> tuple[Matrix, list[Cell], list[Cell]]:
        """The matrix, the cells that the patterns name, and the whole plan that they are in."""
        matrix = with_wheel(load_matrix(self.matrix), self.wheel, self.label)
        select: Callable[[Matrix, Sequence[str]], list[Cell]] = Matrix.select
        if self.wheel:
            select = candidate.select_candidate_cells
        matrix = matrix.quick_plan() if self.quick else matrix
        cells = matrix.in_plan(select(matrix, self.patterns))
        others = matrix.in_plan(select(matrix, self.plan)) if self.plan else []
        return matrix, cells, list(dict.fromkeys([*others, *cells]))

    def words(self) -> list[str]:
        wheel = [*flag("--wheel", self.wheel), *flag("--label", self.label)]
        plan = [*(["--quick"] if self.quick else []), *(["--refresh"] if self.refresh else [])]
        return [*super().words(), *wheel, *plan]


def with_wheel(matrix: Matrix, path: Path | None, label: str | None) -> Matrix:
    if path is None:
        if label:
            raise UsageError("--label names a candidate wheel. Give --wheel too.")
        return matrix
    wheel = candidate.read_wheel(path)
    pythons = tuple(python for python in _PYTHONS if wheel.runs_on(python))
    built_for = " and ".join(sorted({str(tag) for each in wheel.tag_sets for tag in each}))
    if not pythons:
        raise UsageError(
            f"--wheel: {path.name} is built for {built_for}: another platform, or a Python before "
            "3.9. Give the wheel for this machine."
        )
    if find_interpreter(pythons) is None:
        raise UsageError(
            f"--wheel: {path.name} is built for {built_for}, and Python {pythons[0]} is not "
            "installed. Install it, or give the wheel for a Python that is."
        )
    return candidate.add_candidate(matrix, wheel, label or candidate.DEFAULT_LABEL, pythons)
