"""pytest's plug-ins that run a test again or elsewhere, or that judge a session as a whole."""

import pytest

from support import AST, known_issues, make_wheel, tool, write, write_matrix

pytestmark = pytest.mark.paddle

SUITE = """
    import ctypes, itertools, os, pytest
    tries = {name: itertools.count() for name in ("whole", "subtest", "skip")}

    @pytest.mark.flaky(reruns=2)
    def test_second_time(): assert next(tries["whole"]), "not yet"
    @pytest.mark.flaky(reruns=2)
    def test_never(): assert False
    @pytest.mark.flaky(reruns=2)
    def test_subtest_the_second_time(subtests):
        with subtests.test(): assert next(tries["subtest"]), "not yet"
    @pytest.mark.flaky(reruns=2)
    def test_skips_the_second_time():
        assert next(tries["skip"]), "not yet"
        pytest.skip("gone")
    def test_lost_in_a_subtest(subtests):
        with subtests.test(): raise KeyError("lost")

    def test_in_the_proved_process(): assert "PYTEST_XDIST_WORKER" not in os.environ

    @pytest.mark.dependency()
    def test_save(): pass
    @pytest.mark.dependency()
    def test_crash(): ctypes.string_at(0)
    @pytest.mark.dependency(depends=["test_save"])
    def test_load(): assert "saved" == "loaded"
    @pytest.mark.dependency(depends=["test_crash"])
    def test_needs_the_crash(): assert False
    """
OLDER_SUITE = """
    import itertools, pytest
    from paddle.pir_utils import OldIrGuard
    tries = itertools.count()

    def test_version(): assert pytest.__version__.startswith("8.4")
    @pytest.mark.forked
    def test_forked_off_label():
        with OldIrGuard(): pass
    @pytest.mark.forked
    def test_forked_fails(): assert 3 == 4
    @pytest.mark.forked
    def test_forked_passes(): pass
    @pytest.mark.flaky(retries=2)
    def test_retried(): assert next(tries), "not yet"
    """
COVERED = """
    import ctypes, pathlib, mylib
    def test_first(): mylib.first()
    def test_lost(): raise KeyError("lost")
    def test_once():
        marker = pathlib.Path("tried")
        assert marker.exists() or marker.touch()
    def test_crash(): ctypes.string_at(0)
    def test_second(): mylib.second()
    """
KNOWN = {
    "test_lost*": 'outcome = "failed"\nexception = "KeyError"\nmessage = "lost"',
    "test_crash": 'outcome = "crashed"\nsignal = "SIGSEGV"',
}


def make_project(folder, requirements):
    write(folder / "requirements.txt", requirements.replace(" ", "\n"))
    change = {"packages = [": 'packages = ["-r requirements.txt",'}
    write_matrix(folder / "matrix.toml", change=change)
    return folder


def run(folder, file, suite, *more, known=KNOWN):
    write(folder / file, suite)
    issues = ["--known-issues", known_issues(folder, file, known)] if known else []
    tool(folder, "run", AST, "--suite", file, *issues, *more)
    return tool(folder, "grid", "--format", "json")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    plug_ins = "pytest-rerunfailures pytest-xdist pytest-dependency pytest-cov"
    folder = tmp_path_factory.mktemp("plug_ins")
    library = {"mylib/__init__.py": "def first():\n    return 1\ndef second():\n    return 2\n"}
    write(folder / "mylib/__init__.py", library["mylib/__init__.py"])
    wheel = make_wheel(folder / "dist", "mylib", files=library)
    return make_project(folder, f"{plug_ins} dist/{wheel.name}")


@pytest.fixture(scope="module")
def grid(project):
    return run(project, "test_it.py", SUITE, "--", "-n", "2")


@pytest.fixture(scope="module")
def older_grid(tmp_path_factory):
    folder = make_project(tmp_path_factory.mktemp("older"), "pytest<9 pytest-forked pytest-retry")
    return run(folder, "test_it.py", OLDER_SUITE, known=None)


def test_what_passes_on_a_rerun_is_flaky(grid, older_grid):
    for ran, test in (
        (grid, "test_second_time"),
        (grid, "test_subtest_the_second_time"),
        (older_grid, "test_retried"),
    ):
        assert ran.outcomes()[test] == "flaky"
        assert "not yet" in ran.test(test)["messages"][AST]
    assert (
        grid.outcomes()["test_never"] == grid.outcomes()["test_skips_the_second_time"] == "failed"
    )


def test_xdist_is_switched_off(grid):
    assert grid.outcomes()["test_in_the_proved_process"] == "passed"


def test_a_listed_failure_in_a_subtest_is_known(grid):
    assert grid.outcomes()["test_lost_in_a_subtest"] == "known"
    assert "(exit)" not in grid.outcomes()


def test_a_test_that_depends_on_one_before_a_crash_still_runs(grid):
    outcomes = [grid.outcomes()[f"test_{name}"] for name in ("crash", "load", "needs_the_crash")]
    assert outcomes == ["known", "failed", "skipped"]


def test_a_forked_test_keeps_its_label_and_its_assertion(older_grid):
    assert older_grid.outcomes()["test_version"] == "passed"
    assert older_grid.outcomes()["test_forked_passes"] == "passed"
    assert older_grid.test("test_forked_off_label")["off_label"] == [AST]
    assert "assert 3 == 4" in older_grid.test("test_forked_fails")["messages"][AST]


@pytest.mark.parametrize(
    ("chosen", "status"),
    [
        ("first or lost or once", "failed"),  # half is covered, beside a known issue and a flake
        ("test_", "passed"),  # all is covered, but by no one worker
    ],
)
def test_too_little_coverage_is_red_whatever_else_failed(project, chosen, status):
    (project / "tried").unlink(missing_ok=True)
    covering = ["--", "--cov=mylib", "--cov-fail-under=95", "-k", chosen]
    ran = run(project, "test_covered.py", COVERED, "--retries", "1", *covering)
    assert (ran.statuses[AST], ran.outcomes()["test_once"]) == (status, "flaky")
    assert ("(exit)" in ran.outcomes()) == (status == "failed")
