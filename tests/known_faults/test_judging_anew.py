"""`grid` and `signoff` judge stored results by today's known issues."""

import json
from pathlib import Path

import pytest
from msgspec.structs import replace

from known_faults.stored import ERROR, off_by, store
from paddle_matrix.results.attempts import after_both
from paddle_matrix.results.discovery import read_own_result
from paddle_matrix.results.fault import Fault
from paddle_matrix.results.model import Outcome
from support import AST, edit, git, known_issues, make_result, one_cell_project, write

BAD, GOOD = "tests/test_a.py::test_bad", "tests/test_a.py::test_good"
RAISES = 'outcome = "failed"\nexception = "ValueError"\nmessage = "no kernel"'
MINE = Path("known.toml")


def listing(how=RAISES, test="test_bad"):
    return known_issues(".", "tests/test_a.py", {test: how})


def name_in_matrix():
    edit("matrix.toml", "schema = 1\n", 'schema = 1\nknown_issues = ["known.toml"]\n')


@pytest.fixture
def outcome(cli):
    write("tests/test_a.py", "")
    one_cell_project()
    return lambda *more: cli("grid", "--format", "json", *more).outcomes()["test_bad"]


def test_a_new_entry_counts_at_once_and_the_files_stay(cli, outcome):
    folder = store({BAD: [ERROR], GOOD: []})
    written = [each.read_bytes() for each in sorted(folder.iterdir())]
    assert (outcome(), outcome("--known-issues", listing())) == ("failed", "known")
    name_in_matrix()
    grid = cli("grid")
    assert grid.status == 0
    assert "judged by today's known issues: 1 changed from failed to known" in grid.words
    [cell] = cli("grid", "--format", "json").json["cells"]
    assert cell["judged_anew"]["suites"]["stored"] == {BAD: "failed"}
    assert cli("signoff", "--policy", "one").status == 0
    assert written == [each.read_bytes() for each in sorted(folder.iterdir())]


def test_an_entry_that_is_narrowed_or_dropped_stops_excusing(cli, outcome):
    listing()
    name_in_matrix()
    store({BAD: [ERROR], GOOD: []})
    assert outcome() == "known"
    edit(MINE, "no kernel", "another")
    assert outcome() == "failed"
    listing()
    edit("matrix.toml", 'known_issues = ["known.toml"]', "")
    assert (outcome(), cli("signoff", "--policy", "one").status) == ("failed", 1)


def test_a_pass_that_is_now_listed_is_fixed(outcome):
    store({BAD: [], GOOD: []})
    assert outcome("--known-issues", listing()) == "fixed"


def test_it_goes_by_every_frame_and_the_whole_message(outcome):
    frames = tuple(f"frame_{number}" for number in range(30))
    crash = Fault("crashed", "died on SIGSEGV", signal="SIGSEGV", frames=frames)
    store({BAD: [replace(ERROR, text="x" * 3000 + "no kernel"), crash], GOOD: []})
    both = f'{RAISES}\nalso = [{{ outcome = "crashed", signal = "SIGSEGV", frame = "frame_29" }}]'
    assert outcome("--known-issues", listing()) == "crashed"
    assert outcome("--known-issues", listing(both)) == "known"


def test_a_bound_is_held_to_the_stored_error(outcome):
    store({BAD: [off_by(0.3)], GOOD: []})
    wrong = 'outcome = "failed"\nmismatch = "values"\nlargest_error = '
    assert outcome("--known-issues", listing(wrong + "0.35")) == "known"
    assert outcome("--known-issues", listing(wrong + "0.2")) == "failed"


def test_an_entry_for_the_second_attempts_failure_does_not_excuse_the_first(outcome):
    first, second = (read_own_result(store({BAD: [f], GOOD: []})) for f in (off_by(1.0), ERROR))
    cases = second.cases | {BAD: after_both(first.cases[BAD], second.cases[BAD])}
    kept = {"observed": second.record.observed, "issues_used": second.record.issues_used}
    make_result("results", AST, cases, **kept)
    assert outcome("--known-issues", listing()) == "failed"


def test_a_result_keeps_its_own_files_and_flags(cli, outcome):
    store({BAD: [ERROR], GOOD: []}, files=[listing()])
    assert (outcome(), outcome("--no-known-issues")) == ("known", "failed")
    edit(MINE, "no kernel", "another")
    assert outcome() == "failed"
    store({BAD: [ERROR], GOOD: []}, ignored=True)
    assert outcome("--known-issues", listing()) == "failed"


