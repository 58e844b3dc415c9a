"""One cell's census: against a bare loop over its cases, and split against whole."""

import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import TOOL, Figure, measure
from paddle_matrix import resources
from paddle_matrix.config.known_issues import known_issues_of
from paddle_matrix.config.matrix import load_matrix
from paddle_matrix.kinds import CENSUS
from paddle_matrix.results.discovery import read_own_result
from paddle_matrix.results.model import Result

# The same exports, loads and comparisons, with no pytest, no supervision and no results.
_BARE_LOOP = """
import json, os, pathlib, sys, tempfile
from cellkit.cases.variants import with_variants
CASES = with_variants()
from cellkit.cell import current_cell
from cellkit.loaders import FILE_LOADERS
from cellkit.tolerances import assert_runs_alike

cell, folder = current_cell(), pathlib.Path(tempfile.mkdtemp(dir="."))
for name in json.loads(pathlib.Path("cases.json").read_text()):
    try:
        samples = CASES[name].export(cell, folder / name / "model")
    except BaseException:
        continue
    for load in FILE_LOADERS.values():
        try:
            run = load(folder / name / "model", cell)
            assert_runs_alike(run, samples, CASES[name].dtype, (cell.rtol, cell.atol))
        except Exception:
            pass
os._exit(0)
"""


def census(folder: Path) -> Iterator[Figure]:
    """The census runs whole, so its time includes the crashes and the ways of saving."""
    cell = load_matrix(resources.DEFAULT_MATRIX).default_cells()[-1].id
    measure([*TOOL, "envs", "build", cell], folder)
    two, one = (measure([*TOOL, "census", cell, "-j", j, "--results", j], folder) for j in "21")
    split, whole = (_result(folder / jobs, cell) for jobs in "21")
    unsteady = {test for each in (split, whole) for test in _unsteady(each)}
    if _outcomes(split, unsteady) != _outcomes(whole, unsteady):
        raise SystemExit("-j 1 and -j 2 gave different outcomes, so their times do not compare.")

    fatal = {c.subject.case for t, c in whole.cases.items() if c.ended_process or t in unsteady}
    names = dict.fromkeys(case.subject.case for case in whole.cases.values() if case.subject.calls)
    (folder / "cases.json").write_text(json.dumps([n for n in names if n not in fatal]), "utf-8")
    assert whole.record.python is not None
    bare = measure([whole.record.python, "-c", _BARE_LOOP], folder, whole.record.variables)
    yield Figure("One cell's census against a bare loop", one.wall, bare.wall, "s", 1.3)
    yield Figure("One cell's census with `-j 2` against `-j 1`", two.wall, one.wall, "s", 1 / 1.6)
    yield Figure("The census against its limit, peak memory", one.mib, 2048, "MiB", 1)


def variants(folder: Path) -> Iterator[Figure]:
    cell = load_matrix(resources.DEFAULT_MATRIX).default_cells()[-1].id
    measure([*TOOL, "envs", "build", cell], folder)
    command = [*TOOL, "census", cell, "-j", "2"]
    whole = measure([*command, "--results", "whole"], folder)
    plain = measure([*command, "--results", "plain", "--", "-k", "not computed"], folder)
    yield Figure("A census with its variants against without", whole.wall, plain.wall, "s", 2)


def _result(results: Path, cell: str) -> Result:
    result = read_own_result(CENSUS.folder(results, cell))
    assert result is not None
    return result


def _unsteady(result: Result) -> list[str]:
    """The tests of memory errors."""
    matrix = load_matrix(resources.DEFAULT_MATRIX)
    issues = {entry.issue.id for entry in known_issues_of(matrix) if entry.issue.intermittent}
    return [test for test, case in result.cases.items() if case.issue in issues]


def _outcomes(result: Result, but: set[str]) -> dict[str, str]:
    return {test: case.outcome for test, case in result.cases.items() if test not in but}
