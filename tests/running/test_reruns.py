"""Running again: only what is red, or one test on the terminal."""

import subprocess
from pathlib import Path

import pytest

from support import AST, SOT, TOOL, edit, one_cell_project, tool_env, write

pytestmark = pytest.mark.paddle

TESTS = """
    import os, pathlib, pytest

    def note(name):
        file = pathlib.Path(os.environ["NOTES"], name)
        file.write_text(file.read_text() + "." if file.exists() else ".")
        return len(file.read_text())

    def test_steady(): note("steady")
    def test_once(): assert note("once") > 1
    def test_always():
        secret = 6 * 7
        assert note("always") == 0
    """


@pytest.fixture
def notes(cli, tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("notes")
    monkeypatch.setenv("NOTES", str(folder))
    one_cell_project()
    write("matrix.toml", 'pass_env = ["NOTES"]\n' + Path("matrix.toml").read_text())
    write("tests/test_it.py", TESTS)
    return lambda: {each.name: len(each.read_text()) for each in folder.iterdir()}


def test_only_the_red_tests_run_again_and_a_pass_is_flaky(cli, notes):
    assert "holds no results" in cli("run", "--failed").err
    cli("run", AST)
    assert cli("run", "--failed").status == 1
    assert notes() == {"steady": 1, "once": 2, "always": 2}
    merged = {"test_steady": "passed", "test_once": "flaky", "test_always": "failed"}
    assert cli("grid", "--format", "json").outcomes() == merged
    cli("run", AST, SOT, "--failed")  # one that has no result runs whole
    assert notes() == {"steady": 2, "once": 3, "always": 4}
    assert cli("grid", "--format", "json").outcomes() == merged
    assert "filtered" not in cli("signoff", "--policy", "one").out

    before = Path("results", AST, "junit.xml").read_bytes()
    edit("tests/test_it.py", "== 0", "> 0")
    ran = cli("run", "--failed")
    assert (ran.status, "tests/test_it.py" in ran.err) == (2, True)
    assert Path("results", AST, "junit.xml").read_bytes() == before


def test_a_file_that_did_not_import_runs_whole(cli, notes):
    write("tests/test_it.py", TESTS.partition("def test_once")[0] + 'assert note("import") > 1\n')
    cli("run", AST)
    assert cli("run", "--failed").status == 0
    outcomes = cli("grid", "--format", "json").outcomes()
    assert outcomes == {"tests/test_it.py": "flaky", "test_steady": "passed"}


def test_a_cell_that_broke_is_not_forgotten(cli, notes):
    write("tests/conftest.py", TESTS.partition("def test_steady")[0] + 'assert note("start") > 1\n')
    write("tests/test_it.py", "def test_steady(): pass")
    assert "BROKEN" in cli("run", AST).out
    assert cli("run", "--failed").status == 0
    outcomes = cli("grid", "--format", "json").outcomes()
    assert outcomes == {"(earlier attempt)": "flaky", "test_steady": "passed"}


def test_pytests_own_last_failed_is_refused(cli, notes):
    ran = cli("run", AST, "--", "--lf")
    assert (ran.status, "run --failed" in ran.err, notes()) == (2, True, {})


def test_the_debugger_has_the_terminal(cli, notes):
    assert "Name one of" in cli("run", "pir-cpu", "--", "--pdb").err
    ran = subprocess.run(
        [*TOOL, "run", AST, "--", "-k", "always", "--pdb"],
        input="p secret\nimport paddle; paddle.__version__\nc\n",
        env=tool_env(),
        capture_output=True,
        text=True,
    )
    assert (ran.returncode, "(Pdb) 42" in ran.stdout, "'3.3.1'" in ran.stdout) == (1, True, True)
    assert not Path("results").exists()
    assert cli("run", AST, "--foreground", "--", "-k", "steady").status == 0
