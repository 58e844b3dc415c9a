"""Groups tests by what went wrong in them."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from paddle_matrix.faults.signature import MISMATCHES, signature
from paddle_matrix.grid.model import Column, Grid
from paddle_matrix.results.model import FAILING, Outcome, TestResult
from paddle_matrix.text import some_of

_LINES_AT_EACH_END = 15
_ENVIRONMENT = re.compile(r'^(\s*File "|)[^"]*?[/\\]site-packages[/\\](?=\S+\.py(:\d|"))')


@dataclass
class Cause:
    """One fault, and everywhere that it shows."""

    outcome: Outcome
    message: str
    places: dict[str, list[Column]] = field(default_factory=dict)  # by test
    has_graph: bool = False  # in its message, which then has to be shown whole
    citation: str = ""  # a sentence on the known issue that it may be
    trace: str = ""  # of its first place
    locations: list[str] = field(default_factory=list)  # in the project, as in mylib/io.py:12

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
        cause.citation = _citation(cases, grid)
        cause.trace = _shortened(cases[0].detail)
        cause.locations = list(dict.fromkeys(case.location for case in cases if case.location))
        for test, column in places:
            cause.places.setdefault(test, []).append(column)
    return sorted(causes, key=lambda cause: (-cause.count, cause.message))


def _shortened(trace: str) -> str:
    """Paddle's errors run to hundreds of lines, with the frames first and the cause last."""
    lines = [line.rstrip() for line in trace.splitlines() if line.strip(" E^~")]
    if len(lines) > 2 * _LINES_AT_EACH_END + 1:
        cut = f"[... {len(lines) - 2 * _LINES_AT_EACH_END} lines cut ...]"
        lines[_LINES_AT_EACH_END:-_LINES_AT_EACH_END] = [cut]
    return "\n".join(_ENVIRONMENT.sub(r"\1.../site-packages/", line) for line in lines)


def _citation(cases: list[TestResult], grid: Grid) -> str:
    """Only what fits them all. Wrong numbers look alike, whatever their causes."""
    first = cases[0]
    note = grid.known_issues.get(first.issue) if first.outcome in FAILING else None
    if note is None or any(case.issue != note.id for case in cases):
        return ""
    return f"It may be the known issue {note.id}: {note.summary} {note.workaround}"


def _key(case: TestResult) -> object:
    failure = case.failure
    if case.withheld:
        return case.withheld, case.message
    if failure and failure.smallest:
        return case.message
    if case.outcome not in FAILING:
        return case.outcome, signature(None, case.message)
    # A known fault that has changed says so, and is not lost among other wrong numbers.
    changed = case.issue if failure and failure.mismatch else ""
    return case.outcome, changed, signature(failure, case.message)


def _words_for(cases: list[TestResult]) -> str:
    first, failure = cases[0], cases[0].failure
    if first.withheld:
        names = some_of(list(first.withheld))
        return f"the matrix's `pass_env` lacks {names}; its reason: {first.message}"
    if failure is None or failure.smallest or first.outcome not in FAILING:
        return first.message or "(no message)"
    if (
        failure.mismatch in MISMATCHES
        and not first.issue
        and len({case.message for case in cases}) > 1
    ):
        wrong = next((c for c in cases if c.failure and c.failure.mismatch == "values"), first)
        words = MISMATCHES[failure.mismatch if wrong is first else "values"]
        errors = [case.largest_error for case in cases if case.largest_error is not None]
        if len(errors) == len(cases):
            return f"{words}, off by up to {max(errors):.3g}"
        return f"{words}, as in {wrong.message}"
    frame = f" in {failure.frame}" if failure.frame else ""
    stage = f", in the {failure.stage} stage" if failure.ending and failure.stage else ""
    return first.message + frame + stage
