"""The installed command on Windows, with real wheels. Only `nox -s windows` runs these."""

import json
import os
import re
import shlex
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import psutil
import pytest

from paddle_matrix.shells import forms_of

ROOT = Path(__file__).parents[2]
CELL = "pir-cpu-ast-3.3.1"

ENDINGS = """
    import ctypes, faulthandler, os, pytest, time

    @pytest.mark.parametrize("name", ["a & b (1)"])
    def test_崩溃(name):
        faulthandler._read_null()
    def test_aborts():
        os.abort()
    def test_exits():
        os._exit(3)
    def test_hangs():
        time.sleep(600)
    def test_hangs_with_the_lock():
        ctypes.PyDLL("kernel32").Sleep(600_000)
    def test_after():
        pass
    """
STARTS_A_CHILD = """
    import pathlib, subprocess, sys, time

    def test_hangs():
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
        pathlib.Path("child.part").write_text(str(child.pid))
        pathlib.Path("child.part").rename("child")
        time.sleep(600)
    """
SAVES_A_MODEL = """
    import pathlib, shutil, paddle

    def test_saves(tmp_path):
        paddle.seed(0)
        net = paddle.nn.Sequential(paddle.nn.Conv2D(3, 4, 3), paddle.nn.LeakyReLU())
        spec = paddle.static.InputSpec([None, 3, 8, 8], "float32", "x")
        paddle.jit.save(net, str(tmp_path / "model"), [spec])
        shutil.copytree(tmp_path, "我的 模型")
    """


def in_cmd(line, folder):
    """As if it were typed. Anything but UTF-8 in the output raises."""
    ran = subprocess.run(line, shell=True, cwd=folder, capture_output=True, encoding="utf-8")
    print(f"> {line}\n{ran.stdout}{ran.stderr}")
    assert "Traceback" not in ran.stderr
    return ran


def printed(ran, start):
    """The first command of the output that starts so."""
    return next(line.strip() for line in ran.stdout.splitlines() if re.match(rf" +{start}", line))


def with_suite(folder, suite):
    (folder / "test_it.py").write_text(textwrap.dedent(suite), "utf-8")
    return f"paddle-matrix run {CELL} --suite test_it.py"


@pytest.fixture(scope="class")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("project") / "中文 目录"
    made.mkdir()
    return made


@pytest.fixture(scope="class")
def ended(folder):
    return in_cmd(f'{with_suite(folder, ENDINGS)} --timeout 5 --results "结果 1"', folder)


def outcomes(folder, results):
    grid = json.loads(in_cmd(f"paddle-matrix grid {results} --format json", folder).stdout)
    return {test["id"].partition("::")[2]: test for test in grid["tests"]}


class TestAUsersSuite:
    def test_each_way_of_ending_is_told_apart(self, ended, folder):
        assert ended.returncode == 1
        told = {
            name: (test["outcomes"][CELL], test.get("failures", {}).get(CELL, {}).get("signal"))
            for name, test in outcomes(folder, '"结果 1"').items()
        }
        assert told == {
            "test_崩溃[a & b (1)]": ("crashed", "SIGSEGV"),
            "test_aborts": ("crashed", "SIGABRT"),
            "test_exits": ("crashed", None),
            "test_hangs": ("timeout", None),
            "test_hangs_with_the_lock": ("timeout", None),
            "test_after": ("passed", None),
        }

    def test_a_hang_has_its_stack(self, ended, folder):
        report = (folder / "结果 1" / CELL / "junit.xml").read_text("utf-8")
        assert re.search(r"line \d+ in test_hangs\b", report)
        assert re.search(r"line \d+ in test_hangs_with_the_lock\b", report)

    def test_the_printed_command_repeats_the_crash(self, ended, folder):
        again = in_cmd(printed(ended, "paddle-matrix run .*崩溃"), folder)
        assert again.returncode == 1
        assert list(outcomes(folder, r'"结果 1\.repeat"')) == ["test_崩溃[a & b (1)]"]


