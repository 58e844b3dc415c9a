"""How a user's session ends counts, also after a crash and on a retry."""

import pytest

from paddle_matrix.running.monitor import WorkerMonitor
from support import AST, known_issues, write

pytestmark = pytest.mark.paddle

CRASH = {"test_crash": 'outcome = "crashed"\nsignal = "SIGABRT"'}


@pytest.fixture
def run(cli):
    def run(suite, *more):
        write("test_a.py", suite)
        cli("run", AST, "--suite", "test_a.py", *more)
        return cli("grid", "--format", "json")

    return run


def test_a_death_at_the_exit_of_a_retry_is_red(run):
    suite = """
        import atexit, os, pathlib
        def test_once():
            marker = pathlib.Path("tried")
            assert marker.exists() or marker.touch()
            atexit.register(os.abort)
        def test_bad(): assert 1 == 2
        """
    outcomes = run(suite, "--retries", "1").outcomes()
    assert outcomes == {"test_once": "flaky", "test_bad": "failed", "(exit)": "crashed"}


def test_a_crash_in_the_last_test_hides_neither_a_teardown_nor_the_sessions_verdict(run, tmp_path):
    write("conftest.py", "def pytest_sessionfinish(session): session.exitstatus = 1")
    suite = """
        import os, pytest
        @pytest.fixture(scope="session")
        def leaky():
            yield
            assert "leaked" == "freed"
        def test_uses(leaky): pass
        def test_crash(): os.abort()
        """
    ran = run(suite, "--known-issues", known_issues(tmp_path, "test_a.py", CRASH))
    assert ran.outcomes() == {"test_uses": "error", "test_crash": "known", "(exit)": "failed"}


def test_what_a_crash_would_wipe_from_memory_still_counts(run, tmp_path):
    conftest = """
        import pytest
        SEEN = []
        @pytest.fixture(scope="module")
        def seen():
            yield SEEN
            assert not SEEN
        def pytest_sessionfinish(session):
            if SEEN: session.exitstatus = 1
        """
    write("conftest.py", conftest)
    suite = """
        import os
        def test_leaves(seen): seen.append("bad")
        def test_crash(): os.abort()
        def test_finds(seen): assert "bad" not in seen
        def test_last(seen): pass
        """
    ran = run(suite, "--known-issues", known_issues(tmp_path, "test_a.py", CRASH))
    assert ran.outcomes() == {
        "test_leaves": "passed",
        "test_crash": "known",
        "test_finds": "failed",
        "test_last": "error",
        "(exit)": "failed",
    }


def test_a_skip_after_a_crash_that_cannot_be_tried_again_is_not_green(run, tmp_path):
    suite = """
        import os, pytest
        SAVED = []
        def test_save():
            os.mkdir("only once")
            SAVED.append(1)
        def test_crash(): os.abort()
        def test_load(): SAVED or pytest.skip("nothing was saved")
        """
    ran = run(suite, "--known-issues", known_issues(tmp_path, "test_a.py", CRASH))
    assert ran.outcomes() == {
        "test_save": "passed",
        "test_crash": "known",
        "test_load": "missing",
    }


def test_what_keeps_the_process_alive_is_named_with_its_test(run, monkeypatch):
    def out_of_time_at_the_end(monitor, event):
        after(monitor, event)
        if event["event"] == "finished":
            monitor.limit = 0

    after = WorkerMonitor.after
    monkeypatch.setattr(WorkerMonitor, "after", out_of_time_at_the_end)
    suite = """
        import multiprocessing, threading, time
        def test_thread(): threading.Thread(target=time.sleep, args=[600], name="poller").start()
        def test_process(): multiprocessing.Process(target=time.sleep, args=[600], name="p").start()
        def test_daemon(): threading.Thread(target=time.sleep, args=[600], daemon=True).start()
        """
    ran = run(suite)
    assert ran.outcomes()["(exit)"] == "timeout"
    assert ran.test("(exit)")["messages"][AST] == (
        "the process did not end: test_a.py::test_thread left the thread 'poller' running; "
        "test_a.py::test_process left the process 'p' running"
    )
