"""The known faults that showed in a cell, by how much harm each does."""

from collections import Counter
from dataclasses import dataclass
from enum import IntEnum

from paddle_matrix.grid.model import Column
from paddle_matrix.results.model import Outcome, TestResult

_DEATH_OF_A_CHILD = "FreshProcessError: the fresh process "  # as `cellkit.fresh` tells of it


class Severity(IntEnum):
    """From the worst, which is the one that nobody is told of."""

    SILENT = 0
    FATAL = 1
    RAISED = 2


@dataclass(frozen=True)
class ShownFault:
    issue: str
    severity: Severity
    count: int  # of its results
    test: str  # one in which it is that severe


def faults_in(column: Column) -> list[ShownFault]:
    """The worst first, and among those the most widespread, and then the most wrong."""
    counts: Counter[str] = Counter()
    worst: dict[str, tuple[Severity, str]] = {}
    for test, case in column.cases.items() if Outcome.KNOWN in column.counts else ():
        if case.outcome is Outcome.KNOWN and case.issue:
            counts[case.issue] += 1
            here = _severity(case), test
            worst[case.issue] = min(worst.get(case.issue, here), here)
    found = [ShownFault(name, level, counts[name], test) for name, (level, test) in worst.items()]

    def rank(fault: ShownFault) -> tuple[int, int, float, str]:
        error = column.cases[fault.test].largest_error or 0.0
        return fault.severity, -fault.count, -error, fault.issue

    return sorted(found, key=rank)


def _severity(case: TestResult) -> Severity:
    if case.ended_process or case.message.startswith(_DEATH_OF_A_CHILD):
        return Severity.FATAL
    return Severity.SILENT if case.failure and case.failure.is_silent else Severity.RAISED
