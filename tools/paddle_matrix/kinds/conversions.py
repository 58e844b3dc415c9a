"""The results of `census --convert`: the census's cases, through each step of `convert`."""

from collections import Counter
from collections.abc import Mapping

from paddle_matrix.kinds.census import CENSUS
from paddle_matrix.kinds.kind import Kind, wheel_options
from paddle_matrix.results.model import FAILING, Outcome, TestResults
from paddle_matrix.text import Table

UP, DOWN, BACK, REPAIR, REPAIR_ERROR = "up", "down", "back", "repair", "repair-error"
STEPS = {
    UP: "up, from a .pdmodel",
    DOWN: "down, to the oldest 3.x",
    BACK: "back, to a .pdmodel",
    REPAIR: "repair of wrong numbers or a crash",
    REPAIR_ERROR: "repair of an error",
}

_LEGEND = (
    "A case counts if `jit.load` is right on it at the start. The first three steps take the "
    "float32 cases through `jit`, and the repairs take those that the default Predictor fails. A "
    "case is wrong if it was handed over, and then differs from eager mode."
)


def file_of(step: str) -> str:
    """What the ids of its tests begin with."""
    return f"convert/{step}"


def _tally(by_cell: Mapping[str, TestResults]) -> list[Table]:
    rows = []
    for cell, cases in by_cell.items():
        for step, words in STEPS.items():
            counts = Counter(each.outcome for each in cases.values() if each.subject.step == step)
            if total := counts.total():
                proved, wrong = counts[Outcome.PASSED], sum(counts[each] for each in FAILING)
                numbers = (total, proved, counts[Outcome.SKIPPED], wrong, f"{proved / total:.1%}")
                rows.append([words, cell, *map(str, numbers)])
    header = ["step", "cell", "cases", "proved", "refused", "wrong", "share proved"]
    return [Table("Conversions", header, rows, _LEGEND)] if rows else []


CONVERSIONS = Kind(
    name="convert",
    subfolder="convert",
    sources=lambda matrix: [],
    cells=CENSUS.cells,
    settings=lambda matrix: None,
    runs_one_test=False,
    resumes=False,
    is_judged_anew=False,
    required_by=lambda policy: False,
    gaps=lambda matrix, policy, cell, record, cases: [],
    command="paddle-matrix census {} --convert",
    command_for=lambda cell: f"paddle-matrix census {cell.id} --convert{wheel_options(cell)}",
    outside_signoff=tuple(map(file_of, STEPS)),
    tables=_tally,
)
