"""The outcome of a check in plain words: where the model works, and what to do where not."""

import re
from collections.abc import Iterator

from paddle_matrix.check.model import Check
from paddle_matrix.config.loaders import READING_OTHER_FORMAT
from paddle_matrix.grid.model import Column, Grid
from paddle_matrix.results.model import FAILING, PASSING, Case, Outcome
from paddle_matrix.text import Table, natural, one_line

_STAGES = {"load": "does not load", "run": "does not run", "compare": "wrong numbers"}
_BY_MESSAGE = {
    r"\w+ is not right|MUST be pir::\w+Attribute": (
        "The model was saved by a newer release, whose operators this one does not know. "
        "Upgrade, or export it again with the oldest release that has to read it."
    ),
    "ConvertPirAttribute2RuntimeAttribute": (
        "oneDNN cannot run one of its operators in this release. Call `config.disable_onednn()`."
    ),
}
_WRONG_NUMBERS = "Find out where the outputs part with `paddle-matrix bisect --model`."
_PDMODEL_UNDER_PIR = (
    "Under PIR this loader reads only .json models, and says that a .pdmodel's path does not "
    "exist. Set FLAGS_enable_pir_api=0, or use the Predictor."
)
_JSON_UNDER_LEGACY = (
    "Without PIR this loader reads only .pdmodel files. Set FLAGS_enable_pir_api=1, or use the "
    "Predictor."
)
_JSON_BEFORE_3 = (
    "Releases before 3.0 cannot read .json models. Upgrade, or export the model again with "
    "FLAGS_enable_pir_api=0."
)


def explain(grid: Grid, check: Check) -> Grid:
    grid.columns.sort(key=lambda column: natural(column.axes["paddle"]))
    rows = [
        [column.id, *(_word(column, loader) for loader in check.loaders)] for column in grid.columns
    ]
    grid.tables = [
        Table(f"Check of {one_line(str(check.request.model))}", ["", *check.loaders], rows)
    ]
    notes = [*_setting(check), *_warnings(grid, check), *_verdicts(grid, check)]
    grid.notes = [one_line(note, 2000) for note in notes]
    grid.extra = {"reference": check.reference}
    return grid


def _word(column: Column, loader: str) -> str:
    case = column.cases.get(loader)
    if case is None:
        return column.status
    return "works" if case.outcome in PASSING else _stage(case)


def _stage(case: Case) -> str:
    if case.failure is None or case.ended_process:
        return case.outcome
    if case.failure.exception == "NoReference":
        return "unproved"
    return _STAGES.get(case.failure.stage, case.outcome)


def _setting(check: Check) -> Iterator[str]:
    fed = zip(check.inputs, check.arrays, strict=True)
    inputs = "; ".join(f"{each.name} {array.dtype} {list(array.shape)}" for each, array in fed)
    yield f"Inputs: {inputs or 'none'}."
    if check.reference:
        request = check.request
        tolerances = f"rtol {request.rtol:g} and atol {request.atol:g}"
        yield f"Reference: {check.reference}, within {tolerances}."
    else:
        yield "No reference ran, so nothing is green."
    if check.guesses:
        yield (
            f"The model leaves dimensions open, so they were guessed: {' '.join(check.guesses)}. "
            "Pass --shape with the sizes that you really use."
        )


def _warnings(grid: Grid, check: Check) -> Iterator[str]:
    for weakness in check.weaknesses():
        yield f"Warning: {weakness}, so the comparison means little. Pass real data with --input."
    if check.reference_optimises:
        yield "Warning: the reference's loader rewrites the graph, so it may be the wrong one."
    passes = sum(column.counts.get(Outcome.PASSED, 0) for column in grid.columns)
    if passes == 1 and not check.request.expect:
        yield "Warning: only the reference ran, so it was compared with nothing. Pass --expect."


def _verdicts(grid: Grid, check: Check) -> Iterator[str]:
    works: dict[str, list[str]] = {}
    fails: dict[tuple[str, str], dict[str, list[str]]] = {}
    for column in grid.columns:
        if passing := [name for name, case in column.cases.items() if case.outcome in PASSING]:
            everywhere = set(passing) >= set(check.loaders) and len(passing) > 1
            works.setdefault("every loader" if everywhere else ", ".join(passing), []).append(
                column.id
            )
        for loader, case in column.cases.items():
            if case.outcome in FAILING:
                advice = _advice(column, loader, case, check.is_pir)
                exception = f"{case.failure.exception}: " if case.failure else ""
                cause = case.message.removeprefix(exception)
                key = f"{_stage(case)}: {one_line(cause, 160)}", advice
                fails.setdefault(key, {}).setdefault(column.id, []).append(loader)
    for loaders, cells in works.items():
        yield f"It works on {', '.join(cells)}, through {loaders}."
    if not works:
        yield "It works nowhere."
    for (cause, advice), places in fails.items():
        where = " and ".join(f"{cell} ({', '.join(loaders)})" for cell, loaders in places.items())
        yield f"It fails on {where}: {cause.rstrip('.')}. {advice}"


def _advice(column: Column, loader: str, case: Case, is_pir: bool) -> str:
    observed = next(iter(column.records.values())).observed
    if is_pir and observed["paddle"].startswith(("1.", "2.")):
        return _JSON_BEFORE_3
    if is_pir != observed["pir"] and loader not in READING_OTHER_FORMAT:
        return _JSON_UNDER_LEGACY if is_pir else _PDMODEL_UNDER_PIR
    if case.failure and case.failure.mismatch:
        return _WRONG_NUMBERS
    return next((text for found, text in _BY_MESSAGE.items() if re.search(found, case.message)), "")