class TestTheBuiltInSuites:
    def test_a_slice_with_known_faults_is_green_and_signs_nothing_off(self, folder):
        run = f'paddle-matrix run {CELL} -- -k "leaky_relu or over_time_in_the_predictor"'
        assert in_cmd(run, folder).returncode == 0
        found = outcomes(folder, "results").values()
        assert {test["outcomes"][CELL] for test in found} == {"passed", "known"}
        endings = {test.get("failures", {}).get(CELL, {}).get("ending") for test in found}
        assert {"crashed", "timeout"} <= endings
        assert in_cmd("paddle-matrix grid -o 表格.html", folder).returncode == 0
        assert CELL in (folder / "表格.html").read_text("utf-8")
        refused = in_cmd('paddle-matrix signoff --policy cpu -o "签 收"', folder)
        assert refused.returncode == 1 and f"* filtered: {CELL}" in refused.stdout
        assert json.loads((folder / "签 收/signoff.json").read_bytes())["verdict"] == "refused"


class TestAKilledRunner:
    def test_it_leaves_no_process(self, folder):
        words = with_suite(folder, STARTS_A_CHILD).split()[1:]
        # The interpreter itself, as a virtual environment's launcher would end the tree for it.
        variables = os.environ | {"__PYVENV_LAUNCHER__": sys.executable}
        command = [sys._base_executable, "-m", "paddle_matrix", *words]
        with subprocess.Popen(command, cwd=folder, env=variables) as runner:
            while not (folder / "child").exists():
                assert runner.poll() is None
                time.sleep(0.1)
            children = psutil.Process(runner.pid).children(recursive=True)
            runner.kill()
        assert int((folder / "child").read_text()) in [each.pid for each in children]
        assert psutil.wait_procs(children, timeout=30)[1] == []


@pytest.fixture(scope="class")
def checked(folder):
    """On a matrix of one release, or `explain` would install the others."""
    matrix = (ROOT / "examples/release-signoff/matrix.toml").read_text("utf-8")
    older = re.compile(r'\[\[release\]\]\nversion = "3.2.2"\n.*\n')
    (folder / "matrix.toml").write_text(older.sub("", matrix), "utf-8")
    assert in_cmd(with_suite(folder, SAVES_A_MODEL), folder).returncode == 0
    return in_cmd(f'paddle-matrix check "我的 模型" --on {CELL}', folder)


class TestAModel:
    def test_check_cites_the_segfault(self, checked):
        assert checked.returncode == 1 and "我的 模型" in checked.stdout
        assert "SIGSEGV" in checked.stdout and "onednn-conv-leaky-relu" in checked.stdout

    def test_the_printed_commands_explain_and_reproduce_it(self, checked, folder):
        explained = in_cmd(printed(checked, "paddle-matrix explain"), folder)
        assert explained.returncode == 0 and "leaky_relu" in explained.stdout
        reproduced = in_cmd(printed(explained, r".*python\.exe"), folder)
        assert reproduced.returncode & 0xFFFFFFFF == 0xC0000005

    def test_the_printed_command_converts_it(self, checked, folder):
        line = printed(checked, "paddle-matrix convert")
        assert in_cmd(line, folder).returncode == 0
        converted = re.search(r' -o ("[^"]+"|\S+)', line)[1]
        assert in_cmd(f"paddle-matrix check {converted} --on {CELL}", folder).returncode == 0


def test_any_word_reaches_the_program_through_cmd(tmp_path):
    words = ["a b", "x&echo y", "%PATH%", "100%", 'say "a&b"', "dir with\\", "$x", "^|<>", "", "名"]
    show = "import json, sys; print(json.dumps(sys.argv[1:]))"
    line = dict(forms_of(shlex.join([sys.executable, "-c", show, *words])))["cmd"]
    assert json.loads(in_cmd(line, tmp_path).stdout) == words
