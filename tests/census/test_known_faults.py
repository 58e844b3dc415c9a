"""Known issues that name cases, and the drafts of them."""

import re
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from paddle_matrix.config.cells import facts_of
from paddle_matrix.config.known_issues import load_known_issues
from paddle_matrix.config.matrix import load_matrix
from paddle_matrix.faults.drafting import message_pattern
from paddle_matrix.faults.judging import Attempt
from paddle_matrix.results.fault import Fault
from paddle_matrix.results.model import Failure, Outcome, Subject, TestResult
from paddle_matrix.running.job import Job
from support import AST, ROOT, SOT, edit, make_result, write

OLD = "legacy-cpu-ast-2.6.2"
WORDS = 'summary = "Wrong."\nworkaround = "None."\n'
ERROR = 'outcome = "failed"\nstage = "run"\nexception = "ValueError"\nmessage = "no kernel"\n'
RAISED = Fault("failed", "no kernel", "", "ValueError", stage="run")
WRONG = Fault("failed", "off by 1", "", "AssertionError", stage="compare", mismatch="values")
DIED = Fault("crashed", "died", "", signal="SIGSEGV", stage="run")


def issues(keys, also=""):
    return write("own.toml", f'schema = 1\n[[issue]]\nid = "it"\n{WORDS}{keys}\n{also}')


@pytest.fixture
def outcome(cli):
    def judged(file, *faults, case="abs(x)", loader="jit", writer="", **processor):
        matrix = load_matrix(ROOT / "matrix.toml")
        entries = load_known_issues([file], matrix.file)
        writers = {OLD: facts_of(matrix.by_id[OLD].axes, "2.6.2")}
        job = Job(matrix, [], 60, known_issues=entries, writers=writers)
        observed = {"paddle": "3.3.1", "python": "3.11.7", "numpy": "2.4.6", "isa": ["avx2"]}
        attempt = Attempt("a.py::test[x]", Subject(case, loader, writer=writer), list(faults))
        return job.judge_in(matrix.by_id[AST], observed | processor).judge(attempt).outcome

    return judged


def test_an_error_that_turns_into_wrong_numbers_is_red(outcome):
    file = issues(f'cases = ["abs(x)"]\n{ERROR}')
    assert [outcome(file, RAISED), outcome(file, WRONG), outcome(file)] == [
        "known",
        "failed",
        "fixed",
    ]
    assert outcome(file, RAISED, case="abs(x)-float64") == "failed"


def test_wrong_numbers_that_turn_into_a_wrong_shape_are_red(outcome):
    file = issues('cases = ["abs(x)"]\noutcome = "failed"\nmismatch = "values"')
    shape = Fault("failed", "", "", "AssertionError", stage="compare", mismatch="shape")
    assert [outcome(file, WRONG), outcome(file, shape)] == ["known", "failed"]


def test_also_adds_a_place_or_a_way(outcome):
    also = '[[issue.also]]\ncases = ["exp(x)"]\nloaders = ["executor"]\n'
    also += '[[issue.also]]\noutcome = "crashed"\nsignal = "SIGSEGV"'
    file = issues(f'cases = ["abs(x)"]\n{ERROR}', also)
    assert outcome(file, RAISED, case="exp(x)", loader="executor") == outcome(file, DIED) == "known"
    assert outcome(file, RAISED, case="exp(x)") == "failed"
    assert outcome(file, DIED, case="exp(x)", loader="executor") == "crashed"


def test_the_writer_of_a_cells_own_export_is_that_cell(outcome):
    file = issues(f'cases = ["abs(x)"]\nwriter = {{ ir = "pir" }}\n{ERROR}')
    assert [outcome(file, RAISED), outcome(file, RAISED, writer=OLD)] == ["known", "failed"]


def test_a_fault_of_export_is_not_fixed_by_reading_another_writer(outcome):
    file = issues(f'cases = ["abs(x)"]\n{ERROR.replace("run", "export")}')
    assert outcome(file, writer=OLD) == "passed"


def test_an_intermittent_fault_may_pass_but_not_fail_otherwise(outcome):
    file = issues(f'cases = ["abs(x)"]\nintermittent = true\n{ERROR}')
    assert [outcome(file), outcome(file, RAISED), outcome(file, DIED)] == [
        "passed",
        "known",
        "crashed",
    ]


