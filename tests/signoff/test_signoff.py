import hashlib
import json
import shutil
from pathlib import Path

import pytest

from paddle_matrix.config.candidate import add_candidate, read_wheel
from paddle_matrix.config.matrix import load_matrix
from paddle_matrix.results.model import IssueNote, Status, Verdict, Wheel
from support import AST, SOT, edit, make_result, make_wheel, write_matrix

CPU = [AST, SOT, "legacy-cpu-ast-3.3.1"]
ONE, TWO = "suites/test_a.py::test_one", "suites/test_b.py::test_two"
GOOD = {ONE: "passed", TWO: "passed"}
WAIVER = '[[waiver]]\nowner = "release team"\nreason = "Agreed."\nexpires = {}\n{}\n'


@pytest.fixture
def signoff(cli):
    """Sign-off of a green CPU run."""
    for cell in CPU:
        make_result("results", cell, GOOD)
    return lambda *more: cli("signoff", "--policy", "cpu", "--format", "json", *more)


def refusals(ran):
    assert ran.status == int(bool(ran.json["refusals"]))
    assert all(refusal["fix"] for refusal in ran.json["refusals"])
    return {(refusal["kind"], refusal["cell"]) for refusal in ran.json["refusals"]}


def test_a_cpu_run_meets_the_cpu_policy_but_not_the_default(cli, signoff):
    assert signoff().json["verdict"] == "approved"
    absent = Verdict(Status.UNAVAILABLE, "no device")
    make_result("results", "pir-cuda-ast-3.3.1", {}, obstacle=absent, observed={}, wheel=None)
    ran = cli("signoff")
    assert ran.status == 1
    assert "unavailable: pir-cuda-ast-3.3.1" in ran.out
    assert "missing: pir-xpu-ast-3.3.1" in ran.out


@pytest.mark.parametrize(
    ("spoiled", "kind"),
    [
        ({"tests": GOOD | {TWO: "crashed"}}, "failed"),
        ({"tests": GOOD | {TWO: "flaky"}}, "flaky"),
        ({"tests": GOOD | {TWO: "skipped"}}, "skipped"),
        ({"filters": ["-k one"]}, "filtered"),
        ({"suites_digest": "older"}, "evidence"),
        ({"matrix_digest": "older"}, "evidence"),
        ({"obstacle": Verdict(Status.BROKEN, "wrong device")}, "broken"),
    ],
)
def test_what_it_refuses(signoff, spoiled, kind):
    make_result("results", SOT, **{"tests": GOOD} | spoiled)
    assert refusals(signoff()) == {(kind, SOT)}


def test_another_wheel_or_a_mix_of_wheels_is_refused(signoff):
    make_result("results", SOT, GOOD, wheel=Wheel("paddlepaddle", "3.3.0", "cd" * 32, "default"))
    assert refusals(signoff()) == {("evidence", SOT), ("evidence", "cpu 3.3.1")}


def test_a_lost_cell_is_refused(signoff):
    shutil.rmtree(f"results/{SOT}")
    assert refusals(signoff()) == {("missing", SOT)}


@pytest.mark.parametrize("naming", [["--results", "rc 1"], ["rc 1"], [f"rc 1/{AST}", "rc 1"]])
def test_a_missing_cells_command_puts_its_result_where_sign_off_looks(cli, naming):
    write_matrix("other.toml", add="[quick]\ncells = { ir = 'pir' }")
    make_result("rc 1", AST, GOOD)
    options = ["--matrix", "other.toml", "--policy", "cpu", "--quick", "--format", "json"]
    ran = cli("signoff", *naming, *options)
    (command,) = [each["command"] for each in ran.json["refusals"] if each["cell"] == SOT]
    assert command == f"paddle-matrix run {SOT} --matrix other.toml --results 'rc 1' --quick"


def test_a_refusal_says_once_how_a_test_ended(signoff):
    make_result("results", SOT, {ONE: "failed", TWO: "crashed"})
    problems = [each["problem"] for each in signoff().json["refusals"]]
    assert problems == ["why", "crashed: why"]


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [("junit.xml", 'time="0.0"', 'time="0.1"'), ("cell.json", "c0ffee", "decaf")],
)
def test_any_change_after_the_run_is_refused(signoff, file, old, new):
    edit(f"results/{SOT}/{file}", old, new)
    assert refusals(signoff()) == {("evidence", SOT)}


def test_regressions_and_vanished_tests_are_refused(cli, signoff):
    make_result("old", "pir-cpu-sot-3.2.2", GOOD | {"gone": "passed"})
    cli("grid", "old", "-o", "old.json")
    make_result("results", SOT, GOOD | {TWO: "known"})
    assert refusals(signoff("--baseline", "old.json")) == {("regression", SOT), ("vanished", SOT)}


def test_a_baseline_with_nothing_to_compare_is_refused(cli, signoff):
    make_result("old", "pir-xpu-ast-3.2.2")
    cli("grid", "old", "-o", "old.json")
    assert refusals(signoff("--baseline", "old.json")) == {("evidence", "baseline")}


