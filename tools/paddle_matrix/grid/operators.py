"""The census as a table: what its cases call, against release and loader."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from paddle_matrix.config.loaders import LOADERS
from paddle_matrix.grid.model import Column, Grid
from paddle_matrix.kinds import CENSUS
from paddle_matrix.results.model import FAILING, PASSING, Outcome, TestResult
from paddle_matrix.text import natural


class Harm(IntEnum):
    """From the most harmless to the most harmful, which is the one that nobody is told of."""

    SKIPPED = 0
    RIGHT = 1
    INCOMPATIBLE = 2
    ERROR = 3
    CRASH = 4
    WRONG = 5


Route = tuple[str, str, str]  # the cell, the writer if that is another, and the loader


class CaseResult(NamedTuple):
    is_red: bool  # first, as a known fault must not hide a new one
    harm: Harm
    test: str


@dataclass
class Row:
    calls: str
    operators: set[str] = field(default_factory=set)  # in its exports
    results: dict[Route, list[CaseResult]] = field(default_factory=dict)

    @property
    def rank(self) -> tuple[int, bool, int]:
        worst = [max(own) for own in self.results.values()]
        harm, is_red = max((each.harm, each.is_red) for each in worst)
        return harm, is_red, sum(each.harm is harm for each in worst)


def harm_of(case: TestResult) -> Harm:
    if case.outcome in PASSING:
        return Harm.RIGHT
    if case.outcome is Outcome.SKIPPED:
        return Harm.SKIPPED
    if case.failure and case.failure.mismatch:
        return Harm.WRONG
    if case.ended_process:
        return Harm.CRASH
    return Harm.INCOMPATIBLE if case.outcome is Outcome.INCOMPATIBLE else Harm.ERROR


def has_whole_census(column: Column) -> bool:
    record = column.records.get(CENSUS.name)
    return record is not None and not record.filters and record.obstacle is None


def operator_table(grid: Grid) -> tuple[list[Route], list[Row]]:
    """Silent wrong numbers come first."""
    rows: dict[str, Row] = {}
    for column in grid.columns:
        for test, case in column.cases.items():
            subject = case.subject
            if subject.calls and subject.loader:
                row = rows.get(subject.calls) or rows.setdefault(subject.calls, Row(subject.calls))
                row.operators.update(subject.operators.split())
                route = column.id, subject.writer, subject.loader
                found = CaseResult(case.outcome in FAILING, harm_of(case), test)
                row.results.setdefault(route, []).append(found)

    def order(route: Route) -> tuple[object, ...]:
        cell, writer, loader = route
        release = natural(grid.by_id[cell].axes.get("paddle", ""))
        return release, cell, natural(writer), (*LOADERS, loader).index(loader), loader

    routes = sorted({route for row in rows.values() for route in row.results}, key=order)
    by_name = sorted(rows.values(), key=lambda row: row.calls.lower())
    return routes, sorted(by_name, key=lambda row: row.rank, reverse=True)
