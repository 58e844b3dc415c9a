"""`explain` on faults that come in with the export."""

import os
from pathlib import Path

import numpy as np
import pytest

from check.warm_cells import kept_running
from paddle_matrix.explain import reproducer
from support import AST, OLD, commands_in, edit, keep_releases, process

pytestmark = pytest.mark.paddle

JIT = ("--loader", "jit")


@pytest.fixture(scope="module", autouse=True)
def _warm_cells():
    with kept_running():
        yield


@pytest.fixture
def unverified(monkeypatch):
    """A script takes a new Paddle, and other tests run theirs."""
    monkeypatch.setattr(reproducer, "shows_fault", lambda *_: True)


def the_finding(ran):
    assert (ran.status, ran.json["status"]) == (0, "explained"), ran
    [finding] = ran.json["findings"]
    return finding


@pytest.mark.parametrize(
    ("function", "mark", "issue"),
    [
        ("in_place", "# in place", "in-place-function-dropped"),
        ("divergence", "# open batch", "kl-div-with-open-batch"),
    ],
)
def test_a_fault_in_a_mobilenet_has_its_layer_and_line(
    cli, sources, unverified, function, mark, issue
):
    finding = the_finding(cli("explain", f"net.py:{function}", "--on", AST, *JIT, "--json"))
    assert (finding["layer"], finding["source"]) == ("features.2.1", sources(mark))
    assert finding["known_issues"] == [issue] and finding["workaround"]


def test_its_script_fails_until_the_source_is_mended(cli, sources):
    Path("net.py").write_text(
        Path("net.py").read_text() + "def gate(): return Then(Gate()), ROWS\n"
    )
    np.save("x.npy", np.float32([[1, 2, 3, 4]]))
    ran = cli("check", "net.py:gate", "--on", OLD, *JIT, "--input", "x=x.npy")
    ran = cli(*commands_in(ran.out)[0])
    assert f"at {sources('# in place')}: `y.add_(x)`" in ran.words and "It was run" in ran.words
    lines = ran.out.replace("\\\n", "").splitlines()
    [command] = [line.split() for line in lines if line.endswith("reproduce.py")]
    assert command[1].startswith("explanation-private/")  # it has the user's inputs
    assert not [*Path("explanation").rglob("*.npz")]
    edit("net.py", "y.add_(x)", "y = y + x")
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    assert process(command, ".", env).status == 0


def test_a_fault_in_a_branch_has_the_line_of_its_if(cli, sources, unverified):
    finding = the_finding(cli("explain", "net.py:decorated", "--on", AST, *JIT, "--json"))
    assert (finding["layer"], finding["source"]) == ("", sources("# a branch"))
    assert finding["known_issues"] == ["in-place-function-dropped"]


def test_an_export_that_raises(cli, sources, unverified):
    finding = the_finding(cli("explain", "net.py:not_exportable", "--on", AST, *JIT, "--json"))
    assert (finding["layer"], finding["source"]) == ("1", sources("no graph has this"))


def test_a_sound_source(cli, sources):
    ran = cli("explain", "net.py:sound", "--on", AST, *JIT, "--json")
    assert (ran.status, ran.json["status"]) == (1, "sound")


def test_a_fault_of_the_predictor_is_explained_from_the_files(cli, sources, monkeypatch):
    monkeypatch.setattr(reproducer, "verify", lambda *_: None)
    keep_releases("3.3.1")
    ran = cli("explain", "net.py:pooling", "--on", AST, "--loader", "predictor-onednn", "--json")
    assert "pool2d" in the_finding(ran)["operators"]
    assert ran.json["convert"].startswith("paddle-matrix convert net.py:pooling")


def test_one_of_our_own_tests(cli):
    test = "suites/jobs/census_cases.py::test_case[kl_div(x,unit,batchmean)-jit]"
    finding = the_finding(cli("explain", "--test", test, "--on", AST, "--json"))
    assert (finding["layer"], finding["known_issues"]) == ("", ["kl-div-with-open-batch"])
    assert finding["reproduces"] and "kl_div" in finding["statement"]
