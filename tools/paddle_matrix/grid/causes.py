"""Groups tests by what went wrong in them."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from paddle_matrix.grid.model import Column, Grid
from paddle_matrix.results.model import FAILING, Outcome, TestResult
from paddle_matrix.text import some_of

_NUMBER = r"[-+]?(?:\d[\d.]*(?:e[+-]?\d+)?|\b(?:inf|nan)\b)"
# What differs between the places where one exception shows: paths, addresses, numbers and shapes.
PARTICULARS = re.compile(
    rf"(?<![\w.])(?:[A-Z]:)?[/\\][^\s'\"]+|0x[0-9a-f]+|\[\]|{_NUMBER}(?:[,\s]+{_NUMBER})*"
)
MISMATCHES = {
    "count": "wrong number of outputs",
    "shape": "wrong shapes",
    "dtype": "wrong dtypes",
    "nan": "NaN",
    "values": "wrong numbers",
}


@dataclass
class Cause:
    """One fault, and everywhere that it shows."""

    outcome: Outcome
    message: str
    places: dict[str, list[Column]] = field(default_factory=dict)  # by test
    has_graph: bool = False  # in its message, which then has to be shown whole

    @property
    def count(self) -> int:
        return sum(map(len, self.places.values()))

    @property
    def cells(self) -> list[str]:
        return list(dict.fromkeys(each.id for cells in self.places.values() for each in cells))

    @property
    def command(self) -> str:
        test, columns = next(iter(self.places.items()))
        return columns[0].command(test)

    @property
    def explain_command(self) -> str:
        places = ((test, column) for test, columns in self.places.items() for column in columns)
        return next(filter(None, (column.explain_command(test) for test, column in places)), "")


def failures(grid: Grid) -> list[Cause]:
    return _grouped(grid, lambda case: case.outcome in FAILING)


def to_look_at(grid: Grid) -> list[Cause]:
    """What fails no cell, but is not what a green one leads people to think."""
    odd = (Outcome.FLAKY, Outcome.FIXED)
    return _grouped(grid, lambda case: case.off_label or bool(case.withheld) or case.outcome in odd)


def _grouped(grid: Grid, is_wanted: Callable[[TestResult], bool]) -> list[Cause]:
    """The most widespread comes first."""
    groups: dict[object, list[tuple[str, Column]]] = {}
    for column in grid.columns:
        for test in sorted(test for test, case in column.cases.items() if is_wanted(case)):
            groups.setdefault(_key(column.cases[test]), []).append((test, column))
    causes = []
    for places in groups.values():
        cases = [column.cases[test] for test, column in places]
        causes.append(cause := Cause(cases[0].outcome, _words_for(cases)))
        cause.has_graph = bool(cases[0].failure and cases[0].failure.smallest)
        for test, column in places:
            cause.places.setdefault(test, []).append(column)
    return sorted(causes, key=lambda cause: (-cause.count, cause.message))


def _key(case: TestResult) -> object:
    failure = case.failure
    if case.withheld:
        return case.withheld, case.message
    if failure and failure.smallest:
        return case.message
    if failure and failure.mismatch and case.outcome in FAILING:
        return failure.mismatch
    if failure and failure.ending and case.outcome in FAILING:
        return case.outcome, failure, case.message
    return case.outcome, PARTICULARS.sub("#", case.message).replace("[#]", "#")


def _words_for(cases: list[TestResult]) -> str:
    first, failure = cases[0], cases[0].failure
    if first.withheld:
        names = some_of(list(first.withheld))
        return f"the matrix's `pass_env` lacks {names}; its reason: {first.message}"
    if failure is None or failure.smallest or first.outcome not in FAILING:
        return first.message or "(no message)"
    if failure.mismatch in MISMATCHES and len({case.message for case in cases}) > 1:
        errors = [case.largest_error for case in cases if case.largest_error is not None]
        if len(errors) == len(cases):
            return f"{MISMATCHES[failure.mismatch]}, off by up to {max(errors):.3g}"
        return f"{MISMATCHES[failure.mismatch]}, as in {first.message}"
    frame = f" in {failure.frame}" if failure.frame else ""
    stage = f", in the {failure.stage} stage" if failure.ending and failure.stage else ""
    return first.message + frame + stage
