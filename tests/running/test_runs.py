"""The proof of what ran, and the options of `run`."""

import errno
import json
import os
import shlex
import shutil
from pathlib import Path

import pytest

from support import (
    AST,
    SOT,
    TOOL,
    make_result,
    make_wheel,
    process,
    tool,
    tool_env,
    write,
    write_matrix,
)

PASSES = "def test_a(): pass\n"


def record_of(cell):
    return json.loads(Path("results", cell, "cell.json").read_text())


@pytest.fixture
def run(cli):
    write("test_a.py", PASSES)
    return lambda *arguments: cli("run", "--suite", "test_a.py", *arguments)


@pytest.mark.paddle
@pytest.mark.own_process
@pytest.mark.parametrize(
    ("cell", "change", "cause"),
    [
        (AST, {'pir_api = "1"': 'pir_api = "0"'}, "PIR is off in a pir cell"),
        (SOT, {"full_graph = false": "full_graph = true"}, "runs in ast mode, not sot"),
        (
            "pir-cuda-ast-3.3.1",  # no GPU is needed: the CPU wheel stands in for a CUDA one
            {
                '"paddlepaddle-gpu"': '"paddlepaddle"',
                '"https://www.paddlepaddle.org.cn/packages/stable/cu126/"': '"default"',
                '["nvidia-smi", "-L"]': '["true"]',
            },
            "fallback to the CPU: a tensor was computed on cpu, not on gpu:0 (cuda): Paddle found",
        ),
    ],
    ids=["ir", "graph", "device"],
)
def test_a_cell_that_is_not_what_its_id_says_is_broken(run, cell, change, cause):
    write_matrix(change=change)
    assert run(cell).status == 1
    assert record_of(cell)["status"] == "broken"
    assert cause in record_of(cell)["reason"]


@pytest.mark.paddle
def test_a_cell_whose_tests_are_all_off_label_is_broken(run):
    write("conftest.py", "import paddle; paddle.set_flags({'FLAGS_enable_pir_api': False})")
    assert "BROKEN: no test passed (1 skipped): off-label: it passed with PIR off" in run(AST).out


@pytest.mark.paddle
@pytest.mark.parametrize(("words", "cause"), [("nothing", "no test ran"), ("a and", "expression")])
def test_a_run_of_no_test_is_broken(cli, run, words, cause):
    assert run(AST, "--", "-k", words).status == 1
    assert record_of(AST)["status"] == "broken"
    assert cause in record_of(AST)["reason"]
    assert cli("grid", "--format", "json").json["tests"] == []


def test_a_machine_without_the_device_or_the_python_downloads_nothing(run, monkeypatch, tmp_path):
    write("bin/nvidia-smi", "#!/bin/sh\necho no devices were found; exit 6").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("PADDLE_MATRIX_CACHE", "cache")
    write_matrix(add='[[release]]\nversion = "3.0.1"\npython = ["3.99"]')
    ran = run("pir-cuda", "pir-cpu-ast-3.0.1")
    assert ran.status == 1
    assert "no devices were found" in record_of("pir-cuda-ast-3.3.1")["reason"]
    assert "NOT GREEN: 3 unavailable" in ran.out
    assert not Path("cache").exists()


@pytest.mark.paddle
def test_a_failed_install_is_broken_and_other_cells_go_on(run, tmp_path):
    Path("index").mkdir()
    index = (tmp_path / "index").as_uri()
    release = '[[release]]\nversion = "1.0.0"\npython = ["3.11", "3.12", "3.13"]\n'
    write_matrix(add=f'{release}index.cpu = "{index}"')
    assert run("legacy-cpu-ast-1.0.0", AST, "-j", "2").status == 1
    assert record_of("legacy-cpu-ast-1.0.0")["reason"].startswith("install failed")
    assert record_of(AST)["status"] == "passed"


