"""What a run does by default, and what it says meanwhile."""

import sys

import pytest

from paddle_matrix.config.matrix import load_matrix
from paddle_matrix.project.sources import Source, sources_of
from paddle_matrix.results.model import Coverage, Tally
from paddle_matrix.running import capacity
from paddle_matrix.running.job import Job
from paddle_matrix.running.progress import Progress
from support import AST, ROOT, make_result, write_matrix

GIB = 2**30


@pytest.fixture
def at_a_time(monkeypatch, tmp_path):
    def count(*patterns, cores=8, gib=64, own=False, has_gpu=False):
        probe = f'probe = [{sys.executable!r}, "-c", "exit({int(not has_gpu)})"]\n# '
        matrix = load_matrix(write_matrix(tmp_path / "m.toml", change={"probe = ": probe}))
        monkeypatch.setattr("paddle_matrix.system.usable_cores", lambda: cores)
        monkeypatch.setattr(capacity, "free_memory", lambda: gib * GIB)
        sources = [*sources_of(matrix), *([Source(tmp_path, (), builtin=False)] if own else [])]
        return capacity.cells_at_a_time(Job(matrix, sources, 60), matrix.select(patterns))

    return count


def test_the_built_in_suites_take_the_cores_as_far_as_memory_allows(at_a_time):
    assert at_a_time("pir-cpu") == 2
    assert at_a_time("*-cpu-*") == 8
    assert at_a_time("*-cpu-*", gib=7) == 3
    assert at_a_time("*-cpu-*", gib=1) == 1


def test_a_users_tests_and_an_accelerator_get_the_machine_to_themselves(at_a_time):
    assert at_a_time("pir-cpu", own=True) == 1
    assert at_a_time("pir-cpu", "pir-cuda", has_gpu=True) == 1
    assert at_a_time("pir-cpu", "pir-cuda", has_gpu=False) == 2


def test_a_containers_limit_counts(monkeypatch, tmp_path):
    (tmp_path / "none").write_text("max\n")
    (tmp_path / "small").write_text("1000\n")
    files = [tmp_path / name for name in ("absent", "none", "small")]
    monkeypatch.setattr(capacity, "_CONTAINER_LIMITS", files)
    assert capacity.free_memory() == 1000


def test_a_log_gets_a_line_of_progress_now_and_then(monkeypatch, capsys):
    cell, progress = load_matrix(ROOT / "matrix.toml").by_id[AST], Progress(1)
    for done in range(1, 10):
        monkeypatch.setattr("time.monotonic", lambda done=done: 7.0 * done)
        progress.testing(cell, done, 9)
    said = ["running 9 tests", "4 of 9 tests done", "7 of 9 tests done"]
    assert capsys.readouterr().err.splitlines() == [f"{AST}: {each}" for each in said]


@pytest.mark.parametrize("filters", [[], ["-k pool"]])
def test_only_a_whole_census_prints_its_gaps(cli, filters):
    tally = Tally(["relu"], {}, ["conv2d"])
    make_result("results", kind="census", filters=filters, coverage=Coverage(tally, tally))
    assert ("Not covered" in cli("grid").words) == (not filters)
