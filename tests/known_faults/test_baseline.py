"""A known wrong result excuses no other."""

import json

import pytest

from paddle_matrix import resources
from paddle_matrix.config.known_issues import known_issues_of, load_known_issues
from paddle_matrix.config.matrix import load_matrix
from paddle_matrix.faults.baseline import Baseline
from paddle_matrix.faults.judging import Attempt, Judge
from paddle_matrix.project.sources import builtin_source
from paddle_matrix.results.fault import Fault
from paddle_matrix.results.model import Failure, Outcome, Subject, TestResult
from paddle_matrix.running.job import Job
from support import AST, ROOT, make_result, write

ISSUE, TEST = "onednn-average-pooling", "suites/test_a.py::test_pool"
MACHINE = {"platform": "Linux x86_64", "device": "cpu", "isa": ["avx2"], "paddle": "3.3.1"}


def known(size, loader="predictor-onednn", issue=ISSUE, outcome=Outcome.KNOWN):
    mismatch = "shape" if isinstance(size, str) else "values"
    message, error = (size, None) if isinstance(size, str) else ("off", size)
    failure, subject = Failure(mismatch=mismatch), Subject(loader=loader)
    return TestResult(
        outcome, message, issue=issue, subject=subject, failure=failure, largest_error=error
    )


@pytest.fixture
def measured(cli, tmp_path, monkeypatch):
    """Adds runs to a baseline that starts empty. Gives what it says of a size."""
    files = [write(tmp_path / "0.json", '{"schema": 1, "rows": {}}')]

    def measure(*cases, **observed):
        monkeypatch.setattr(resources, "BASELINE", files[-1])
        for number, case in enumerate(cases):
            folder = f"{len(files)}/{number}"
            make_result(folder, AST, {TEST: case}, observed=MACHINE | observed)
        text = cli("known-issues", "--measure", len(files)).out
        files.append(write(tmp_path / f"{len(files)}.json", text))

        def departure(size, loader="predictor-onednn", **other):
            return Baseline(files[-1], "pir", MACHINE | other).departure(TEST, loader, ISSUE, size)

        return departure

    return measure


@pytest.mark.parametrize(
    ("recorded", "now", "is_alike"),
    [
        (0.28, 0.281, True),
        (0.28, 0.74, False),
        (0.28, 0.1, False),
        (0.28, "output 0 holds NaN", False),
        (1.7e-8, 4e-8, True),
        (1.7e-8, 2.0, False),
        ("output 0 has shape [2]", "output 0 has shape [2]", True),
        ("output 0 has shape [2]", "output 0 has shape []", False),
    ],
)
def test_it_is_held_to_its_size(measured, recorded, now, is_alike):
    assert (not measured(known(recorded))(now)) == is_alike


def test_a_release_is_held_to_its_own_size_and_a_new_one_to_any(measured):
    measured(known(0.9), paddle="3.0.0")
    departure = measured(known(0.28))
    assert departure(0.9) == "it was off by 0.28"
    assert [bool(departure(size, paddle="3.4.0")) for size in (0.28, 0.9, 0.5)] == [0, 0, 1]


def test_another_system_or_onednn_on_another_processor_has_rows_of_its_own(measured):
    measured(known(0.28, "jit"))
    departure = measured(known(0.28))
    wide = ["avx2", "avx512_core"]
    assert not departure(9.0, platform="Windows AMD64") and not departure(9.0, isa=wide)
    assert departure(9.0, "jit", isa=wide)
    assert measured(known(0.5), isa=wide)(0.28, isa=wide) and not departure(0.28)


def test_a_size_that_differs_between_two_runs_is_not_held(measured):
    measured(known(0.28), paddle="3.0.0")
    departure = measured(known(0.28), known(7e30))
    assert not departure(9.0) and not departure(9.0, paddle="3.0.0")


def test_measuring_does_not_accept_a_changed_fault(measured):
    measured(known(0.28))
    assert measured(known(0.74, outcome=Outcome.FAILED))(0.74)


def test_the_built_in_one_names_only_steady_issues():
    entries = known_issues_of(load_matrix(ROOT / "matrix.toml"))
    settings = json.loads(resources.BASELINE.read_text())["rows"].values()
    named = {row[0] for tests in settings for rows in tests.values() for row in rows}
    assert {ISSUE} < named <= {each.issue.id for each in entries if not each.issue.intermittent}


@pytest.mark.parametrize(("error", "outcome"), [(0.3, "known"), (0.36, "failed"), (None, "failed")])
def test_a_users_entry_can_state_a_bound(tmp_path, error, outcome):
    entry = f"""
        schema = 1
        [[issue]]
        id = "mine"
        tests = ["{TEST}"]
        outcome = "failed"
        mismatch = "values"
        largest_error = 0.35
        summary = "a"
        workaround = "b"
        """
    matrix = load_matrix(ROOT / "matrix.toml")
    entries = load_known_issues([write(tmp_path / "known.toml", entry)], matrix.file)
    job = Job(matrix, [builtin_source()], 60, known_issues=entries)
    judge = Judge(job, matrix.by_id[AST], MACHINE | {"numpy": "2.4.6", "python": "3.11.7"})
    wrong = Fault("failed", "off", "", "AssertionError", mismatch="values")
    case = judge.judge(Attempt(TEST, faults=[wrong], largest_error=error))
    assert case.outcome == outcome
    assert ("the known fault mine has changed" in case.message) == (outcome == "failed")