def test_a_fault_of_some_processors(outcome):
    file = issues(f'cases = ["abs(x)"]\ncells = {{ isa = "no-avx512_core" }}\n{ERROR}')
    assert outcome(file, RAISED) == "known"
    assert outcome(file, RAISED, isa=("avx2", "avx512_core")) == "failed"


def test_a_limit_on_onednn_does_not_hide_what_the_processor_has(outcome):
    file = issues(f'cases = ["abs(x)"]\ncells = {{ isa = "no-avx512f" }}\n{ERROR}')
    assert outcome(file, RAISED, isa=("avx2",)) == "known"
    assert outcome(file, RAISED, isa=("avx2",), avx512f=True) == "failed"


@pytest.mark.parametrize(
    ("keys", "also", "where"),
    [
        (ERROR, "", "issue[1].tests"),
        ('cases = ["a"]', "", "issue[1].outcome"),
        (f'cases = ["a"]\ncells = {{ isa = "avx9" }}\n{ERROR}', "", "issue[1].cells.isa"),
        (f'cases = ["a"]\n{ERROR}', '[[issue.also]]\nloaders = ["jit"]', "issue[1].also[1].tests"),
        (
            f'cases = ["a"]\n{ERROR}',
            '[[issue.also]]\ncases = ["b"]\nstage = "load"',
            "also[1].outcome",
        ),
        (f'cases = ["a"]\n{ERROR}', '[[issue.also]]\noutcome = "crashed"', "also[1].signal"),
        ('cases = ["a"]\noutcome = "crashed"\nsignal = "X"\nmismatch = "nan"', "", "[1].mismatch"),
    ],
)
def test_a_mistake_names_its_key(cli, keys, also, where):
    ran = cli("known-issues", "--known-issues", issues(keys, also))
    assert (ran.status, "own.toml: " in ran.err, where in ran.err) == (2, True, True), ran


def wrong(calls):
    failure = Failure("compare", "AssertionError", "values")
    return TestResult(
        Outcome.FAILED, "off", subject=Subject(calls, "jit", calls=calls), failure=failure
    )


def test_drafts_part_wrong_numbers_by_operator_and_name_only_the_cells_that_fail(cli):
    right = {
        f"c.py::t[{n}]": TestResult(Outcome.PASSED, subject=Subject(n, "jit", calls=n))
        for n in "rs"
    }
    pool = {"c.py::t[pool]": wrong("pool"), "c.py::t[pool+r]": wrong("pool+r")}
    make_result("r", AST, right | pool | {"c.py::t[div+s]": wrong("div+s"), "c.py::u": "missing"})
    make_result("r", "pir-cpu-ast-3.2.2", right | {"c.py::t[pool]": wrong("pool")})
    make_result("r", SOT, right)
    ran = cli("known-issues", "--propose", "r")
    pooling, division = tomllib.loads(ran.out)["issue"]
    assert (pooling["id"], division["tests"]) == ("pool-values", ["c.py::t[div+s]"])
    places = {each["tests"][0]: each["cells"] for each in (pooling, *pooling["also"])}
    axes = {"ir": "pir", "device": "cpu", "graph": "ast"}
    assert places == {
        "c.py::t[pool]": axes | {"paddle": ["3.2.2", "3.3.1"]},
        "c.py::t[pool+r]": axes | {"paddle": ["3.3.1"]},
    }
    assert f"c.py::u in {AST}" in ran.err


@given(st.text(st.sampled_from("ab1. \n\t[](){}/\\'\"$^*é\x1b-"), max_size=400))
def test_a_drafts_message_matches_the_failure_that_it_came_from(text):
    message = Fault("failed", text, "", "ValueError").message
    assert re.search(message_pattern(message, "ValueError"), text)


def test_a_draft_about_a_writer_loads_and_covers_that_writers_test(cli, outcome):
    subject = Subject("abs(x)", "jit", writer=OLD)
    make_result("r", AST, {"a.py::test[x]": replace(wrong("abs"), subject=subject)})
    drafts = write("drafts.toml", cli("known-issues", "--propose", "r").out)
    edit(drafts, '= ""', '= "Words."')
    assert outcome(drafts, WRONG, writer=OLD) == "known"
