"""Settles a user's suite that a crash has split between workers.

A new worker knows nothing of the one before it. A test may skip or pass there only because it
lacks what an earlier test left, a fixture's teardown is lost, and a plug-in judges the session by
a part of it. So the other tests run once more in one worker, as they would under plain pytest.
"""

from collections.abc import Collection

from msgspec.structs import replace

from paddle_matrix.results.attempts import has_failed
from paddle_matrix.results.model import FAILING, PASSING, Outcome, TestResult, TestResults, worse
from paddle_matrix.text import one_line

EXIT_CASE = "(exit)"


def settled(first: TestResults, second: TestResults, before_crash: Collection[str]) -> TestResults:
    """The tests `before_crash` have run as they would have, but for their shared teardowns."""
    cases = dict(first)
    if EXIT_CASE in cases and not cases[EXIT_CASE].ended_process:
        del cases[EXIT_CASE]  # a plug-in's verdict on a part of the session
    unsteady = ""
    for test, again in second.items():
        case = cases.setdefault(test, again)
        is_of_teardown = again.failure is not None and again.failure.stage == "teardown"
        if test in before_crash and not is_of_teardown:
            if case.outcome in PASSING and again.outcome not in PASSING:
                unsteady = unsteady or test
        elif has_failed(case) or case is again:
            cases[test] = worse(case, again)
        elif again.outcome in FAILING:
            cases[test] = _failed_together(again) if case.outcome in PASSING else again
        elif case.outcome is Outcome.SKIPPED:
            is_unproved = unsteady and again.outcome is Outcome.SKIPPED and not again.xfail
            cases[test] = _unproved(again, unsteady) if is_unproved else again
    return cases


def _failed_together(failure: TestResult) -> TestResult:
    note = (
        "It passed in a run that a crash had split. It failed when the tests ran a second time, "
        "in one process."
    )
    return replace(failure, detail=f"{note}\n\n{failure.detail}")


def _unproved(skip: TestResult, unsteady: str) -> TestResult:
    message = (
        f"its skip after a crash proves nothing, as {unsteady} does not pass a second time; "
        f"have that test write to tmp_path. The skip: {skip.message}"
    )
    return replace(skip, outcome=Outcome.MISSING, message=one_line(message))
