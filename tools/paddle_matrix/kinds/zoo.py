"""The results of `zoo`: one small model of each family, through `check --train`."""

from collections.abc import Mapping

from paddle_matrix.kinds.census import CENSUS
from paddle_matrix.kinds.kind import Kind, wheel_options
from paddle_matrix.results.model import FAILING, SEVERITY, Outcome, TestResults
from paddle_matrix.text import Mark, Table, natural

ZOO_FILE = "suites/jobs/zoo.py"

_LEGEND = (
    "Each model goes through eager mode, its export, the four loaders, and resumed and fine-tuned "
    "training. A square names the routes that are not right, with ! where no known issue says why."
)


def _by_model(by_cell: Mapping[str, TestResults]) -> list[Table]:
    cells = sorted(by_cell, key=lambda cell: natural(cell.rpartition("-")[2]))
    models = sorted({case.subject.case for cases in by_cell.values() for case in cases.values()})
    rows, marks = [[model] for model in models], {}
    for down, model in enumerate(models):
        for across, cell in enumerate(cells, 1):
            own = {test: e for test, e in by_cell[cell].items() if e.subject.case == model}
            right = (Outcome.PASSED, Outcome.FIXED, Outcome.SKIPPED)
            wrong = {test: each for test, each in own.items() if each.outcome not in right}
            names = (
                e.subject.loader + ("!" if e.outcome in FAILING else "") for e in wrong.values()
            )
            rows[down].append(", ".join(names) or ("right" if own else ""))
            if own:
                worst = max((e.outcome for e in own.values()), key=SEVERITY.__getitem__)
                marks[down, across] = Mark(worst, cell, list(wrong or own))
    return [Table("The zoo", ["model", *cells], rows, _LEGEND, marks)] if rows else []


ZOO = Kind(
    name="zoo",
    subfolder="zoo",
    sources=lambda matrix: [],
    cells=CENSUS.cells,
    settings=lambda matrix: None,
    runs_one_test=False,
    resumes=False,
    required_by=lambda policy: False,
    gaps=lambda matrix, policy, cell, record, cases: [],
    command="paddle-matrix zoo {}",
    command_for=lambda cell: f"paddle-matrix zoo {cell.id}{wheel_options(cell)}",
    outside_signoff=(ZOO_FILE,),
    tables=_by_model,
)
