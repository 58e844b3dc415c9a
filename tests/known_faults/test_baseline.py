"""A known wrong result excuses no other."""

import json
import re

import pytest
from msgspec.structs import replace

from known_faults.stored import MACHINE, off_by
from paddle_matrix import resources
from paddle_matrix.config.known_issues import known_issues_of, load_known_issues
from paddle_matrix.config.matrix import load_matrix
from paddle_matrix.faults.baseline import Baseline
from paddle_matrix.faults.judging import Attempt
from paddle_matrix.project.sources import builtin_source
from paddle_matrix.results.discovery import read_own_result
from paddle_matrix.results.fault import Fault
from paddle_matrix.results.model import Outcome, Subject, TestResult
from paddle_matrix.running.job import Job
from support import AST, ROOT, make_result, write

ISSUE, TEST = "onednn-average-pooling", "suites/test_a.py::test_pool"
BY_LAYOUT = "onednn-nhwc-axes"
ON_3_3 = MACHINE | {"paddle": "3.3.1"}
ISSUES = {each.issue.id: each.issue for each in known_issues_of(load_matrix(ROOT / "matrix.toml"))}


def known(size, issue=ISSUE, outcome=Outcome.KNOWN):
    fault = Fault("failed", size, mismatch="shape") if isinstance(size, str) else off_by(size)
    return TestResult(outcome, issue=issue, faults=(fault,))


def outcome_with_onednn(case, fault):
    matrix = load_matrix(ROOT / "matrix.toml")
    job = Job(matrix, [builtin_source()], 60, known_issues=known_issues_of(matrix))
    attempt = Attempt(TEST, Subject(case, "predictor-onednn"), [fault])
    return job.judge_in(matrix.by_id[AST], ON_3_3).judge(attempt).outcome


@pytest.fixture
def measured(cli, own_baseline):
    """Adds runs to a baseline that starts with no sizes. Gives what it says of a size."""
    own_baseline(json.dumps(json.loads(resources.BASELINE.read_text()) | {"sizes": {}}))

    def measure(*cases, **observed):
        folder = resources.BASELINE.with_name(f"runs-of-{resources.BASELINE.stem}")
        for number, case in enumerate(cases):
            keys = {"observed": ON_3_3 | observed, "issues_used": None}
            make_result(folder / str(number), AST, {TEST: case}, **keys)
        assert cli("known-issues", "--update-baseline", folder).status == 0
        path = own_baseline()

        def departure(size, issue=ISSUE, **other):
            return Baseline(path, "pir", ON_3_3 | other).departure(TEST, ISSUES[issue], size)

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


def test_a_size_holds_on_avx512_too_unless_it_follows_the_processor(measured):
    wide = ["avx2", "avx512_core"]
    assert measured(known(0.28))(9.0, isa=wide)
    departure = measured(known(0.28, BY_LAYOUT))
    assert departure(9.0, BY_LAYOUT) and not departure(9.0, BY_LAYOUT, isa=wide)
    assert measured(known(0.5, BY_LAYOUT), isa=wide)(0.28, BY_LAYOUT, isa=wide)


def test_another_system_has_rows_of_its_own(measured):
    assert not measured(known(0.28))(9.0, platform="Windows AMD64")


def test_a_size_that_differs_between_two_runs_is_not_held(measured):
    measured(known(0.28), paddle="3.0.0")
    departure = measured(known(0.28), known(7e30))
    assert not departure(9.0) and not departure(9.0, paddle="3.0.0")


def test_measuring_does_not_accept_a_changed_fault(measured):
    measured(known(0.28))
    assert measured(known(0.74, outcome=Outcome.FAILED))(0.74)


def test_it_says_which_results_are_of_other_suites(cli, own_baseline):
    own_baseline()
    notice = f"The suites have changed since these cells ran: {AST}."
    used = read_own_result(make_result("results")).record.issues_used
    assert notice not in cli("known-issues", "--update-baseline", "results").err
    make_result("results", issues_used=replace(used, suites="another"))
    assert notice in cli("known-issues", "--update-baseline", "results").err


def test_the_built_in_one_is_as_the_tool_writes_it_and_its_causes_name_no_tests(cli, own_baseline):
    written = resources.BASELINE.read_text()
    copy = own_baseline()
    cli("known-issues", "--update-baseline", make_result("results"))
    assert copy.read_text() == written
    for file in resources.BUILTIN_ISSUES:
        assert not re.search(r"(?m)^(tests|cases) =", file.read_text())


def test_no_built_in_matcher_is_a_blanket():
    matchers = [each for issue in ISSUES.values() for each in issue.matchers]
    deaths = [each for each in matchers if each.outcome in ("crashed", "timeout")]
    bare = [each for each in matchers if each.message == "std::exception"]
    assert deaths and bare
    assert [each.id for each in deaths if not (each.stage or each.frame)] == []
    assert [each.id for each in bare if not each.frame] == []


@pytest.mark.parametrize(
    ("stage", "operator", "outcome"),
    [("run", "slice", "known"), ("run", "pool2d", "failed"), ("export", "", "crashed")],
)
def test_a_memory_error_excuses_only_its_own_failures(stage, operator, outcome):
    fault = Fault("crashed", "died", signal="SIGSEGV", stage=stage)
    if operator:
        log = f"W1 pir_interpreter.cc:2045] onednn_op.{operator} raises an exception dnnl::error"
        fault = Fault("failed", "std::exception", "", "RuntimeError", stage=stage)
        fault = fault.with_operator_from(log)
    assert outcome_with_onednn("getitem(img,~,~,-99~2)", fault) == outcome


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
    case = job.judge_in(matrix.by_id[AST], ON_3_3).judge(Attempt(TEST, faults=[off_by(error)]))
    assert case.outcome == outcome
    assert ("the known fault mine has changed" in case.message) == (outcome == "failed")


@pytest.mark.parametrize(
    ("case", "stage", "outcome"),
    [
        ("rfft2+as_real(odd,(6,8),norm=ortho)", "run", "known"),
        ("rfft2+as_real(odd,(6,8),norm=ortho)", "load", "failed"),
        ("getitem(img,~,~,-99~2)", "run", "failed"),
    ],
)
def test_an_overwritten_heap_excuses_paddles_errors_only_as_its_case_runs(case, stage, outcome):
    text = "PreconditionNotMetError: Tensor's dimension is out of bound."
    fault = Fault("failed", text, text, "RuntimeError", stage=stage)
    assert outcome_with_onednn(case, fault) == outcome
