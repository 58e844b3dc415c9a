"""Draws the random graphs once, in one cell, so that every cell gets the same lines."""

import itertools
import re
from collections.abc import Sequence

from paddle_matrix import resources
from paddle_matrix.config.cells import Cell
from paddle_matrix.config.known_issues import load_known_issues
from paddle_matrix.config.matrix import Matrix
from paddle_matrix.errors import UsageError
from paddle_matrix.results.model import Verdict
from paddle_matrix.running.calls import CellCalls, CellPool
from paddle_matrix.text import plural, say

PROBES = "cellkit.random_graphs.probes"

_HOME: str = resources.cell_module("formula.home").WRITTEN_FOR
_BATCH = 250
_SECONDS, _SECONDS_A_GRAPH = 20.0, 0.5
_ATTEMPTS = 5


def graph_names(count: int, seed: int, only_tests: Sequence[str]) -> list[str]:
    """To repeat one test, only its graph is drawn. A wrong id is for the run to refuse."""
    names = [f"seed{seed}.{number}" for number in range(1, count + 1)]
    wanted = set(re.findall(r"seed\d+\.\d+", " ".join(only_tests)))
    return [name for name in names if name in wanted or not only_tests] or names[:1]


def draw(matrix: Matrix, names: Sequence[str]) -> dict[str, str]:
    """Each name's line. No option plays a part, nor any known issue but the built-in ones."""
    entries = load_known_issues(resources.BUILTIN_ISSUES, matrix.file)
    listed = sorted({case for e in entries for each in e.issue.matchers for case in each.cases})
    cell, lines = home_cell(matrix), []
    say(f"Drawing {plural(len(names), 'graph')} in {cell.id}.")
    with CellPool(matrix, [PROBES]) as pool:
        calls = pool.get(cell)
        if isinstance(calls, Verdict):
            raise UsageError(f"--random: the graphs are drawn in {cell.id}, but: {calls.reason}")
        for start in range(0, len(names), _BATCH):
            lines += _grow(calls, names[start : start + _BATCH], listed)
    return dict(zip(names, lines, strict=True))


def home_cell(matrix: Matrix) -> Cell:
    released = [cell for cell in matrix.default_cells() if cell.wheels.is_release]
    if home := [cell for cell in released if cell.wheels.version == _HOME]:
        return home[0]
    say(f"The matrix has no CPU cell of {_HOME}, so a seed gives other graphs than with one.")
    newest = (cell for cell in released if cell.axes["paddle"] == matrix.newest)
    return next(itertools.chain(newest, matrix.default_cells()))


def _grow(calls: CellCalls, names: Sequence[str], listed: list[str], attempt: int = 1) -> list[str]:
    """Eager mode may crash on shapes that nobody meant. That graph is then drawn anew."""
    seeds = [f"{name}/{attempt}" for name in names]
    limit = _SECONDS + _SECONDS_A_GRAPH * len(names)
    answer = calls.call(f"{PROBES}:grow", limit, seeds=seeds, listed=listed)
    if answer.fault is None:
        return list(answer.value)
    if half := len(names) // 2:
        return [*_grow(calls, names[:half], listed), *_grow(calls, names[half:], listed)]
    if attempt == _ATTEMPTS:
        raise UsageError(
            f"--random: {calls.cell.id} cannot draw {names[0]}: {answer.fault.message}"
        )
    return _grow(calls, names, listed, attempt + 1)
