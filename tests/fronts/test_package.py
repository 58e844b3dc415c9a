"""The tool as installed from its wheel."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from paddle_matrix import __version__
from paddle_matrix.cli.parser import build_parser
from paddle_matrix.config.matrix import load_matrix
from support import AST, make_result, process, write

CHEAP = ["-k", "jit and (my_model or (test_round_trip and mlp))"]


def files_of(installed):
    return {path for path in installed.bin.parent.rglob("*") if "__pycache__" not in path.parts}


@pytest.fixture(scope="module")
def packaged(installed, tmp_path_factory):
    """A project from `init --full` after one nox session, and the package's files before it."""
    folder, before = tmp_path_factory.mktemp("project"), files_of(installed)
    assert process(["paddle-matrix", "init", "--full"], folder, installed.env).status == 0
    ran = process(["nox", "-s", AST, "--", "--results", "packaged", *CHEAP], folder, installed.env)
    assert ran.status == 0, ran
    return folder, before


@pytest.mark.paddle
def test_the_package_runs_the_clones_tests_and_writes_nothing_into_itself(installed, packaged, cli):
    folder, before = packaged
    of_clone = make_result("clone", matrix=load_matrix(folder / "matrix.toml"))
    record, cloned = (
        json.loads((each / "cell.json").read_text())
        for each in (folder / "packaged" / AST, of_clone)
    )
    for key in ("suites_digest", "matrix_digest"):
        assert record[key] == cloned[key]
    grid = cli("grid", folder / "packaged", "--format", "json")
    assert grid.test("test_round_trip[mlp-jit]")["id"].startswith("suites/test_round_trip.py::")
    assert (grid.statuses, set(grid.outcomes().values())) == ({AST: "passed"}, {"passed"})
    assert files_of(installed) == before
    assert not list(installed.bin.parent.glob("lib/*/site-packages/paddle"))


@pytest.mark.paddle
def test_init_makes_a_project_that_nox_runs(installed, packaged, cli):
    folder, _ = packaged
    assert f'"paddle-matrix @ {installed.wheel.as_uri()}"' in (folder / "noxfile.py").read_text()
    tests = cli("grid", folder / "packaged", "--format", "json").json["tests"]
    assert {test["id"].partition("::")[0] for test in tests} == {
        "paddle_suites/test_my_model.py",
        "suites/test_round_trip.py",
    }


def test_init_overwrites_nothing(cli):
    mine = write("project/noxfile.py", "mine")
    assert "kept project/noxfile.py" in cli("init", "project").err
    assert mine.read_text() == "mine"
    assert cli("list", "--matrix", "project/matrix.toml").status == 0


def test_init_says_which_of_pytests_options_it_leaves_out(cli):
    write("pytest.ini", "[pytest]\naddopts = -m 'not slow' --cov-fail-under=90")
    assert "without these of your `addopts`: --cov-fail-under=90." in cli("init").err


def test_a_source_stays_text_in_what_init_writes(cli):
    cli("init", "--ci", "github", "--source", 'git+https://example.org/${{ x }}"\n.git')
    assert (
        '"git+https://example.org/%24%7B%7B%20x%20%7D%7D%22%0A.git"'
        in Path(".github/workflows/paddle-matrix.yml").read_text()
    )


def test_version_help_and_completion(cli):
    assert cli("--version").out == f"paddle-matrix {__version__}\n"
    listed = set(re.findall(r"(?m)^    ([\w-]+)", cli("--help").out))
    assert listed == build_parser().summaries.keys()
    for command in listed:
        assert f"examples:\n  paddle-matrix {command}" in cli(command, "--help").out
    script = cli("completion", "bash").out
    assert "--baseline" in script
    subprocess.run(["bash", "-n"], input=script, text=True, check=True)
