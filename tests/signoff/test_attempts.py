"""Two attempts at one cell, as CI's "Re-run failed jobs" leaves them."""

import itertools

import pytest

from paddle_matrix.results.attempts import have_same_evidence
from paddle_matrix.results.discovery import read_own_result
from paddle_matrix.results.model import ProjectFiles, Status, Verdict
from support import AST, SOT, make_result, write_matrix

FILE, ONE, TWO = "suites/test_b.py", "suites/test_a.py::test_one", "suites/test_a.py::test_two"
GOOD = {ONE: "passed", TWO: "passed"}
CRASHED_AT_START = Verdict(Status.BROKEN, "the test process ended while it started Paddle")
FAILURES = {
    "then skipped": ({"tests": GOOD | {TWO: "failed"}}, GOOD | {TWO: "skipped"}),
    "then known": ({"tests": GOOD | {TWO: "failed"}}, GOOD | {TWO: "known"}),
    "then gone": ({"tests": GOOD | {TWO: "failed"}}, {ONE: "passed"}),
    "then passed": ({"tests": GOOD | {TWO: "crashed"}}, GOOD),
    "a flake, then skipped": ({"tests": GOOD | {TWO: "flaky"}}, GOOD | {TWO: "skipped"}),
    "an ImportError": ({"tests": GOOD | {FILE: "error"}}, GOOD),
    "a segfault on import": ({"tests": GOOD | {FILE: "crashed"}}, GOOD),
    "a segfault at exit": ({"tests": GOOD | {"(exit)": "crashed"}}, GOOD),
    "a segfault at the start": ({"tests": {}, "obstacle": CRASHED_AT_START, "python": "p"}, GOOD),
}
NO_FAILURES = {
    "lost": {"obstacle": Verdict(Status.MISSING, "interrupted"), "tests": {}, "wheel": None},
    "not installed": {"obstacle": Verdict(Status.BROKEN, "install failed"), "tests": {}},
    "no result of a test": {"tests": GOOD | {TWO: "missing"}},
    "all skipped": {"tests": dict.fromkeys(GOOD, "skipped"), "python": "p"},
    "of other tests": {"tests": GOOD | {TWO: "failed"}, "suites_digest": "before the fix"},
}
WAIVER = '[[waiver]]\ncells = {}\nowner = "a"\nreason = "b"\nexpires = 2999-01-01'


@pytest.fixture
def verdict(cli):
    for cell in (SOT, "legacy-cpu-ast-3.3.1"):
        make_result("results/others", cell, GOOD)
    return lambda: cli("signoff", "--policy", "cpu", "--format", "json").json["verdict"]


@pytest.mark.parametrize("clocks", ["right", "swapped"])
@pytest.mark.parametrize("failure", FAILURES)
def test_a_failure_needs_a_waiver_whatever_the_clocks_say(verdict, failure, clocks):
    attempts = [FAILURES[failure][0], {"tests": FAILURES[failure][1]}]
    for number, attempt in enumerate(attempts if clocks == "right" else reversed(attempts)):
        make_result(f"results/{number}", AST, **attempt)
    assert verdict() == "refused"
    write_matrix(add=WAIVER)
    assert verdict() == "approved"


def test_a_failure_whose_report_was_lost_needs_one_too(verdict):
    (make_result("results/1", AST, GOOD | {TWO: "failed"}) / "junit.xml").unlink()
    make_result("results/2", AST, GOOD)
    assert verdict() == "refused"


@pytest.mark.parametrize("first", NO_FAILURES)
def test_a_job_that_never_failed_on_this_evidence_needs_none(verdict, first):
    make_result("results/1", AST, **NO_FAILURES[first])
    make_result("results/2", AST, GOOD)
    assert verdict() == "approved"


@pytest.mark.parametrize(
    ("other", "is_same"),
    [
        (ProjectFiles("suites", "tracked", {"weights": "1", "read after the crash": "2"}), True),
        (ProjectFiles("suites", "", {"weights": "1"}), True),
        (ProjectFiles("suites", "tracked", {"weights": "retrained"}), False),
        (ProjectFiles("suites", "edited", {"weights": "1"}), False),
        (ProjectFiles("other issues", "tracked", {"weights": "1"}), False),
    ],
)
def test_attempts_that_read_other_files_may_be_of_one_project(tmp_path, other, is_same):
    projects = ProjectFiles("suites", "tracked", {"weights": "1"}), other
    records = [read_own_result(make_result(tmp_path, project=each)).record for each in projects]
    assert {have_same_evidence(*pair) for pair in itertools.permutations(records)} == {is_same}
