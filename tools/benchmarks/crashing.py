"""What a crash costs with workers that are forked, against workers that import Paddle anew."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import TOOL, Figure, environment, measure
from paddle_matrix import resources
from paddle_matrix.config.matrix import load_matrix
from paddle_matrix.results.discovery import read_own_result
from paddle_matrix.running.supervisor import NO_FORK_VARIABLE

_CRASHES = 10
_SUITE = """
import ctypes, pytest

@pytest.mark.parametrize("number", range({crashes}))
def test_crash(number):
    ctypes.string_at(0)

def test_after():
    pass
"""


def crash(folder: Path) -> Iterator[Figure]:
    """In a user's suite, which is the dearer kind: each worker starts pytest and collects."""
    cell = load_matrix(resources.DEFAULT_MATRIX).groups["pir-cpu"][0].id

    def seconds(crashes: int, no_fork: str) -> float:
        (folder / "test_crashes.py").write_text(_SUITE.format(crashes=crashes), "utf-8")
        command = [*TOOL, "run", cell, "--suite", "test_crashes.py"]
        usage = measure(command, folder, environment(**{NO_FORK_VARIABLE: no_fork}), (0, 1))
        result = read_own_result(folder / "results" / cell)
        if result is None or sum(case.ended_process for case in result.cases.values()) != crashes:
            raise SystemExit(f"The suite did not give {crashes} crashes, so its time says nothing.")
        return usage.wall

    seconds(0, "")  # the install is paid for before the clock starts
    forked, anew = ((seconds(_CRASHES, way) - seconds(0, way)) / _CRASHES for way in ("", "1"))
    yield Figure("One crash with forking against without", forked, anew, "s", 0.2)
