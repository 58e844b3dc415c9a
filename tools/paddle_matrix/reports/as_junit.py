"""The grid as one JUnit file. The cell is in every name, as GitLab keeps one of equal names."""

import junitparser

from paddle_matrix.grid.model import Column, Grid
from paddle_matrix.results import junit_format
from paddle_matrix.results.model import FAILING, Status, TestResult, Verdict


def render(grid: Grid) -> str:
    return junit_format.document(map(_suite, grid.columns)).decode()


def _suite(column: Column) -> junitparser.TestSuite:
    # The traces and data of what did not fail would take a large grid past GitLab's 30 MB.
    cases = {
        test: case
        if case.outcome in FAILING
        else TestResult(case.outcome, case.message, issue=case.issue, seconds=case.seconds)
        for test, case in sorted(column.cases.items())
    }
    if column.status not in (Status.PASSED, Status.FAILED):
        verdict = Verdict(column.status, column.reason)
        cases[junit_format.CELL_CASE] = junit_format.cell_case(verdict)
    rows = [(column.id, f"{test} [{column.id}]", case) for test, case in cases.items()]
    return junit_format.build_suite(column.id, {junit_format.MERGED_PROPERTY: "1"}, rows)