def test_without_its_file_a_result_keeps_its_outcomes_and_is_not_signed_off(cli, outcome):
    store({BAD: [ERROR], GOOD: []}, files=[listing()])
    MINE.rename("moved.toml")
    assert (
        "keeps its stored outcomes: it ran with the known issues of known.toml" in cli("grid").words
    )
    assert (outcome(), cli("signoff", "--policy", "one").status) == ("known", 1)
    assert cli("signoff", "--policy", "one", "--known-issues", "moved.toml").status == 0


def test_an_expired_entry_of_the_results_own_file_is_refused(cli, outcome):
    edit("matrix.toml", "[policy.one]", '[policy.one]\nrefuse_issues = ["expired"]')
    store({BAD: [ERROR], GOOD: []}, files=[listing(f"{RAISES}\nexpires = 2020-01-01")])
    assert "expired on 2020-01-01" in cli("signoff", "--policy", "one").words


def test_another_versions_result_keeps_its_outcomes(outcome):
    result = read_own_result(store({BAD: [ERROR], GOOD: []}))
    for used in (None, replace(result.record.issues_used, suites="another")):
        make_result("results", AST, result.cases, observed=result.record.observed, issues_used=used)
        assert outcome("--known-issues", listing()) == "failed"


def test_a_hang_that_was_cut_short_needs_a_run_once_its_entry_is_gone(cli, outcome):
    hang = Fault("timeout", "no result", stage="run", waited=4.0, cut_short=True)
    store(
        {BAD: [hang], GOOD: []}, files=[listing('outcome = "timeout"\nstage = "run"\ntimeout = 4')]
    )
    assert outcome() == "known"
    edit(MINE, "timeout = 4", "timeout = 30")
    [refusal] = cli("signoff", "--policy", "one", "--format", "json").json["refusals"]
    assert outcome() == Outcome.MISSING
    assert refusal["command"] == f"paddle-matrix run {AST} --resume"


@pytest.mark.paddle
def test_a_file_that_is_added_to_git_leaves_the_result_valid(cli):
    write("tests/test_a.py", "def test_bad(): raise ValueError('no kernel')\ndef test_good(): pass")
    one_cell_project()
    git("init")
    git("add", ".")
    assert cli("run", AST).status == 1
    listing()
    name_in_matrix()
    git("add", "known.toml")
    assert cli("signoff", "--policy", "one").status == 0
    resumed = cli("run", AST, "--resume")
    assert (resumed.status, "kept from an earlier run" in resumed.err) == (0, True)
    write("tests/test_a.py", "")
    assert cli("signoff", "--policy", "one").status == 1


SOFTPLUS = """
    schema = 1
    [[issue]]
    id = "onednn-softplus-ignores-threshold"
    cases = ["softplus(x,2,1)"]
    loaders = ["predictor-onednn"]
    outcome = "failed"
    mismatch = "values"
    summary = "a"
    workaround = "b"
    example = "F.softplus(x, 2, 1)"
    """


@pytest.mark.paddle
def test_only_a_workaround_that_is_new_or_changed_is_run(cli):
    """The matrix leaves a few tests, so that the census is a whole one."""
    others = '"*census_saving.py", "*test_case[*+*", "*test_case[*e*", "*test_case[*a*", "*,*,*,*"'
    cures = json.dumps([f"*test_workaround[{each}*" for each in "abcdefghijklmnpqrstuvwxyz"])
    one_cell_project()
    unwanted = f'[{others}, "*test_workaround[o*e*d*e*", "*test_workaround[o*a*", {cures[1:]}'
    edit("matrix.toml", "schema = 1\n", f"schema = 1\ndeselect = {unwanted}\n")
    write("tests/test_a.py", "")
    write(MINE, SOFTPLUS.replace("onednn-softplus-ignores-threshold", "0"))
    name_in_matrix()
    assert cli("census", AST).status == 0

    def grid():
        return cli("grid", "--format", "json")

    first, cure = grid(), "test_workaround[0-softplus(x,2,1)-predictor-onednn]"
    for call, outcome in (
        ("config.disable_mkldnn()", "passed"),
        ("config.disable_gpu()", "failed"),
    ):
        write(
            MINE,
            SOFTPLUS.replace("onednn-softplus-ignores-threshold", "0")
            + f"cure.config = ['{call}']",
        )
        assert (grid().status, grid().outcomes()[cure]) == (1, "missing")
        assert f"`paddle-matrix census {AST} --resume` runs only those" in cli("grid").words
        cli("census", AST, "--resume")
        now = grid()
        assert now.outcomes() == first.outcomes() | {cure: outcome}
        assert [each for each in now.json["tests"] if cure not in each["id"]] == first.json["tests"]
        assert now.json["cells"][0]["coverage"] == first.json["cells"][0]["coverage"]
