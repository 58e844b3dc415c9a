"""Real nox and tox, on the checkout."""

import os
import platform
import shlex
import shutil
import sys

import pytest

from envs.conftest import index as index
from paddle_matrix.commands import envs
from paddle_matrix.sessions import install_session
from support import AST, ROOT, SOT, edit, process, write

NOX = [sys.executable, "-m", "nox"]
TOX = [sys.executable, "-m", "tox"]
RUNNING = platform.python_version().rpartition(".")[0]
TINY = f"""
schema = 1
ir.pir = {{}}
graph.ast.full_graph = true
release = [
    {{ version = "1.0", python = ["{RUNNING}"] }},
    {{ version = "2.0", python = ["{RUNNING}"] }},
]
device.cpu = {{ distribution = "demo", place = "cpu", rtol = 0, atol = 0, runner = "any" }}
check = [{{ model = "model", on = ["*-2.0"] }}]
"""


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    monkeypatch.setenv("VIRTUALENV_NO_SEED", "1")  # tox installs nothing into its environments
    for name in ("tools", "suites"):
        (tmp_path / name).symlink_to(ROOT / name)
    for name in ("noxfile.py", "toxfile.py", "tox.ini", "matrix.toml", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    return tmp_path


def test_both_offer_a_session_for_each_cell_and_group(checkout, cli):
    cells = {cell["id"] for cell in cli("list", "--json").json}
    groups = {f"{ir}-{device}" for ir in ("pir", "legacy") for device in ("cpu", "cuda", "xpu")}
    wanted = cells | groups | {"matrix", "grid", "signoff"}
    assert set(process([*NOX, "-l"], checkout).out.split()) >= wanted
    assert set(process([*TOX, "list", "--no-desc"], checkout).out.split()) >= wanted


def test_bare_nox_lists_the_cells_and_installs_nothing(checkout):
    ran = process(NOX, checkout)
    assert (ran.status, ran.err.count("Running session")) == (0, 1)
    assert AST in ran.out


@pytest.mark.parametrize(("ci", "status", "said"), [("", 0, "skipped"), ("true", 1, "aborted")])
def test_a_session_with_no_device_is_skipped_except_in_ci(checkout, ci, status, said):
    edit(checkout / "matrix.toml", '"xpu-smi"', '"no-such-probe"')
    ran = process([*NOX, "-s", "pir-xpu"], checkout, os.environ | {"CI": ci})
    assert ran.status == status
    assert f"Session pir-xpu {said}" in ran.err


@pytest.mark.parametrize(("ci", "status", "said"), [("", 0, "SKIP"), ("true", 1, "FAIL")])
def test_tox_never_calls_a_session_with_no_device_ok(checkout, ci, status, said):
    edit(checkout / "matrix.toml", '"xpu-smi"', '"no-such-probe"')
    ran = process([*TOX, "-e", "pir-xpu,list"], checkout, os.environ | {"CI": ci})
    assert ran.status == status
    assert f"  pir-xpu: {said}" in ran.out
    assert "no xpu device here" in ran.words
    assert "  list: OK" in ran.out


def test_a_mistake_in_the_matrix_ends_nox_with_2(checkout):
    edit(checkout / "matrix.toml", "rtol", "rtoll")
    ran = process([*NOX, "-l"], checkout)
    assert ran.status == 2
    assert "device.cpu.rtoll" in ran.err
    assert "Traceback" not in ran.err


@pytest.mark.paddle
def test_nox_and_tox_give_the_same_results(checkout, cli):
    write(
        checkout / "test_a.py", "def test_ast(cell): assert cell.full_graph\ndef test_not_me(): 1/0"
    )

    def repeat_in(ran, front):
        return ran.out[ran.out.index(f"{front} {SOT}") :].partition("\n\n")[0]

    def run_aside(command):
        ran = process(["sh", "-c", f"{shlex.quote(sys.executable)} -m {command}"], checkout)
        assert (ran.status, f"{SOT}: 1 failed" in ran.out) == (1, True), ran
        assert (checkout / "results/.repeat" / SOT / "junit.xml").exists()
        outcomes = cli("grid", "results/.repeat", "--format", "json").outcomes(SOT)
        shutil.rmtree(checkout / "results/.repeat")
        return ran, outcomes

    ran = process([*NOX, "-s", "pir-cpu", "--", "--suite", "test_a.py", "-k", "ast"], checkout)
    assert (ran.status, "NOT GREEN: 1 failed, 1 passed" in ran.out) == (1, True), ran
    assert (checkout / "results/grid.html").exists()
    grid = cli("grid", "--format", "json")
    assert grid.statuses == {AST: "passed", SOT: "failed"}
    of_nox = repeat_in(ran, "nox -s")
    of_tox = of_nox.replace("nox -s", "tox -e")
    (_, by_nox), (again, by_tox) = run_aside(of_nox), run_aside(of_tox)
    assert grid.outcomes(SOT) == by_nox == by_tox == {"test_ast": "failed"}
    assert shlex.split(repeat_in(again, "tox -e").replace("\\\n", "")) == shlex.split(
        of_tox.replace("\\\n", "")
    )


@pytest.fixture
def tiny(checkout, index):
    """A matrix of tiny wheels, on which every test would end as `broken`."""
    index.publish("demo", "1.0")
    index.publish("demo", "2.0")
    write(checkout / "matrix.toml", TINY)
    return checkout


def built(cli):
    return [each["name"].partition("-py")[0] for each in cli("envs", "--json").json]


@pytest.mark.parametrize("flag", ["--force-python", "--extra-python"])
def test_nox_refuses_another_python_and_its_advice_works(tiny, cli, flag):
    write(tiny / "matrix.toml", TINY.replace(f'["{RUNNING}"]', f'["{RUNNING}", "3.98"]'))
    ran = process([*NOX, flag, "3.98", "-s", "pir-cpu-ast-1.0"], tiny)
    assert (ran.status, "successful" in ran.err, built(cli)) == (2, False, []), ran
    with (tiny / "matrix.toml").open("a") as matrix:
        matrix.write(ran.err[ran.err.index("[axis.python]") :].partition("\n\n")[0])
    assert "pir-cpu-ast-1.0-py3.98" in [cell["id"] for cell in cli("list", "--json").json]


def test_nox_gives_a_cell_with_one_python_no_other(tiny, cli):
    session = ["-s", "pir-cpu-ast-1.0"]
    assert process([*NOX, "--python", "3.98", *session], tiny).status == 3
    assert process([*NOX, "--force-python", "3.98", *session], tiny).status == 2
    assert built(cli) == []


def test_tox_refuses_a_name_that_is_made_of_a_sessions_words(checkout):
    names = ["pir-cpu-sot", f"{AST}-py{RUNNING}"]
    ran = process([*TOX, "-e", ",".join(names)], checkout)
    assert (ran.status != 0, ran.out.count("[axis.python]")) == (True, 1), ran
    for name in names:
        assert f"{name} is no session" in ran.out
        assert f"{name}: FAIL" in ran.out


def test_nox_installs_the_environments_alone(tiny, cli):
    """Of the cell that is selected by its one Python, and of one more."""
    session = ["--python", RUNNING, "-s", "pir-cpu-ast-1.0", "--", "pir-cpu-ast-2.0"]
    ran = process([*NOX, "--install-only", *session], tiny)
    assert (ran.status, built(cli)) == (0, ["demo-1.0", "demo-2.0"]), ran
    assert not (tiny / "results").exists()


def test_tox_installs_the_environments_alone_and_fails_where_it_cannot(tiny, cli, index):
    next(index.folder.glob("demo/demo-2.0*")).unlink()
    index.publish("demo", "1.0")
    ran = process([*TOX, "--notest", "-e", "exchange", "--", "*-1.0"], tiny)
    assert (ran.status, built(cli)) == (0, ["demo-1.0"]), ran
    assert process([*TOX, "--notest", "-e", "matrix"], tiny).status == 1
    assert not (tiny / "results").exists()


@pytest.mark.parametrize(
    ("session", "arguments", "versions"),
    [
        ("signoff", [], []),
        ("matrix", ["-k", "a"], ["1.0", "2.0"]),
        ("exchange", ["*-1.0"], ["1.0"]),
        ("census", ["*-1.0", "--writer", "*-2.0"], ["1.0", "2.0"]),
        ("check", [], ["2.0"]),
        ("check", ["--reference", "pir-cpu-ast-1.0:jit"], ["1.0", "2.0"]),
    ],
)
def test_each_session_installs_for_its_own_cells(cli, monkeypatch, session, arguments, versions):
    asked = []
    monkeypatch.setattr(envs, "build_cells", lambda matrix, cells: asked.extend(cells) or ())
    assert install_session(session, write("matrix.toml", TINY), arguments) == 0
    assert [cell.wheels.version for cell in asked] == versions
