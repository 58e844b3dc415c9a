"""Results as a run would have judged and stored them, made without Paddle."""

from msgspec.structs import replace

from paddle_matrix.config.known_issues import known_issues_of
from paddle_matrix.config.matrix import load_matrix
from paddle_matrix.faults.judging import Attempt, notes_on
from paddle_matrix.project.sources import sources_of
from paddle_matrix.results.fault import Fault
from paddle_matrix.results.model import NO_SUBJECT
from paddle_matrix.running.job import Job
from support import AST, make_result

MACHINE = {
    **{"platform": "Linux x86_64", "device": "cpu", "isa": ["avx2"]},
    **{"numpy": "2.4.6", "python": "3.11.7", "commit": "c0ffee"},
}
ERROR = Fault("failed", "no kernel", "trace", "ValueError", stage="run")


def off_by(error):
    text = f"output 0 is off by up to {error}"
    return Fault("failed", text, "", "AssertionError", "", "compare", "values", largest_error=error)


def store(tests, cell=AST, *, results="results", files=(), ignored=False, subjects=None, **seen):
    """`tests` gives each test's faults."""
    matrix = load_matrix()
    entries = [] if ignored else known_issues_of(matrix, files)
    job = Job(
        matrix,
        sources_of(matrix),
        60,
        known_issues=entries,
        more_issues=files,
        ignores_issues=ignored,
    )
    observed = MACHINE | {"paddle": matrix.by_id[cell].axes["paddle"]} | seen
    judge, cases = job.judge_in(matrix.by_id[cell], observed), {}
    for test, faults in tests.items():
        subject = (subjects or {}).get(test, NO_SUBJECT)
        errors = [each.largest_error for each in faults]
        case = judge.judge(Attempt(test, subject, list(faults)))
        cases[test] = replace(case, subject=subject, largest_error=errors[0] if errors else None)
    record = {"observed": observed, "known_issues": notes_on(cases, entries)}
    used = job.issues_used(matrix.by_id[cell])
    return make_result(results, cell, cases, matrix=matrix, issues_used=used, **record)
