"""What a crash costs with a forked worker or a spare one, against one that starts only then."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import TOOL, Figure, environment, measure
from paddle_matrix import resources
from paddle_matrix.config.matrix import load_matrix
from paddle_matrix.results.discovery import read_own_result
from paddle_matrix.running.supervisor import NO_FORK_VARIABLE

_CRASHES = 10
_SUITE = """
import ctypes, pytest, time

@pytest.mark.parametrize("number", range({crashes}))
def test_crash(number):
    time.sleep({seconds})
    ctypes.string_at(0)

def test_after():
    pass
"""
_WITHOUT_SPARES = """
import sys
from paddle_matrix.cli import main
from paddle_matrix.running.launcher import Launcher
assert Launcher._keep_a_spare
Launcher._keep_a_spare = lambda self: None
sys.exit(main())
"""


def crash(folder: Path) -> Iterator[Figure]:
    """In a user's suite, which is the dearer kind: each worker starts pytest and collects."""
    cell = load_matrix(resources.DEFAULT_MATRIX).groups["pir-cpu"][0].id

    def cost(tool: list[str], no_fork: str, seconds: float = 0) -> float:
        """Of one crash, without the seconds of tests before it."""
        whole, start = (timed(tool, no_fork, crashes, seconds) for crashes in (_CRASHES, 0))
        return (whole - start) / _CRASHES - seconds

    def timed(tool: list[str], no_fork: str, crashes: int, seconds: float) -> float:
        suite = _SUITE.format(crashes=crashes, seconds=seconds)
        (folder / "test_crashes.py").write_text(suite, "utf-8")
        command = [*tool, "run", cell, "--suite", "test_crashes.py"]
        usage = measure(command, folder, environment(**{NO_FORK_VARIABLE: no_fork}), (0, 1))
        result = read_own_result(folder / "results" / cell)
        if result is None or sum(case.ended_process for case in result.cases.values()) != crashes:
            raise SystemExit(f"The suite did not give {crashes} crashes, so its time says nothing.")
        return usage.wall

    timed(TOOL, "", 0, 0)  # the install is paid for before the clock starts
    anew = cost([sys.executable, "-c", _WITHOUT_SPARES], "1", 1)
    yield Figure("One crash with forking against a new process", cost(TOOL, ""), anew, "s", 0.2)
    spare = cost(TOOL, "1", 1)
    yield Figure("One crash with a spare worker against a new process", spare, anew, "s", 0.5)