def test_a_full_disk_leaves_no_old_result_green(cli, run, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    for cell in (AST, SOT):
        make_result("results", cell)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        ran = run("pir-cpu")
    assert ran.status == 1
    assert "No space left on device" in ran.err
    assert set(cli("grid", "--format", "json").statuses.values()) == {"broken"}


@pytest.mark.paddle
def test_the_printed_command_repeats_one_test_and_keeps_the_evidence(tmp_path):
    def repeat(ran):
        printed = ran.out[ran.out.index("paddle-matrix run") :].partition("\n\n")[0]
        assert "##[" not in printed
        assert printed.count("--only-test") == 1
        return process(
            ["sh", "-c", printed.replace("paddle-matrix", shlex.join(TOOL))], tmp_path, tool_env()
        )

    suite = """
        import pytest
        @pytest.mark.parametrize("name", ["##[a] 'b' $c " + "::" * 50, "other"])
        def test_bad(name): assert 1 == 2
        """
    write(tmp_path / "test_a.py", suite)
    first = tool(tmp_path, "run", AST, "--suite", "test_a.py", "--results", "my results")
    assert f"{AST}: 1 failed" in repeat(repeat(first)).out
    assert f"{AST}: 2 failed" in tool(tmp_path, "grid", "my results").out
    assert not (tmp_path / "results").exists()


@pytest.mark.paddle
def test_resume_keeps_only_a_result_of_todays_suites_and_matrix(run):
    def ran_again():
        before = record_of(AST)["attempt"]
        assert run(AST, "--resume").status == 0
        return record_of(AST)["attempt"] != before

    run(AST)
    assert not ran_again()
    write("test_a.py", PASSES + "def test_b(): pass")
    assert ran_again()
    write_matrix(change={"rtol = 1e-5": "rtol = 1e-6"})
    assert ran_again()
    os.truncate(f"results/{AST}/junit.xml", 500)
    assert ran_again()


@pytest.mark.paddle
def test_three_shards_merge_into_the_grid_of_one_run(cli, run):
    assert run("*-cpu-*-3.3.1", "-j", "2", "--results", "whole").status == 0
    for shard in "123":
        assert run("*-cpu-*-3.3.1", "--shard", f"{shard}/3", "--results", shard).status == 0
    whole = cli("grid", "whole", "--format", "json")
    merged = cli("grid", *"123", "--format", "json")
    assert (merged.json["cells"], merged.outcomes(SOT)) == (
        whole.json["cells"],
        whole.outcomes(SOT),
    )
    [lost] = [folder.name for folder in Path("2").iterdir() if folder.name != "grid.html"]
    shutil.rmtree("2")
    ran = cli("grid", *"13", "--format", "json")
    assert (ran.status, ran.statuses) == (1, whole.statuses | {lost: "missing"})


@pytest.mark.paddle
def test_a_users_known_issues_apply_until_they_are_ignored(cli, run):
    write("test_a.py", PASSES + "def test_b(): raise KeyError('lost')")
    entry = """
        schema = 1
        [[issue]]
        id = "lost"
        tests = ["test_a.py::test_b"]
        outcome = "failed"
        exception = "KeyError"
        message = "lost"
        summary = "It is lost."
        workaround = "Find it."
        """
    write("mine.toml", entry)
    assert "1 known, 1 passed" in run(AST, "--known-issues", "mine.toml").out
    assert run(AST, "--known-issues", "mine.toml", "--no-known-issues").status == 1
    write("mine.toml", entry.replace("test_b", "test_c"))
    ran = run(AST, "--known-issues", "mine.toml")
    assert ran.status == 2
    assert "mine.toml: issue[1].tests" in ran.err


@pytest.mark.parametrize(
    ("wheel", "more", "cause"),
    [
        ({"tag": "cp311-cp311-sunos_sparc"}, [], "another platform"),
        ({"tag": "cp27-none-any"}, [], "Python before 3.9"),
        ({"tag": "cp319-none-any"}, [], "Python 3.19 is not installed"),
        ({"name": "torch"}, [], "no device"),
        ({}, ["--label", "3.3.1"], "no release's name"),
        ({}, ["--label", "../x"], "will not do"),
        ({}, ["pir-xpu"], "no cell of this wheel's device"),
    ],
)
def test_a_wheel_that_cannot_be_tested_is_refused_before_any_install(run, wheel, more, cause):
    ran = run("--wheel", make_wheel("dist", **{"name": "paddlepaddle"} | wheel), *more)
    assert ran.status == 2
    assert cause in ran.err
    assert not Path("results").exists()
