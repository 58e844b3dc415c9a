"""Real nox and tox, on the checkout."""

import os
import shlex
import shutil
import sys

import pytest

from support import AST, ROOT, SOT, edit, process, tool, write

NOX = [sys.executable, "-m", "nox"]
TOX = [sys.executable, "-m", "tox"]


@pytest.fixture
def checkout(tmp_path):
    for name in ("tools", "suites"):
        shutil.copytree(ROOT / name, tmp_path / name)
    for name in ("noxfile.py", "toxfile.py", "tox.ini", "matrix.toml", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    return tmp_path


def test_both_offer_a_session_for_each_cell_and_group(checkout):
    cells = {cell["id"] for cell in tool(checkout, "list", "--json").json}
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


def test_a_mistake_in_the_matrix_ends_nox_with_2(checkout):
    edit(checkout / "matrix.toml", "rtol", "rtoll")
    ran = process([*NOX, "-l"], checkout)
    assert ran.status == 2
    assert "device.cpu.rtoll" in ran.err
    assert "Traceback" not in ran.err


@pytest.mark.paddle
def test_nox_and_tox_give_the_same_results(checkout):
    write(
        checkout / "test_a.py", "def test_ast(cell): assert cell.full_graph\ndef test_not_me(): 1/0"
    )
    grids = []
    for front in ([*NOX, "-s"], [*TOX, "-e"]):
        ran = process([*front, "pir-cpu", "--", "--suite", "test_a.py", "-k", "ast"], checkout)
        assert ran.status == 1, ran
        assert "NOT GREEN: 1 failed, 1 passed" in ran.out
        printed = ran.out[ran.out.index(f"{' '.join(front[-2:])} {SOT}") :].partition("\n\n")[0]
        again = process(["sh", "-c", f"{shlex.quote(sys.executable)} -m {printed}"], checkout)
        assert f"{SOT}: 1 failed" in again.out, again
        assert (checkout / "results/.repeat" / SOT / "junit.xml").exists()
        assert (checkout / "results/grid.html").exists()
        grids.append(tool(checkout, "grid", "--format", "json"))
        shutil.rmtree(checkout / "results")
    assert grids[0].statuses == {AST: "passed", SOT: "failed"}
    assert grids[0].outcomes(SOT) == grids[1].outcomes(SOT) == {"test_ast": "failed"}
