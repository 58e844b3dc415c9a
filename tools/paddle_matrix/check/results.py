"""A check's verdicts as each cell's result, like that of any other kind."""

import sys
from collections.abc import Sequence

from msgspec.structs import replace

from paddle_matrix.check.causes import ExportResult, RouteResult, symptom
from paddle_matrix.check.model import FINE_TUNE, RESUME, NamedModel
from paddle_matrix.config.cells import Cell
from paddle_matrix.faults.signature import PARTICULARS
from paddle_matrix.results.model import (
    PASSING,
    Failure,
    IssueNote,
    Outcome,
    Record,
    Result,
    Status,
    Subject,
    TestResult,
    Verdict,
    decide,
)
from paddle_matrix.running.calls import CellCalls
from paddle_matrix.running.records import as_it_ran
from paddle_matrix.text import printable

_MAX_EXCERPT = 8000


def test_id(model: NamedModel, loader: str, *, with_model: bool) -> str:
    return f"{model.name}::{loader}" if with_model else loader


def cell_result(
    pending: Record,
    cell: Cell,
    calls: CellCalls | Verdict,
    results: Sequence[RouteResult],
    *,
    with_models: bool,
    is_stored: bool = False,
) -> Result:
    """What is stored gets uploaded, so it quotes no value of the user's."""
    own = [each for each in results if each.route.cell is cell]
    routes = {(each.model, each.route.loader): case_of(each, is_stored=is_stored) for each in own}
    for model in dict.fromkeys(each.model for each in own):
        has_pass = any(case.outcome in PASSING for (of, _), case in routes.items() if of is model)
        mended = (
            e for e in own if e.model is model and e.is_mended and isinstance(e, ExportResult)
        )
        references = (each.examination.seen.reference for each in mended)
        if not has_pass and (reference := next(references, None)):
            # The old release did its part, though through none of the loaders that were asked for.
            routes.setdefault((model, reference.route.loader), TestResult(Outcome.PASSED))
        for loader in model.loaders:
            skip = TestResult(Outcome.SKIPPED, f"{loader} does not apply to this device or release")
            routes.setdefault((model, loader), skip)
    cases = {
        test_id(of, loader, with_model=with_models): replace(
            case, subject=Subject(case=of.name if with_models else "", loader=loader)
        )
        for (of, loader), case in routes.items()
    }
    verdict = decide(cases, calls if isinstance(calls, Verdict) else None)
    # Each case here is a model that somebody asked about, so the others cannot stand in for it.
    if verdict.status is Status.PASSED and (off := [t for t in cases if cases[t].off_label]):
        verdict = Verdict(Status.BROKEN, f"{off[0]}: {cases[off[0]].message}")
    issues = {issue.id: issue for each in own if (issue := each.sure_issue)}.values()
    notes = [IssueNote(each.id, each.summary, each.workaround, each.upstream) for each in issues]
    record = replace(pending, status=verdict.status, reason=verdict.reason, known_issues=notes)
    if isinstance(calls, Verdict):
        return Result(record, cases)
    record = as_it_ran(record, cell, calls.environment, calls.launcher.variables, calls.observed)
    return calls.secrets.scrub_result(Result(record, cases))


def case_of(result: RouteResult, *, is_stored: bool = False) -> TestResult:
    ran, verdict = result.ran, result.verdict
    error = verdict.largest_error and min(float(f"{verdict.largest_error:.3g}"), sys.float_info.max)
    case = TestResult(Outcome.PASSED, seconds=round(ran.seconds, 3), largest_error=error)
    if doubt := verdict.doubt:
        message = f"{doubt.word}: {doubt.text}"
        if result.is_off_label:
            return replace(case, outcome=Outcome.SKIPPED, message=message, off_label=True)
        failure = Failure(stage="compare")
        return replace(case, outcome=Outcome.FAILED, message=message, failure=failure)
    if (fault := verdict.fault) is None:
        return case
    message, detail, log = symptom(fault), fault.trace, ran.log
    if is_stored and fault.mismatch:
        detail = ""
    if is_stored and result.route.loader in (RESUME, FINE_TUNE):  # a loss is one of its outputs
        message = PARTICULARS.sub("#", message)
    if is_stored and result.model.request.input and not fault.mismatch:
        message, detail = message if fault.ended_process else PARTICULARS.sub("#", message), ""
    return replace(
        case,
        outcome=Outcome.INCOMPATIBLE if result.is_mended else Outcome(fault.outcome),
        message=f"{message}. {result.which_sample}" if result.which_sample else message,
        detail=printable(detail[-_MAX_EXCERPT:]),
        log=log[-_MAX_EXCERPT:] if detail else "",
        issue=result.sure_issue.id if result.sure_issue else "",
        failure=fault.failure,
    )
