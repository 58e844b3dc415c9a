"""The grid model."""

import functools
import re
import shlex
from dataclasses import dataclass, field

from paddle_matrix.results.model import (
    EXCHANGE,
    NEUTRAL,
    Case,
    IssueNote,
    Outcome,
    Record,
    Status,
    count_outcomes,
    is_green,
)

GRID_SCHEMA = 1
EXCHANGE_TESTS = "suites/jobs/exchange_"


@dataclass
class Column:
    """One cell, or one file of another producer, with its results of every kind."""

    id: str
    status: Status
    reason: str = ""
    axes: dict[str, str] = field(default_factory=dict)
    cases: dict[str, Case] = field(default_factory=dict)
    records: dict[str, Record] = field(default_factory=dict)  # by kind
    kinds: dict[str, Status] = field(default_factory=dict)  # the status of each kind
    files: dict[str, str] = field(default_factory=dict)  # each report's path and SHA-256
    unreadable: bool = False
    changed: list[str] = field(default_factory=list)  # files that differ from what the run wrote

    @functools.cached_property
    def counts(self) -> dict[Outcome, int]:
        return count_outcomes(self.cases.values())

    def command(self, test: str | None = None) -> str:
        """The command that repeats the cell, or one test in it."""
        if not self.records:
            return f"paddle-matrix run {shlex.quote(self.id)}" if self.axes else ""
        if test is None:
            worst = min(self.records, key=lambda kind: list(Status).index(self.kinds[kind]))
            return self.records[worst].command
        exchanged = test.startswith(EXCHANGE_TESTS) and EXCHANGE in self.records
        record = self.records[EXCHANGE] if exchanged else next(iter(self.records.values()))
        if record.kind == EXCHANGE or "::" not in test:
            return record.command
        separator = "" if " -- " in record.command else " --"
        return f"{record.command}{separator} --only-test {shlex.quote(test)}"


@dataclass(frozen=True)
class Change:
    """How one test differs from the baseline in one cell. None: it is not there."""

    kind: str  # regression, vanished, fix or new
    test: str
    cell: str
    before: Outcome | None
    after: Outcome | None


@dataclass
class Comparison:
    against: str  # for people: the baseline's file, or the release
    changes: list[Change]
    compared: list[str]  # the cells that had a counterpart
    lost: list[str]  # the cells whose tests all vanished


@dataclass(frozen=True)
class Table:
    """A small table of words that each format can draw. The first column names the rows."""

    title: str
    header: list[str]
    rows: list[list[str]]
    legend: str = ""


@dataclass
class Grid:
    columns: list[Column]
    comparison: Comparison | None = None
    tables: list[Table] = field(default_factory=list)  # a command's own view of its results
    notes: list[str] = field(default_factory=list)  # what a command has to say in plain words
    extra: dict[str, object] = field(default_factory=dict)  # and to programs, in the JSON

    @property
    def green(self) -> bool:
        return is_green(column.status for column in self.columns)

    @functools.cached_property
    def by_id(self) -> dict[str, Column]:
        return {column.id: column for column in self.columns}

    @functools.cached_property
    def tests(self) -> list[str]:
        return sorted(set().union(*(column.cases for column in self.columns)))

    @property
    def status_counts(self) -> dict[Status, int]:
        statuses = [column.status for column in self.columns]
        neutral_last = sorted(Status, key=lambda status: status in NEUTRAL)
        return {status: statuses.count(status) for status in neutral_last if status in statuses}

    @functools.cached_property
    def known_issues(self) -> dict[str, IssueNote]:
        records = (record for column in self.columns for record in column.records.values())
        notes = {note.id: note for record in records for note in record.known_issues}
        return dict(sorted(notes.items()))


def axes_order(column: Column) -> tuple[bool, str, bool]:
    """The CPU first, and PIR before legacy."""
    device = column.axes.get("device", "")
    return device != "cpu", device, column.axes.get("ir") != "pir"


def natural(text: str) -> list[tuple[bool, int, str]]:
    """A sort key under which 3.10 follows 3.9, and words follow numbers."""
    parts = re.findall(r"[0-9]{1,18}|[^0-9]+", text)
    return [(not part.isascii() or not part.isdigit(), _number(part), part) for part in parts]


def _number(part: str) -> int:
    return int(part) if part.isascii() and part.isdigit() else 0
