"""Users' own suites in a real cell: whatever one test does, the others get a true result."""

import contextlib
import os
import signal
import subprocess
import time

import psutil
import pytest

from paddle_matrix import system
from support import AST, SOT, TOOL, make_result, tool, tool_env, write

pytestmark = pytest.mark.paddle

DEATHS = """
    import ctypes, os, signal, subprocess, sys, unittest, pytest
    from cellkit.stages import stage

    def test_first(): pass
    def test_segfault():
        print("last words \\x1b[31m\\x00")
        ctypes.string_at(0)
    def test_hang_in_c():
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
        open("child.pid", "w").write(str(child.pid))
        with stage("run"): ctypes.PyDLL(None).sleep(600)
    def test_exit_zero(): os._exit(0)
    def test_ends_pytest(): pytest.exit("enough", returncode=0)
    class Plain(unittest.TestCase):
        def test_abort(self): os.abort()
        def test_subtest(self):
            for number in (0, 1):
                with self.subTest(number): self.assertEqual(number, 1)
    @pytest.fixture
    def bad_teardown():
        yield
        raise OSError("in teardown")
    def test_teardown(bad_teardown): pass
    def test_skip(): pytest.skip("not here")
    def test_last(): pass
    """


def has_ended(pid):
    deadline = time.monotonic() + 20
    while time.monotonic() < deadline:
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.05)
    return False


def test_each_death_is_recorded_and_the_rest_still_run(tmp_path, hang_at):
    hang_at("run")
    write(tmp_path / "s/test_a_dies_on_import.py", "import os; os.abort()")
    write(tmp_path / "s/test_b_cannot_import.py", "import no_such_module")
    write(tmp_path / "s/test_deaths.py", DEATHS)
    ran = tool(tmp_path, "run", AST, "--suite", "s")
    assert ran.status == 1, ran
    assert tool(tmp_path, "grid", "--format", "json").outcomes() == {
        "s/test_a_dies_on_import.py": "crashed",
        "s/test_b_cannot_import.py": "error",
        "test_first": "passed",
        "test_segfault": "crashed",
        "test_hang_in_c": "timeout",
        "test_exit_zero": "crashed",
        "test_ends_pytest": "crashed",
        "test_abort": "crashed",
        "test_subtest": "failed",
        "test_teardown": "error",
        "test_skip": "skipped",
        "test_last": "passed",
    }
    report = (tmp_path / "results" / AST / "junit.xml").read_text()
    for text in ("SIGSEGV", "SIGABRT", "in test_segfault", "in test_hang_in_c", "last words \\x1b"):
        assert text in report
    assert has_ended(int((tmp_path / "child.pid").read_text()))


def test_the_time_limit_is_the_one_given(tmp_path):
    write(tmp_path / "test_a.py", "import time\ndef test_hang(): time.sleep(600)")
    ran = tool(tmp_path, "run", AST, "--suite", "test_a.py", "--timeout", "0.1")
    assert "timeout: no result within 0.1 s" in ran.out


def test_a_death_after_the_last_test_is_not_green(tmp_path):
    write(tmp_path / "test_a.py", "import atexit, os\natexit.register(os.abort)\ndef test(): pass")
    assert tool(tmp_path, "run", AST, "--suite", "test_a.py").status == 1
    outcomes = tool(tmp_path, "grid", "--format", "json").outcomes()
    assert outcomes == {"(exit)": "crashed", "test": "passed"}


@contextlib.contextmanager
def hanging_run(folder, *arguments):
    """A run that has got as far as the hang, with its own folder for temporary files."""
    write(folder / "test_a.py", DEATHS)
    (folder / ".tmp").mkdir(exist_ok=True)

    def heed_signals():  # a shell's background job, which this test run may be, ignores some
        for each in (signal.SIGINT, signal.SIGHUP):
            signal.signal(each, signal.SIG_DFL)

    with subprocess.Popen(
        [*TOOL, "run", *arguments, "--suite", "test_a.py::test_hang_in_c"],
        cwd=folder,
        env=tool_env(TMPDIR=str(folder / ".tmp")),
        stderr=subprocess.PIPE,
        preexec_fn=heed_signals,
    ) as runner:
        try:
            while not (folder / "child.pid").exists():
                assert runner.poll() is None
                time.sleep(0.05)
            yield runner
        finally:
            runner.kill()


@pytest.mark.parametrize("signals", ["SIGINT", "SIGINT SIGINT SIGINT", "SIGHUP", "SIGKILL"])
def test_an_ended_run_leaves_no_child_and_nothing_green(tmp_path, signals):
    for cell in (AST, SOT):
        make_result(tmp_path / "results", cell)
    with hanging_run(tmp_path, "pir-cpu") as runner:
        children = psutil.Process(runner.pid).children(recursive=True)
        for name in signals.split():
            os.kill(runner.pid, signal.Signals[name])
            time.sleep(0.0005)
        assert b"Traceback" not in runner.communicate(timeout=60)[1]
    assert len(children) >= 2
    assert all(has_ended(child.pid) for child in children)
    assert tool(tmp_path, "grid", "--format", "json").statuses == {AST: "missing", SOT: "missing"}
    assert signals == "SIGKILL" or not list(tmp_path.glob(".tmp/paddle-matrix-*"))


def test_a_child_that_was_stopped_gives_no_result_even_once_the_stop_is_over():
    child = system.Child(["sleep", "600"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    with pytest.raises(system.Stopped), child, system.stopping_children():
        pass


def test_a_second_run_leaves_the_firsts_log_alone_until_its_turn(tmp_path):
    log = tmp_path / "results" / AST / "output.log"
    write(tmp_path / "test_b.py", "def test_second(): pass")
    with hanging_run(tmp_path, AST) as first:
        while "test_hang_in_c" not in (before := log.read_text()):  # the log follows the run
            assert first.poll() is None
            time.sleep(0.05)
        command = [*TOOL, "run", AST, "pir-cpu-ast-2.6.2", "--suite", "test_b.py"]
        with subprocess.Popen(command, cwd=tmp_path, env=tool_env(), stderr=-1) as second:
            assert b"unsupported" in second.stderr.readline()  # so it has retired what it could
            seen = log.read_text()
            first.terminate()
            assert second.wait(120) == 0
    assert seen == before
    assert "test_hang_in_c" not in log.read_text()


def test_ids_that_change_in_every_process_do_not_restart_it_for_ever(tmp_path):
    suite = """
        import os, pytest
        @pytest.mark.parametrize("pid", [os.getpid()])
        def test_dies(pid): os.abort()
        def test_last(): pass
        """
    write(tmp_path / "test_a.py", suite)
    assert "1 crashed, 1 passed" in tool(tmp_path, "run", AST, "--suite", "test_a.py").out
