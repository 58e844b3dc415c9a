"""Forked workers and split cells in a real cell: cheaper, with the same results."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from paddle_matrix.config.known_issues import known_issues_of
from paddle_matrix.config.matrix import load_matrix
from paddle_matrix.project.sources import Source
from paddle_matrix.running.batch import run_cells
from paddle_matrix.running.cell import Run
from paddle_matrix.running.job import Job
from support import AST, OLD, ROOT, TOOL, tool_env, write

pytestmark = pytest.mark.paddle

# Each import and each test leaves a line: its name, its process and that one's parent.
PRELUDE = """
    import atexit, ctypes, os, pathlib, signal, subprocess, time, pytest
    from cellkit.stages import stage

    HERE = pathlib.Path(__file__).parent
    def note(name):
        with open(HERE / "notes", "a") as file: print(name, os.getpid(), os.getppid(), file=file)
    note("import")
    @pytest.fixture(autouse=True)
    def noted(request): note(request.node.name)
    """
CRASH_THEN_PASS = """
    def test_crash():
        print("last words")
        ctypes.string_at(0)
    def test_after(): pass
    """


def run_suite(folder, suite, *, builtin=True, cell=AST, parallel=1, **options):
    """The result, and the notes of each name as (process, parent)."""
    write(folder / "test_a.py", PRELUDE + suite)
    matrix = load_matrix(options.pop("matrix", ROOT / "matrix.toml"))
    source = Source(folder, (str(folder),), builtin=builtin)
    job = Job(matrix, [source], 120, **options)
    cells = [matrix.by_id[cell]]
    [result] = run_cells(Run.start(job, folder / "results", cells, parallel), cells)
    notes = {}
    for name, *ids in map(str.split, (folder / "notes").read_text().splitlines()):
        notes.setdefault(name, []).append(tuple(map(int, ids)))
    return result, notes


def outcomes(result):
    return {test.rpartition("::")[2]: case.outcome for test, case in result.cases.items()}


def have_ended(processes):
    def lives(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 20
    while any(map(lives, processes)) and time.monotonic() < deadline:
        time.sleep(0.05)
    return not any(map(lives, processes))


@pytest.mark.own_process
@pytest.mark.skipif(sys.platform != "linux", reason="workers are forked on Linux only")
class TestForks:
    def test_a_built_in_source_is_collected_once_however_its_workers_end(self, tmp_path, hang_at):
        hang_at("run")
        suite = """
    def test_leaves_a_child():
        (HERE / "child").write_text(str(subprocess.Popen(["sleep", "600"]).pid))
        os._exit(3)
    def test_the_child_is_gone():
        stat = pathlib.Path("/proc", (HERE / "child").read_text(), "stat")
        assert not stat.exists() or stat.read_text().split()[2] == "Z"
    def test_half_an_event(request):
        [reporter] = [p for p in request.config.pluginmanager.get_plugins() if hasattr(p, "_body")]
        os.write(reporter._channel._events.fileno(), b'{"event": "stage", "name": {}')
        os.abort()
    def test_hang():
        with stage("run"): ctypes.PyDLL(None).sleep(600)
    def test_no_input(): assert os.read(0, 1) == b""
    """
        write(tmp_path / "test_b.py", "import no_such_module")
        result, notes = run_suite(tmp_path, CRASH_THEN_PASS + suite)
        assert outcomes(result) == {
            "test_b.py": "error",
            "test_crash": "crashed",
            "test_after": "passed",
            "test_leaves_a_child": "crashed",
            "test_the_child_is_gone": "passed",
            "test_half_an_event": "crashed",
            "test_hang": "timeout",
            "test_no_input": "passed",
        }
        [(parent, _)] = notes.pop("import")
        assert {ids[0][1] for ids in notes.values()} == {parent}
        cases = {test.rpartition("::")[2]: case for test, case in result.cases.items()}
        crash = cases["test_crash"]
        assert crash.failure.signal == "SIGSEGV" and "in test_crash" in crash.detail
        assert "last words" in crash.log and "C++ Traceback" in crash.log
        assert "status 3" in cases["test_leaves_a_child"].message
        assert cases["test_half_an_event"].failure.signal == "SIGABRT"
        assert "in test_hang" in cases["test_hang"].detail
        assert "in test_crash" not in cases["test_hang"].detail

    def test_a_users_suite_is_imported_in_each_fork_even_beside_brpcs_thread(self, tmp_path):
        write(tmp_path / "pytest.ini", "[pytest]\nfilterwarnings = error")
        cell = "legacy-cpu-ast-2.6.2"
        result, notes = run_suite(tmp_path, CRASH_THEN_PASS, builtin=False, cell=cell)
        assert outcomes(result) == {"test_crash": "crashed", "test_after": "passed"}
        (first, parent), (second, same_parent) = notes["import"]
        assert first != second and parent == same_parent != os.getpid()

    def test_a_process_with_another_thread_is_not_forked(self, tmp_path):
        suite = """
    libc = ctypes.CDLL(None)
    libc.pthread_create(ctypes.byref(ctypes.c_ulong()), None, libc.pause, None)
    """
        result, notes = run_suite(tmp_path, suite + CRASH_THEN_PASS)
        assert outcomes(result) == {"test_crash": "crashed", "test_after": "passed"}
        assert [parent for _, parent in notes["import"]] == [os.getpid()] * 2

    def test_the_death_of_the_parent_is_red_and_the_rest_still_run(self, tmp_path):
        suite = """
    def test_ends_its_parent():
        os.kill(os.getppid(), signal.SIGKILL)
        time.sleep(600)
    def test_after(): pass
    """
        result, _ = run_suite(tmp_path, suite)
        assert outcomes(result) == {"test_ends_its_parent": "crashed", "test_after": "passed"}
        assert "its parent was lost" in result.record.reason

    def test_neither_parent_nor_fork_outlives_a_killed_tool(self, tmp_path):
        hang = """
    def test_hang():
        subprocess.Popen(["sleep", "600"])
        (HERE / "hanging").touch()
        time.sleep(600)
    """
        write(tmp_path / "test_a.py", PRELUDE + CRASH_THEN_PASS + hang)
        command, env = [*TOOL, "run", AST, "--suite", "test_a.py"], tool_env(TMPDIR=str(tmp_path))
        with subprocess.Popen(command, cwd=tmp_path, env=env) as runner:
            while not (tmp_path / "hanging").exists() and runner.poll() is None:
                time.sleep(0.05)
            children = psutil.Process(runner.pid).children(recursive=True)
            runner.send_signal(signal.SIGKILL)
        assert len(children) == 5  # parent, fork, a guard for each, and the sleep
        assert have_ended(children)


@pytest.mark.own_process
class TestWithoutForks:
    @pytest.fixture(autouse=True)
    def no_fork(self, monkeypatch):
        monkeypatch.setenv("PADDLE_MATRIX_NO_FORK", "1")

    def test_the_next_worker_has_started_before_the_crash_and_the_last_spare_ends(self, tmp_path):
        suite = """
    def siblings():
        return [p for p in os.listdir("/proc") if p.isdigit() and is_sibling(f"/proc/{p}/")]
    def is_sibling(folder):
        try:
            parent = int(open(folder + "stat").read().rpartition(")")[2].split()[1])
            return parent == os.getppid() and "cellkit" in open(folder + "cmdline").read()
        except OSError:
            return False
    @pytest.mark.parametrize("name", ["first", "second"])
    def test_it(name):
        (HERE / name).write_text(" ".join(p for p in siblings() if int(p) != os.getpid()))
        if name == "first": ctypes.string_at(0)
    """
        result, notes = run_suite(tmp_path, suite)
        assert list(outcomes(result).values()) == ["crashed", "passed"]
        assert notes["test_it[second]"][0][0] == int((tmp_path / "first").read_text())
        assert not psutil.pid_exists(int((tmp_path / "second").read_text()))
        log = (tmp_path / "results" / AST / "output.log").read_text()
        assert log.count("No ccache found") <= 1

    def test_a_hang_has_its_stack_where_no_signal_can_ask_for_it(
        self, tmp_path, hang_at, monkeypatch
    ):
        monkeypatch.setattr("paddle_matrix.system.STACK_SIGNAL", 0)
        hang_at("run")
        suite = """
    def test_hang_in_python():
        with stage("run"): time.sleep(600)
    def test_hang_with_the_lock():
        with stage("run"): ctypes.PyDLL(None).sleep(600)
    """
        result, _ = run_suite(tmp_path, suite)
        assert len(result.cases) == 2
        for test, case in result.cases.items():
            assert case.outcome == "timeout" and f"in {test.partition('::')[2]}" in case.detail


def test_the_test_after_an_intermittent_fault_gets_a_new_worker(tmp_path):
    suite = """
    @pytest.fixture(scope="session")
    def dies_in_the_end():
        yield
        os.abort()
    def test_taints(dies_in_the_end): pass
    def test_next(): pass
    def test_same_worker(): pass
    """
    entry = """
        schema = 1
        [[issue]]
        id = "heap"
        summary = "It writes past a buffer."
        workaround = "None."
        tests = ["test_a.py::test_taints"]
        cells = { device = "cpu" }
        outcome = "crashed"
        signal = "SIGSEGV"
        intermittent = true
        """
    write(tmp_path / "issues.toml", entry)
    text = 'known_issues = ["issues.toml"]\n' + (ROOT / "matrix.toml").read_text()
    matrix = write(tmp_path / "matrix.toml", text)
    issues = known_issues_of(load_matrix(matrix))
    result, notes = run_suite(tmp_path, suite, matrix=matrix, known_issues=issues)
    assert result.record.status == "passed", result.record.reason
    assert list(outcomes(result)) == ["test_taints", "test_next", "test_same_worker"]
    assert notes["test_taints"] != notes["test_next"] == notes["test_same_worker"]


@pytest.fixture
def two_cores(monkeypatch):
    monkeypatch.setattr("paddle_matrix.system.usable_cores", lambda: 2)


def test_a_split_cell_gives_the_result_of_a_whole_one(tmp_path, two_cores):
    suite = """
    CASES = [pytest.param(n, marks=pytest.mark.about(case=f"case{n}")) for n in range(8)]
    @pytest.mark.parametrize("loader", "ab")
    @pytest.mark.parametrize("n", CASES)
    def test_case(n, loader):
        print(f"output of {n}{loader}")
        if (n, loader) == (2, "a"): os.abort()
        assert n % 3
    def test_unwanted(): pass
    """
    runs = {}
    for parallel in (1, 2):
        folder = tmp_path / str(parallel)
        write(folder / "test_b.py", "import no_such_module")
        options = {"split": True, "deselect": ["*unwanted"]}
        runs[parallel] = run_suite(folder, suite, parallel=parallel, **options)
    (whole, _), (split, notes) = runs.values()

    def told(result):
        cases = [(test, c.outcome, c.message, c.subject) for test, c in result.cases.items()]
        return cases, result.record.reason, result.record.deselected, result.record.dropped

    assert told(split) == told(whole)
    assert len(split.cases) == 17 and split.record.deselected == ["test_a.py::test_unwanted"]
    assert len(notes["import"]) == 2
    for n in (0, 1, 3, 4, 5, 6, 7):
        assert notes[f"test_case[{n}-a]"] == notes[f"test_case[{n}-b]"]
    assert len({notes[f"test_case[{n}-a]"][0][1] for n in range(8)}) == 2
    failure = split.cases["test_a.py::test_case[3-b]"]
    assert failure.message == "AssertionError: assert (3 % 3)"
    assert "in test_case" in failure.detail and "pluggy" not in failure.detail
    log = (tmp_path / "2/results" / AST / "output.log").read_text()
    assert all(log.count(f"output of {n}b\n") == 1 for n in range(8))
    assert all(
        f"output of {n}a" in split.cases[f"test_a.py::test_case[{n}-a]"].log for n in (0, 3, 6)
    )


@pytest.mark.parametrize(
    ("second_share", "status"), [("pass", "passed"), ("os._exit(0)", "broken")]
)
def test_a_share_may_be_empty_but_not_lost(tmp_path, two_cores, second_share, status):
    conftest = f"import os\nif os.getcwd().endswith('share-2'): {second_share}"
    write(tmp_path / "conftest.py", conftest)
    result, _ = run_suite(tmp_path, "def test_only(): pass", parallel=2, split=True)
    assert result.record.status == status, result.record.reason


def test_a_crash_whose_handler_deadlocks_is_a_crash_and_not_a_hang(tmp_path, monkeypatch):
    monkeypatch.setattr("paddle_matrix.running.worker._GLANCE_SECONDS", 0.1)
    suite = """
    import faulthandler
    def test_stuck():
        faulthandler.disable()
        libc = ctypes.CDLL(None)
        libc.signal(signal.SIGABRT, libc.pause)  # in the place of Paddle's handler
        faulthandler.enable(open("worker.stack", "a"))
        os.abort()
    def test_after(): pass
    """
    result, _ = run_suite(tmp_path, suite)
    assert outcomes(result) == {"test_stuck": "crashed", "test_after": "passed"}
    assert result.cases["test_a.py::test_stuck"].failure.signal == "SIGABRT"


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's signal stack")
def test_paddles_crash_report_fits_the_signal_stack(tmp_path):
    """An overflow would damage the heap only now and then, so a guard page makes it certain."""
    suite = """
    import mmap, paddle
    from paddle.inference import Config, create_predictor

    class LinearOfAParameter(paddle.nn.Linear):
        def forward(self, x):
            return paddle.nn.functional.linear(self.row, self.weight, self.bias) + x

    def test_crash(tmp_path):
        net = LinearOfAParameter(6, 6)
        net.row = net.create_parameter([1, 6])
        paddle.jit.save(net, f"{tmp_path}/m", [paddle.static.InputSpec([None, 6])])
        libc, stack = ctypes.CDLL(None), (ctypes.c_size_t * 3)()
        assert libc.sigaltstack(None, stack) == 0
        lowest_page = ctypes.c_void_p(stack[0] + -stack[0] % mmap.PAGESIZE)
        assert libc.mprotect(lowest_page, mmap.PAGESIZE, 0) == 0
        create_predictor(Config(f"{tmp_path}/m.pdmodel", f"{tmp_path}/m.pdiparams"))
    """
    [case] = run_suite(tmp_path, suite, cell=OLD)[0].cases.values()
    assert (case.outcome, case.failure.signal) == ("crashed", "SIGSEGV")
    assert "MarkPDNodesInGraph" in case.failure.frame


def test_a_split_jobs_worker_is_replaced_after_so_many_tests(tmp_path, monkeypatch):
    monkeypatch.setattr("paddle_matrix.running.restarting._TESTS_OF_A_WORKER", 4)
    suite = """
    @pytest.mark.parametrize("number", range(11))
    def test_it(number):
        if number == 1: ctypes.string_at(0)
    """
    result, notes = run_suite(tmp_path, suite, split=True)
    assert list(outcomes(result).values()) == ["passed", "crashed", *["passed"] * 9]
    workers = [notes[f"test_it[{number}]"][0][0] for number in range(11)]
    assert [workers.count(each) for each in dict.fromkeys(workers)] == [2, 4, 4, 1]


def test_the_crash_of_a_fresh_process_has_both_stacks(tmp_path):
    suite = """
    from cellkit.fresh import run_fresh
    def test_child(): run_fresh(ctypes.string_at, 0)
    """
    result, _ = run_suite(tmp_path, suite)
    [fault] = [fault for case in result.cases.values() for fault in case.faults]
    assert "died on SIGSEGV" in fault.text
    assert "in string_at" in fault.text and "C++ Traceback" in fault.text
