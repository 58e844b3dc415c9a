"""A grid as its JSON has it, for a later run to compare itself with."""

from pathlib import Path
from typing import TypeVar

import msgspec

from paddle_matrix.errors import UsageError
from paddle_matrix.files import MIB, read_text, refuse_newer_format
from paddle_matrix.grid.model import GRID_SCHEMA, Column, Grid, narrowing
from paddle_matrix.results.model import (
    NO_SUBJECT,
    Failure,
    IssueNote,
    Outcome,
    Status,
    Subject,
    TestResult,
    Wheel,
)
from paddle_matrix.text import printable

MAX_BASELINE_SIZE = 512 * MIB


class StoredCell(msgspec.Struct):
    id: str
    status: Status | None = None
    reason: str = ""
    axes: dict[str, str] = {}
    wheel: Wheel | None = None
    commit: str | None = None
    suites_digest: str = ""
    filters: list[str] = []
    quick: bool = False
    packages: dict[str, str] = {}
    last_green_packages: dict[str, str] = {}  # where this run is not a green one

    @property
    def is_whole(self) -> bool:
        is_narrowed = self.quick or narrowing(self.filters)
        return self.status in (Status.PASSED, Status.FAILED) and not is_narrowed

    @property
    def green_packages(self) -> dict[str, str]:
        """As of this run, or of the last green one before it."""
        is_green = self.status is Status.PASSED and not narrowing(self.filters)
        return self.packages if is_green else self.last_green_packages


class StoredTest(msgspec.Struct, gc=False):
    id: str
    outcomes: dict[str, Outcome]
    seconds: dict[str, float] = {}
    messages: dict[str, str] = {}


class StoredGrid(msgspec.Struct):
    cells: list[StoredCell]
    tests: list[StoredTest]
    started: str = ""


class TestWithFaults(StoredTest):
    about: Subject = NO_SUBJECT
    issues: dict[str, str] = {}
    failures: dict[str, Failure] = {}
    largest_errors: dict[str, float] = {}

    def result_in(self, cell: str) -> TestResult:
        return TestResult(
            self.outcomes[cell],
            printable(self.messages.get(cell, "")),
            issue=printable(self.issues.get(cell, "")),
            subject=self.about,
            failure=self.failures.get(cell),
            largest_error=self.largest_errors.get(cell),
        )


class GridWithFaults(msgspec.Struct):
    """A history reads hundreds of grids, and does without these keys."""

    cells: list[StoredCell]
    tests: list[TestWithFaults]
    known_issues: list[IssueNote] = []


_Shape = TypeVar("_Shape", StoredGrid, GridWithFaults)


class _Versioned(msgspec.Struct):
    schema: int


def stored_cell(column: Column) -> StoredCell:
    cell = StoredCell(column.id, column.status, column.reason, column.axes)
    if records := list(column.records.values()):
        first = records[0]
        cell.wheel, cell.commit = first.wheel, first.observed.get("commit")
        cell.suites_digest = first.suites_digest
        cell.filters = [each for record in records for each in record.filters]
        cell.quick, cell.packages = column.is_quick, column.packages
    if not cell.green_packages:
        cell.last_green_packages = column.last_green_packages
    return cell


def started_of(grid: Grid) -> str:
    """When its first cell did."""
    return min((e.started for column in grid.columns for e in column.records.values()), default="")


def read_grid(path: Path) -> StoredGrid:
    return _read(path, StoredGrid)


def read_grid_with_faults(path: Path) -> GridWithFaults:
    return _read(path, GridWithFaults)


def _read(path: Path, shape: type[_Shape]) -> _Shape:
    text = read_text(path, limit=MAX_BASELINE_SIZE)
    try:
        refuse_newer_format(path, msgspec.json.decode(text, type=_Versioned).schema, GRID_SCHEMA)
        return msgspec.json.decode(text, type=shape)
    except (msgspec.DecodeError, RecursionError) as error:
        raise UsageError(
            f"{path}: not a grid ({error}). Make one with `paddle-matrix grid --format json`."
        ) from None
