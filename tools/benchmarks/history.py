"""The history of a year of nightly runs, against that of a tenth of it."""

import filecmp
import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.measuring import TOOL, Figure, best_of, in_another_process
from paddle_matrix import reports
from paddle_matrix.grid.merge import grid_of
from paddle_matrix.results.model import Outcome, Record, Result, TestResult, decide
from paddle_matrix.results.store import write_result

_RUNS, _FEWER, _CELLS, _TESTS = 365, 36, 15, 500
_FAILING = 0.001


def history(folder: Path) -> Iterator[Figure]:
    in_another_process(_write_runs, folder)
    figures = []
    for kind, suffix in (("grid JSON", ".json"), ("result folders", "")):
        runs = [f"night-{number:03}{suffix}" for number in range(_RUNS)]
        commands = [
            [*TOOL, "history", *runs[:count], "-o", f"{count}{suffix}.html"]
            for count in (_RUNS, _FEWER)
        ]
        year, tenth = best_of(3, commands, folder, allowed=(0, 1))
        figures += [
            Figure(f"{_RUNS} runs against {_FEWER}, as {kind}", year.cpu, tenth.cpu, "s", 12),
            Figure("The same against its limit, peak memory", year.mib, 500, "MiB", 1),
        ]
    for count in (_RUNS, _FEWER):
        if not filecmp.cmp(folder / f"{count}.html", folder / f"{count}.json.html", shallow=False):
            raise SystemExit(f"{count} runs gave another history as folders than as grid JSON.")
    yield from figures


def _write_runs(folder: Path) -> None:
    rng, first = random.Random(0), datetime(2026, 1, 1, tzinfo=UTC)
    usual = {f"suites/test_{n // 50}.py::test_it[{n}]": rng.expovariate(10) for n in range(_TESTS)}
    for night in range(_RUNS):
        results, machine = [], rng.uniform(1, 2)
        for number in range(_CELLS):
            axes = {"ir": "pir", "device": "cpu", "graph": "ast", "paddle": f"3.{number}.0"}
            cases = {
                test: TestResult(
                    Outcome.FAILED if rng.random() < _FAILING else Outcome.PASSED,
                    seconds=round(seconds * machine * rng.uniform(0.8, 1.25), 3),
                )
                for test, seconds in usual.items()
            }
            started = (first + timedelta(days=night)).isoformat()
            cell, status = "-".join(axes.values()), decide(cases).status
            record = Record(id=cell, status=status, axes=axes, attempt=started, started=started)
            results.append(Result(record, cases))
            write_result(folder / f"night-{night:03}" / cell, results[-1])
        grid = reports.render(grid_of(results), "json")
        (folder / f"night-{night:03}.json").write_text(grid, "utf-8")
