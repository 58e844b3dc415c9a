"""The results of `census --random`: graphs of the census's cases, through every loader."""

from collections.abc import Mapping

from paddle_matrix.kinds.census import CENSUS
from paddle_matrix.kinds.kind import Kind, wheel_options
from paddle_matrix.project.sources import builtin_source
from paddle_matrix.results.model import FAILING, Outcome, TestResults
from paddle_matrix.text import Table

JOB_FILE = "suites/jobs/random_graphs.py"

_LEGEND = "A cause is a known issue, or else one smallest graph that fails in one way."


def _tally(by_cell: Mapping[str, TestResults]) -> list[Table]:
    header = ["cell", "graphs", "failed", "known causes", "new causes"]
    rows = [[cell, *map(str, _counts(cases))] for cell, cases in by_cell.items() if cases]
    return [Table("Random graphs", header, rows, _LEGEND)] if rows else []


def _counts(cases: TestResults) -> list[int]:
    ran = [each for each in cases.values() if each.subject.case and each.outcome != Outcome.SKIPPED]
    known = [each for each in ran if each.outcome is Outcome.KNOWN]
    new = [each for each in ran if each.outcome in FAILING]
    return [
        len({each.subject.case for each in ran}),
        len({each.subject.case for each in (*known, *new)}),
        len({each.issue for each in known}),
        len({each.message for each in new}),
    ]


RANDOM = Kind(
    name="random",
    subfolder="random",
    sources=lambda matrix: [builtin_source("jobs", "random_graphs.py")],
    cells=CENSUS.cells,
    settings=lambda matrix: matrix.file.deselect,
    runs_one_test=True,
    is_judged_anew=False,  # its causes were found by running smaller graphs
    required_by=lambda policy: False,
    gaps=lambda matrix, policy, cell, record, cases: [],
    command="paddle-matrix census {} --random 2000",
    command_for=lambda cell: f"paddle-matrix census {cell.id} --random 2000{wheel_options(cell)}",
    outside_signoff=(JOB_FILE,),
    tables=_tally,
)
