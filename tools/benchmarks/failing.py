"""What a suite costs in which every test fails, as after a broken import of a shared helper."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import TOOL, Figure, Usage, measure
from paddle_matrix import resources
from paddle_matrix.config.matrix import load_matrix
from paddle_matrix.results.discovery import read_own_result
from paddle_matrix.results.model import Outcome, count_outcomes

_SUITE = """
import pytest

@pytest.mark.parametrize("number", range({count}))
def test_fails(number):
    assert number < 0
"""


def failures(folder: Path) -> Iterator[Figure]:
    cell = load_matrix(resources.DEFAULT_MATRIX).groups["pir-cpu"][0].id

    def usage(count: int) -> Usage:
        (folder / "test_fails.py").write_text(_SUITE.format(count=count), "utf-8")
        used = measure([*TOOL, "run", cell, "--suite", "test_fails.py"], folder, allowed=(1,))
        result = read_own_result(folder / "results" / cell)
        if result is None or count_outcomes(result.cases.values()) != {Outcome.FAILED: count}:
            raise SystemExit(f"The suite did not give {count} failures, so its time says nothing.")
        return used

    usage(1)  # the install is paid for before the clock starts
    few, many = usage(1000), usage(10_000)
    yield Figure("10,000 failing tests against 1,000", many.wall, few.wall, "s", 12)
