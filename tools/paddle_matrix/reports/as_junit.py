"""The grid as one JUnit file. The cell is in every name, as GitLab keeps one of equal names."""

from collections.abc import Callable

import junitparser

from paddle_matrix.grid.model import Column, Grid
from paddle_matrix.results import junit_format
from paddle_matrix.results.model import FAILING, Outcome, Status, TestResult, TestResults, Verdict
from paddle_matrix.text import plural

MAX_BYTES = 28_000_000  # GitLab refuses a file of 30 MB
_LEAST_BYTES_OF_A_CASE = 70


def render(grid: Grid) -> str:
    """A grid that is too large loses detail step by step, and never a failure's count."""
    mark = junit_format.CHECK_PROPERTY if grid.is_of_check else junit_format.MERGED_PROPERTY
    for keep, is_listed in _STEPS:
        suites = [(column, _cases(column, keep, is_listed)) for column in grid.columns]
        if sum(len(cases) for _, cases in suites) * _LEAST_BYTES_OF_A_CASE <= MAX_BYTES:
            document = junit_format.document(_suite(*each, mark) for each in suites)
            if len(document) <= MAX_BYTES:
                return document.decode()
    folded = (_suite(each, _cases(each, _bare, lambda case: False), mark) for each in grid.columns)
    return junit_format.document(folded).decode()


def _bare(case: TestResult) -> TestResult:
    return TestResult(case.outcome, case.message, issue=case.issue, seconds=case.seconds)


def _with_trace(case: TestResult) -> TestResult:
    return case if case.outcome in FAILING else _bare(case)


def _is_red(case: TestResult) -> bool:
    return case.outcome in (*FAILING, Outcome.FLAKY)


_Keep = Callable[[TestResult], TestResult]
_IsListed = Callable[[TestResult], bool]
_STEPS: list[tuple[_Keep, _IsListed]] = [
    (_with_trace, lambda case: True),
    (_with_trace, _is_red),
    (_bare, _is_red),
]


def _cases(column: Column, keep: _Keep, is_listed: _IsListed) -> TestResults:
    """The tests that are not listed become one case for each file and outcome."""
    cases: TestResults = {}
    folded: dict[tuple[str, Outcome], list[float]] = {}
    for test, case in sorted(column.cases.items()):
        if is_listed(case):
            cases[test] = keep(case)
        else:
            folded.setdefault((test.partition("::")[0], case.outcome), []).append(case.seconds)
    for (file, outcome), seconds in folded.items():
        message = f"stands for {plural(len(seconds), 'test')}"
        cases[f"{file}::(all that are {outcome})"] = TestResult(
            outcome, message, seconds=sum(seconds)
        )
    if column.status not in (Status.PASSED, Status.FAILED):
        verdict = Verdict(column.status, column.reason)
        cases[junit_format.CELL_CASE] = junit_format.cell_case(verdict)
    return cases


def _suite(column: Column, cases: TestResults, mark: str) -> junitparser.TestSuite:
    rows = [(column.id, f"{test} [{column.id}]", case) for test, case in cases.items()]
    return junit_format.build_suite(column.id, {mark: "1"}, rows)
