"""Merges two attempts at the same tests, so that a failure is never forgotten.

Retries, `run --failed` and the grid of CI jobs that ran twice all come here.
"""

from msgspec.structs import replace

from paddle_matrix.results.model import (
    FAILING,
    PASSING,
    Outcome,
    Record,
    Result,
    Status,
    TestResult,
    TestResults,
    decide,
    with_faults_of,
)

# Stands for an attempt that failed, and left no test's result to say so.
ATTEMPT_CASE = "(earlier attempt)"


def has_failed(case: TestResult) -> bool:
    """A test that had no result at all has not."""
    return case.outcome in (*FAILING, Outcome.FLAKY) and case.outcome is not Outcome.MISSING


def after_both(before: TestResult, now: TestResult) -> TestResult:
    """A test's result after two attempts. Only a pass makes a failure a flake."""
    if not has_failed(before):
        return now
    if now.outcome in FAILING and now.outcome is not Outcome.MISSING:
        return with_faults_of(now, before)
    if now.outcome in PASSING:
        return _as_flake(before)
    return now if before.outcome is Outcome.FLAKY and now.outcome is Outcome.MISSING else before


def merged(earlier: TestResults, again: TestResults, *, is_whole: bool) -> TestResults:
    """`is_whole` if the second attempt ran everything, and so replaces what did not fail."""
    cases = dict(again) if is_whole else earlier | again
    for test, before in earlier.items():
        if test in again:
            cases[test] = after_both(before, again[test])
        elif is_whole and has_failed(before):
            # A file that imports, or a process that ends well, has no result of its own.
            cases[test] = before if "::" in test else _as_flake(before)
    return cases


def cases_of(attempt: Result) -> TestResults:
    """With a case for a failure that no test has: a crash at the start, or a lost report's."""
    record, told = attempt.record, decide(attempt.cases)
    is_lost = record.status is Status.FAILED and told.status is not Status.FAILED
    # An install that failed, or a filter that matched nothing, says nothing of the tests.
    has_run = record.python is not None and not record.filters
    is_broken = record.status is Status.BROKEN and has_run
    if is_lost or (is_broken and not (attempt.cases and told.reason == record.reason)):
        return attempt.cases | {ATTEMPT_CASE: TestResult(Outcome.ERROR, record.reason)}
    return attempt.cases


def have_same_evidence(one: Record, other: Record) -> bool:
    """Whether they ran the same tests, of the same project, on the same wheel."""
    if one.wheel is None or other.wheel is None or one.wheel.sha256 != other.wheel.sha256:
        return False
    if (one.matrix_digest, one.models) != (other.matrix_digest, other.models):
        return False
    if one.project is None or other.project is None:
        return (one.suites_digest, one.under_test) == (other.suites_digest, other.under_test)
    ours, theirs = one.project, other.project
    files = [one.project_files | ours.untracked, other.project_files | theirs.untracked]
    shared = (files[0].keys() & files[1].keys()) - {*ours.uncounted, *theirs.uncounted}
    # Without git, or with few files, they are compared by name alone.
    are_named = one.project_files and one.project_files.keys() == other.project_files.keys()
    by_name = are_named or not (ours.tracked and theirs.tracked)
    return (
        ours.suites == theirs.suites
        and bool(by_name or ours.tracked == theirs.tracked)
        and all(files[0][name] == files[1][name] for name in shared)
    )


def _as_flake(failure: TestResult) -> TestResult:
    if failure.outcome is Outcome.FLAKY:
        return failure
    message = f"passed when run again, after: {failure.message}"
    return replace(failure, outcome=Outcome.FLAKY, message=message)
