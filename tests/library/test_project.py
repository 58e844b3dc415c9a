"""What `init` writes for a library, and what is planned, shown and signed off for it."""

import errno
import json
import os
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from paddle_matrix.config.matrix import load_matrix
from paddle_matrix.project.source_map import SourceMap
from paddle_matrix.reports import as_junit
from paddle_matrix.results.model import IssueNote, Outcome, TestResult
from support import AST, OLD, SOT, commands_in, edit, git, make_result, write

OWN = '[exchange]\nsuites = ["paddle_suites"]\n'


@pytest.fixture
def matrix(cli):
    cli("init")
    edit("matrix.toml", '"3.2.2"', '"2.6.2"')

    def add(text=""):
        write("matrix.toml", Path("matrix.toml").read_text() + text)
        return load_matrix()

    return add


def test_each_release_is_in_its_own_ir_mode(cli, matrix):
    assert cli("list").out.split() == [OLD, "legacy-cpu-sot-2.6.2", AST, SOT]
    assert matrix().by_id[OLD].variables == {"FLAGS_enable_pir_api": "0"}


def test_pir_before_3_is_unsupported_in_any_matrix(cli, matrix):
    edit("matrix.toml", 'ir = "default"', 'ir.pir.env.FLAGS_enable_pir_api = "1"')
    assert "pir-cpu-ast-2.6.2  unsupported: PIR is unfinished" in cli("list").out
    edit("matrix.toml", 'ir.pir.env.FLAGS_enable_pir_api = "1"', 'ir = "defualt"')
    assert "ir: 'defualt' is not allowed. Did you mean 'default'?" in cli("list").err


@pytest.mark.parametrize(
    ("added", "flags", "steps"),
    [
        ("", [], "run run"),
        (OWN, [], "run run exchange"),
        (f"{OWN}upload = true", [], "run run write write read read"),
        ("[policy.more]\ncells = {}\ncensus = true", [], "run run census census"),
        ("[policy.more]\ncells = {}\ncensus = true", ["--no-census"], "run run"),
        (f"{OWN}[quick]\ncells.paddle = 'newest'", ["--quick"], "run exchange"),
        (f"{OWN}[quick]\nexchange = false", ["--quick"], "run run"),
        (OWN, ["--quick"], "run run exchange"),
    ],
)
def test_only_what_the_matrix_asks_for_is_planned(cli, matrix, added, flags, steps):
    matrix(added)
    jobs = [name for name, job in cli("plan", "--ci", "gitlab", *flags).json.items() if " " in name]
    assert [name.split()[0] for name in jobs] == steps.split()


def test_paddles_own_matrix_keeps_every_step(cli):
    jobs = cli("plan", "--ci", "gitlab", "--quick", AST).json
    assert [name.split()[0] for name in jobs if " " in name] == ["run", "write", "read", "census"]


def test_sign_off_needs_no_flag_and_wants_every_cell_and_the_exchange(cli, matrix):
    loaded = matrix(OWN)
    make_result("results", AST, matrix=loaded)
    refusals = cli("signoff", "--format", "json").json["refusals"]
    assert {each["cell"] for each in refusals} == set(loaded.by_id)
    assert "paddle-matrix exchange" in next(each["fix"] for each in refusals if each["cell"] == AST)


def test_a_quick_sign_off_takes_whole_results_too(cli, matrix):
    loaded = matrix("[quick]\ncells.paddle = 'newest'\npytest_args = ['-x']")
    make_result("results", AST, matrix=loaded)
    make_result("results", SOT, matrix=loaded.quick_plan())
    said = "APPROVED: Paddle 3.3.1 under policy release, for the quick plan only (2 required"
    assert said in cli("signoff", "--quick").words
    assert cli("signoff").status == 1


def test_the_librarys_known_issues_come_first(cli, matrix):
    loaded = matrix()
    notes = [IssueNote("a-fault", "Theirs.", ""), IssueNote("our-fault", "Ours.", "", own=True)]
    tests = {f"t.py::test_{note.id}": TestResult(Outcome.KNOWN, issue=note.id) for note in notes}
    fields = {"known_issues": notes, "library": {"mylib": "1.0"}, "issues_used": None}
    for cell in loaded.by_id:
        make_result("results", cell, tests | {"t.py::test_a": "passed"}, matrix=loaded, **fields)
    record = cli("signoff", "--format", "markdown").out
    assert record.startswith("# APPROVED: mylib 1.0 on Paddle 2.6.2, 3.3.1")
    order = ["Known issues of mylib", "our-fault", "Known issues of Paddle", "a-fault"]
    assert sorted(order, key=record.index) == order
    summary = cli("grid", "--format", "markdown").out
    assert "| Cell | passed | known |\n|---|---|---|\n" in summary
    assert f"| {OLD} | 1 | 2 |" in summary
    order = ["1 known issue of this project", "Ours.", "1 known issue of Paddle", "Theirs."]
    assert sorted(order, key=summary.index) == order


