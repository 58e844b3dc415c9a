"""The grid model."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from paddle_matrix.kinds import KINDS
from paddle_matrix.results.model import (
    NEUTRAL,
    SUITES,
    IssueNote,
    JudgedAnew,
    Outcome,
    Record,
    Status,
    TestResults,
    count_outcomes,
    is_green,
)
from paddle_matrix.text import Table, quoted

GRID_SCHEMA = 1

T = TypeVar("T")


@dataclass
class Column:
    """One cell, or one file of another producer, with its results of every kind."""

    id: str
    status: Status
    reason: str = ""
    axes: dict[str, str] = field(default_factory=dict)
    cases: TestResults = field(default_factory=dict)
    by_kind: dict[str, TestResults] = field(default_factory=dict)  # the same cases
    records: dict[str, Record] = field(default_factory=dict)  # by kind
    kinds: dict[str, Status] = field(default_factory=dict)  # the status of each kind
    files: dict[str, str] = field(default_factory=dict)  # each report's path and SHA-256
    repeats: dict[str, str] = field(default_factory=dict)  # by test, where pytest ran none
    planned_commands: dict[str, str] = field(default_factory=dict)  # by kind, where no result came
    unreadable: bool = False
    is_of_check: bool = False  # the JUnit file that `check` prints
    changed: list[str] = field(default_factory=list)  # files that differ from what the run wrote
    anew: dict[str, JudgedAnew] = field(default_factory=dict)  # by kind, where that says anything
    baseline_packages: dict[str, str] = field(default_factory=dict)  # when it was last green there

    @functools.cached_property
    def counts(self) -> dict[Outcome, int]:
        return count_outcomes(self.cases.values())

    @functools.cached_property
    def off_label(self) -> int:
        return sum(case.off_label for case in self.cases.values())

    @property
    def is_quick(self) -> bool:
        return any(record.quick for record in self.records.values())

    @property
    def packages(self) -> dict[str, str]:
        return next((record.packages for record in self.records.values() if record.packages), {})

    @property
    def last_green_packages(self) -> dict[str, str]:
        own = (record.last_green_packages for record in self.records.values())
        return self.baseline_packages or next(filter(None, own), {})

    @property
    def deselected(self) -> list[str]:
        return [test for record in self.records.values() for test in record.deselected]

    @property
    def dropped(self) -> list[str]:
        return [test for record in self.records.values() for test in record.dropped]

    @property
    def narrowed_by(self) -> str:
        return "; ".join(e for record in self.records.values() for e in narrowing(record.filters))

    def only(self, kind: str) -> "Column":
        """As if it had no result of another kind."""

        def own(by_kind: dict[str, T]) -> dict[str, T]:
            return {name: each for name, each in by_kind.items() if name == kind}

        return replace(
            self,
            status=self.kinds[kind],
            cases=self.by_kind[kind],
            by_kind=own(self.by_kind),
            records=own(self.records),
            kinds=own(self.kinds),
            anew=own(self.anew),
        )

    def command(self, test: str | None = None) -> str:
        """The command that runs the cell again, or that repeats one test and keeps the result."""
        if test in self.repeats:
            return self.repeats[test]
        if test is None or not self.records:
            worst = min(self.kinds, key=lambda k: list(Status).index(self.kinds[k]), default=SUITES)
            if worst in self.records:
                return self.records[worst].command
            if worst in self.planned_commands:
                return self.planned_commands[worst]
            is_runnable = self.axes and worst in KINDS
            return KINDS[worst].command.format(quoted(self.id)) if is_runnable else ""
        kinds = [kind for kind, cases in self.by_kind.items() if test in cases]
        record = self.records[kinds[-1]] if kinds else next(iter(self.records.values()))
        if "::" in test and repeats_one_test(record):
            return f"{record.repeat} --only-test {quoted(test)}"
        return record.repeat.removesuffix(" --") or record.command

    def explain_command(self, test: str) -> str:
        """For a test whose export was kept; else nothing."""
        having = (record for record in self.records.values() if test in record.exports)
        return next((f"{record.explain} --test {quoted(test)}" for record in having), "")


def narrowing(filters: list[str]) -> list[str]:
    """`--suite` chooses which the tests are, and leaves none of them out."""
    return [each for each in filters if not each.startswith("--suite ")]


def repeats_one_test(record: Record) -> bool:
    return bool(record.repeat) and record.kind in KINDS and KINDS[record.kind].runs_one_test


@dataclass(frozen=True)
class Change:
    """How one test differs from the baseline in one cell. None: it is not there."""

    kind: str  # regression, vanished, fix or new
    test: str
    cell: str
    before: Outcome | None
    after: Outcome | None


@dataclass(frozen=True)
class FaultChange:
    """One line of the release notes."""

    change: str  # new, worse, fixed, unchanged or not compared
    id: str  # of its known issue; "" if it is none
    summary: str
    workaround: str
    detail: str
    cells: list[str]


@dataclass
class Comparison:
    against: str  # for people: the baseline's file, or the release
    changes: list[Change]
    compared: list[str]  # the cells that had a counterpart
    lost: list[str]  # the cells whose tests all vanished
    faults: list[FaultChange] = field(default_factory=list)
    stand_ins: dict[str, str] = field(default_factory=dict)  # by cell, where that is another cell


@dataclass(frozen=True)
class Advice:
    """One cause as a command tells it, in place of the grid's own list of failures."""

    title: str
    lines: list[str]
    commands: list[str]  # the next steps
    traceback: str = ""  # of the user's own code
    cells: Sequence[str] = ()  # in which it shows


@dataclass
class Grid:
    columns: list[Column]
    comparison: Comparison | None = None
    title: str = ""  # a command's own verdict, in place of the count of cells
    summary: Table | None = None  # what its page opens with, in place of the answer
    is_of_check: bool = False
    answer: list[str] = field(default_factory=list)  # what a command's report opens with
    tables: list[Table] = field(default_factory=list)  # its own view of its results
    advice: list[Advice] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what a command has to say in plain words
    closing: list[Advice] = field(default_factory=list)  # what a terminal's report ends with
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

    @property
    def all_tables(self) -> list[Table]:
        """The command's own, and those of each kind of result."""
        tables = list(self.tables)
        for name, kind in KINDS.items():
            tables += kind.tables(
                {c.id: c.by_kind[name] for c in self.columns if name in c.by_kind}
            )
            tables += kind.summaries(
                {c.id: c.records[name] for c in self.columns if name in c.records}
            )
        return tables

    @functools.cached_property
    def known_issues(self) -> dict[str, IssueNote]:
        records = (record for column in self.columns for record in column.records.values())
        notes = {note.id: note for record in records for note in record.known_issues}
        return dict(sorted(notes.items()))


def axes_order(column: Column) -> tuple[bool, str, bool]:
    """The CPU first, and PIR before legacy."""
    device = column.axes.get("device", "")
    return device != "cpu", device, column.axes.get("ir") != "pir"