def test_a_policy_can_require_a_suite_and_the_exchange(signoff):
    old = 'device = "cpu" }\nsuites = ["*"]'
    write_matrix(change={old: 'device = "cpu" }\nsuites = ["suites/test_c.py"]'})
    assert refusals(signoff()) == {("skipped", cell) for cell in CPU}
    write_matrix(change={old: f"{old}\nexchange = true"})
    assert refusals(signoff()) == {("missing", AST), ("missing", "legacy-cpu-ast-3.3.1")}
    make_result("results", AST, kind="exchange")
    assert "did not read the models of" in signoff().out


@pytest.mark.parametrize(
    ("expires", "scope", "state", "left"),
    [
        ("2999-01-01", f'cells = {{ graph = "sot" }}\ntests = ["{TWO}"]', "in force", set()),
        ("2999-01-01", 'cells = { graph = "ast" }', "unused", {"failed"}),
        ("2999-01-01", f'cells = {{}}\ntests = ["{ONE}"]', "unused", {"failed"}),
        ("2999-01-01", 'cells = {}\nrefusals = ["flaky"]', "unused", {"failed"}),
        ("2999-01-01", "cells = {}\ntests = []", "unused", {"failed"}),
        ("2999-01-01", "cells = {}\nrefusals = []", "unused", {"failed"}),
        ("2020-01-01", "cells = {}", "expired", {"failed", "expired waiver"}),
    ],
)
def test_a_waiver_holds_within_its_scope_until_it_expires(signoff, expires, scope, state, left):
    make_result("results", SOT, GOOD | {TWO: "failed"})
    write_matrix(add=WAIVER.format(expires, scope))
    ran = signoff()
    assert {kind for kind, _ in refusals(ran)} == left
    assert [waiver["state"] for waiver in ran.json["waivers"]] == [state]


def test_no_waiver_covers_a_changed_report_or_the_lack_of_all_evidence(signoff):
    write_matrix(add=WAIVER.format("2999-01-01", "cells = {}"))
    edit(f"results/{SOT}/junit.xml", "test_two", "test_too")
    assert refusals(signoff()) == {("evidence", SOT)}
    assert refusals(signoff("--release", "3.2.2")) == {("evidence", "cpu")}


def test_a_device_that_the_policy_names_needs_a_cell(cli):
    release = '[[release]]\nversion = "3.4.0"\npython = ["3.11"]\n'
    write_matrix(add=release)
    make_result("results")
    ran = cli("signoff")
    assert "missing: xpu: the policy names this device, but it has no cell: no xpu" in ran.words
    write_matrix(add=release + WAIVER.format("2999-01-01", 'cells = { device = "xpu" }'))
    assert "xpu: the policy" not in cli("signoff").words


@pytest.mark.parametrize(("outcome", "left"), [("passed", set()), ("failed", {"failed"})])
def test_a_slice_of_a_census_that_is_not_required_counts_only_if_red(signoff, outcome, left):
    make_result("results", AST, {"c.py::t": outcome}, kind="census", filters=["-k pool"])
    assert {kind for kind, _ in refusals(signoff())} - {"filtered", "evidence"} == left
    assert signoff().status == bool(left)


def test_the_record_has_one_verdict(signoff):
    make_result("results", "pir-cpu-ast-3.2.2", {ONE: "failed"})
    assert signoff("-o", "record").status == 0
    for name in ("signoff.md", "signoff.html"):
        page = Path("record", name).read_text()
        assert "APPROVED" in page and "NOT GREEN" not in page


def test_a_candidate_is_what_is_signed_off(signoff):
    file = make_wheel("dist", "paddlepaddle", "0.0.0")
    given = read_wheel(file)
    matrix = add_candidate(load_matrix(), given, "rc1", ["3.11"])
    wheel = Wheel("paddlepaddle", "0.0.0", given.sha256, file.name, candidate=True)
    cells = [cell.replace("3.3.1", "rc1") for cell in CPU]
    make_result("results", cells[0], GOOD, matrix=matrix, wheel=wheel)
    assert refusals(signoff()) == {("missing", cell) for cell in cells[1:]}
    for cell in cells[1:]:
        make_result("results", cell, GOOD, matrix=matrix, wheel=wheel)
    assert (
        signoff("--wheel", file).json.items() >= {"verdict": "approved", "release": "rc1"}.items()
    )
    make_wheel("dist", "paddlepaddle", "0.0.0", code="rebuilt = True")
    assert refusals(signoff("--wheel", file)) == {("evidence", cell) for cell in cells}


def test_the_record_holds_the_evidence_with_checksums(signoff):
    make_result(
        "results", SOT, GOOD, known_issues=[IssueNote("rnn-hangs", "It hangs.", "Use jit.")]
    )
    assert signoff("-o", "record").status == 0
    sums = dict(line.split()[::-1] for line in Path("record/SHA256SUMS").read_text().splitlines())
    assert sums.keys() == {"signoff.json", "signoff.md", "signoff.html", "grid.json"}
    for name, sha256 in sums.items():
        content = Path("record", name).read_bytes()
        assert hashlib.sha256(content).hexdigest() == sha256
        wanted = ["ab" * 32, "c0ffee", "rnn-hangs"] + ["2.4.6"] * name.startswith("signoff")
        assert all(text in content.decode() for text in wanted)
    assert json.loads(Path("record/signoff.json").read_text())["schema"] == 1
    assert signoff("--baseline", "record/grid.json").status == 0