def test_init_takes_the_projects_branch_and_adds_to_its_gitignore(cli):
    git("init", "-b", "dev+next")
    Path(".gitignore").write_bytes(b"*.log\r\nbuild")
    for _ in range(2):
        cli("init", "--ci", "github")
    workflow = yaml.safe_load(Path(".github/workflows/paddle-matrix.yml").read_text())
    assert workflow[True]["push"]["branches"] == [r"dev\+next"]
    assert Path(".gitignore").read_bytes() == b"*.log\r\nbuild\r\n/results/\r\n"


def test_init_hides_no_results_folder_of_the_users(cli):
    write("results/paper.tex", "mine")
    assert "did not git-ignore results" in cli("init").err
    assert not Path(".gitignore").exists()


def test_init_gives_the_lines_for_an_existing_noxfile(cli):
    write("noxfile.py", "import nox\n")
    said = cli("init").err
    assert "Next: paddle-matrix run\n" in said
    assert said.endswith('    register_sessions("matrix.toml")\n')


def test_a_full_disk_leaves_no_half_matrix(cli, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    assert "matrix.toml: No space left" in cli("init").err
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize("kind", ["exchange", "census"])
def test_a_missing_result_has_its_own_command(cli, kind):
    make_result("results")
    [command] = commands_in(cli("grid", f"--plan-{kind}", AST).out)
    assert command[:2] == [kind, AST]


def test_an_empty_shard_merges_and_is_not_green_alone(cli):
    assert cli("run", AST, "--shard", "2/2", "--results", "shard-2").status == 0
    make_result("shard-1")
    assert cli("grid", "shard-1", "shard-2", "--format", "json").statuses == {AST: "passed"}
    assert cli("grid", "shard-2").status == 1


@pytest.mark.parametrize(
    ("outcome", "words", "colour"), [("passed", "1 passed", "#2e"), ("failed", "1 failed", "#c6")]
)
def test_the_badge_has_the_verdict(cli, outcome, words, colour):
    make_result("results", tests={"t.py::test_a": outcome})
    cli("grid", "-o", "b.svg")
    badge = ElementTree.parse("b.svg").getroot()
    assert badge.get("aria-label") == f"Paddle 3.3.1: {words}"
    assert badge.findall("{*}rect")[1].get("fill").startswith(colour)


def test_a_large_junit_file_keeps_its_failures_within_the_limit(cli, monkeypatch):
    monkeypatch.setattr(as_junit, "MAX_BYTES", 5000)
    tests = {f"t.py::test_{number}": "passed" for number in range(500)}
    make_result("results", tests=tests | {"t.py::test_red": "failed"})
    root = ElementTree.fromstring(cli("grid", "--format", "junit").out)
    cases = {case.get("name"): case.find("failure") is None for case in root.iter("testcase")}
    assert cases == {f"t.py::test_red [{AST}]": False, f"t.py::(all that are passed) [{AST}]": True}


def test_changed_packages_are_counted_from_the_last_green_run(cli):
    said = f"Packages changed since the last green run of {AST}: numpy 1 -> 3."
    for night, outcome in enumerate(["passed", "failed", "failed"], 1):
        for results in ("results", f"night-{night}"):
            make_result(results, tests={"t.py::a": outcome}, packages={"numpy": str(night)})
        before = ["--baseline", f"{night - 1}.json"] * (night > 1)
        cli("grid", f"night-{night}", *before, "-o", f"{night}.json")
    assert said in cli("grid", "night-3", "--baseline", "2.json").out
    assert said in cli("grid").out  # from the results that it replaced
    [cell] = json.loads(Path("3.json").read_text())["cells"]
    assert cell["package_changes"] == [{"name": "numpy", "before": "1", "after": "3"}]


@pytest.mark.parametrize(("versions", "state"), [("1212", "failing"), ("1111", "flaky")])
def test_failing_only_with_a_new_version_is_no_flake(cli, versions, state):
    for run, version in enumerate(versions):
        outcome = "failed" if run % 2 else "passed"
        make_result(f"run-{run}", tests={"t.py::a": outcome}, packages={"numpy": version})
    [test] = cli("history", *Path().glob("run-*"), "--format", "json").json["tests"]
    assert test["state"] == state


@pytest.mark.parametrize(
    ("trace", "location"),
    [
        (
            "t.py:3: in a\n    f()\nsite/lib/io.py:7: in f\nsite/paddle/x.py:9: in g",
            "src/lib/io.py:7",
        ),
        ("t.py:3: in a\n    f()\nsite/lib/edited.py:7: in f", "t.py:3"),
        (
            '(most recent call first):\n  File "t.py", line 5 in f\n  File "t.py", line 2 in a',
            "t.py:5",
        ),
        ('Traceback:\n  File "t.py", line 2, in a\n  File "t.py", line 5, in f', "t.py:5"),
        ("site/paddle/x.py:9: in g", ""),
    ],
)
def test_a_failure_is_on_its_innermost_line_in_the_project(tmp_path, trace, location):
    own = {"t.py": "a", "src/lib/io.py": "b", "src/lib/edited.py": "c"}
    for name, text in (own | {"site/lib/io.py": "b", "site/lib/edited.py": "other"}).items():
        write(tmp_path / name, text)
    assert SourceMap(tmp_path, own, [tmp_path / "site"]).location(trace, tmp_path) == location
