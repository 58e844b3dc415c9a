"""Other people's projects, as they are."""

import shutil
import sys
import tomllib
from pathlib import Path

import pytest

from paddle_matrix.config.matrix import load_matrix
from paddle_matrix.envs.store import EnvironmentStore
from support import AST, make_result, one_cell_project, process, tool, write

PYPROJECT = """
    [build-system]
    requires = ["setuptools"]
    build-backend = "setuptools.build_meta"

    [project]
    name = "doubler"
    version = "1.0"
    dependencies = ["paddlepaddle"]

    [tool.pytest.ini_options]
    addopts = "-m 'not slow' --cov=doubler -n auto"
    markers = ["slow"]
    """
TESTS = """
    import doubler, paddle, pytest

    def test_doubles(): assert doubler.double(paddle.ones([])).item() == 2

    @pytest.mark.slow
    def test_slow(): assert False
    """
HELPERS = """
    def test_ast_only(fn):
        fn.mode = "ast"
        return fn

    def test_shared(tmp_path):
        assert tmp_path.is_dir()
    """
DECORATED = """
    import unittest
    from dy2st_utils import test_ast_only, test_shared

    class TestIt(unittest.TestCase):
        @test_ast_only
        def test_mode(self): self.assertEqual(self.test_mode.mode, "ast")

    def test_old(): raise KeyError(1)
    def test_mended(): pass
    """
ISSUE = """
    [[issue]]
    id = "{0}"
    tests = ["tests/test_it.py::test_{0}"]
    outcome = "failed"
    exception = "KeyError"
    message = "1"
    summary = "It raises."
    workaround = "None."
    owner = "runtime team"
    expires = 2020-01-01
    """


def matrix_of(folder="."):
    return tomllib.loads(Path(folder, "matrix.toml").read_text())


@pytest.mark.paddle
def test_init_and_one_nox_command_give_a_packages_grid(installed, tmp_path):
    write(tmp_path / "pyproject.toml", PYPROJECT)
    write(tmp_path / "src/doubler/__init__.py", "def double(x): return x * 2")
    write(tmp_path / "tests/unit/test_doubler.py", TESTS)
    said = process(["paddle-matrix", "init"], tmp_path, installed.env).err
    ran = process(said.rpartition("Next: ")[2].split(), tmp_path, installed.env)
    assert ran.status == 0, ran
    grid = tool(tmp_path, "grid", "--format", "json")
    assert grid.statuses == {"pir-cpu-ast-3.2.2": "passed", AST: "passed"}
    assert grid.outcomes()["test_doubles"] == "passed" and "test_slow" not in grid.outcomes()
    assert (
        process(["paddle-matrix", "signoff", "--policy", "cpu"], tmp_path, installed.env).status
        == 0
    )


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, ([], [], [])),
        (
            {"setup.py": "", "pkg/tests/test_a.py": "", "test_b.py": "", ".venv/test_c.py": ""},
            (["test_b.py", "pkg/tests"], ["."], []),
        ),
        (
            {
                "requirements.txt": "",
                'check "1"/test_a.py': "",
                "tests/test_a.py": "",
                "setup.cfg": "[tool:pytest]\ntestpaths = check*\naddopts = -x -kfast --ignore a\n",
            },
            (['check "1"'], ["-r requirements.txt"], ["-kfast", "--ignore", "a"]),
        ),
        (
            {"pyproject.toml": '[project]\nname = "a"\noptional-dependencies = { test = [] }'},
            ([], [".[test]"], []),
        ),
    ],
)
def test_init_finds_the_package_and_its_tests(cli, files, expected):
    for name, text in files.items():
        write(name, text)
    assert cli("init").status == 0
    matrix = matrix_of()
    own = [each for each in matrix["packages"] if each[0] in ".-"]
    assert (matrix["suites"][:-1], own, matrix["pytest_args"]) == expected
    cells = cli("list", "--json").json
    assert {each["device"] for each in cells} == {"cpu"} and len(cells) <= 4


@pytest.mark.paddle
def test_plain_pytest_runs_the_example_on_the_installed_paddle(cli, installed):
    cli("init")
    install = [sys.executable, "-m", "uv", "pip", "install", "--no-deps", "--target", "site"]
    assert process([*install, installed.wheel], ".").status == 0
    with EnvironmentStore().use_any(load_matrix(None).by_id[AST].wheels, print) as environment:
        pytest_ = [environment.python, "-m", "pytest", "paddle_suites"]
        ran = process(pytest_, ".", {"PYTHONPATH": "site"})
    assert (ran.status, "4 passed" in ran.out) == (0, True), ran


@pytest.fixture(scope="module")
def ran_once(tmp_path_factory):
    """A project with imported decorators and two known issues, after its run."""
    folder = tmp_path_factory.mktemp("project")
    one_cell_project(folder)
    write(folder / "tests/dy2st_utils.py", HELPERS)
    write(folder / "tests/test_it.py", DECORATED)
    write(folder / "issues.toml", "schema = 1" + ISSUE.format("old") + ISSUE.format("mended"))
    matrix = folder / "matrix.toml"
    write(matrix, 'known_issues = ["issues.toml"]\n' + matrix.read_text())
    tool(folder, "run", AST)
    return folder


@pytest.fixture
def project(ran_once, cli):
    shutil.copytree(ran_once, ".", dirs_exist_ok=True)


@pytest.mark.paddle
def test_imported_decorators_are_no_tests(cli, project):
    assert cli("grid", "--format", "json").outcomes() == {
        "test_shared": "passed",
        "test_mode": "passed",
        "test_old": "known",
        "test_mended": "fixed",
    }
    assert cli("signoff", "--policy", "one").status == 0


def test_compare_pairs_each_releases_default_mode(cli):
    old = {"a.py::broke": "passed", "a.py::legacy_only": "passed", "a.py::same": "passed"}
    make_result("r", "legacy-cpu-ast-2.6.2", old)
    make_result("r", AST, old | {"a.py::broke": "failed", "a.py::legacy_only": "skipped"})
    ran = cli("grid", "r", "--compare", "2.6.2", "3.3.1", "--format", "json")
    assert [(each["kind"], each["test"], each["cell"]) for each in ran.json["changes"]] == [
        ("regression", "a.py::broke", AST)
    ]


@pytest.mark.paddle
def test_a_policy_can_refuse_expired_and_fixed_issues(cli, project):
    assert cli("signoff", "--policy", "one").status == 0
    write("matrix.toml", Path("matrix.toml").read_text() + '\nrefuse_issues = ["expired", "fixed"]')
    ran = cli("signoff", "--policy", "one")
    assert "old of runtime team expired on 2020-01-01" in ran.words
    assert (ran.status, "mended of runtime team no longer shows" in ran.words) == (1, True)
