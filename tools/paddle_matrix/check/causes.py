"""A check's failures, each cause once, with the known issues that fit it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from paddle_matrix.check.examination import OFF_LABEL, UNPROVED, Examination
from paddle_matrix.check.judging import Judgement
from paddle_matrix.check.routes import ExportRunner, Route
from paddle_matrix.config.issue_schema import KnownIssue
from paddle_matrix.config.known_issues import Entry
from paddle_matrix.exports.graph import Graph
from paddle_matrix.faults.matching import KnownFaults, is_telling, observed_facts
from paddle_matrix.faults.signature import MISMATCHES, signature_of
from paddle_matrix.results.fault import Fault
from paddle_matrix.running.calls import CellCalls
from paddle_matrix.text import one_line

_OUR_VERDICTS = {UNPROVED: "unproved", OFF_LABEL: "off-label"}
_OF_SHAPES = re.compile(r"(?i)\b(dimension|shape)")  # which unfit inputs give too
_STAGES = {"load": "does not load", "run": "does not run"}


@dataclass(frozen=True)
class RouteResult:
    """One route of one model, and its verdict."""

    examination: Examination
    route: Route
    judgement: Judgement
    issues: Sequence[KnownIssue]

    @property
    def is_of_other_format(self) -> bool:
        return not self.route.reads(self.examination.model.export.graph)

    @property
    def is_unproved(self) -> bool:
        return bool(self.judgement.fault and self.judgement.fault.exception == UNPROVED)

    @property
    def is_off_label(self) -> bool:
        return bool(self.judgement.fault and self.judgement.fault.exception == OFF_LABEL)

    @property
    def may_be_misfed(self) -> bool:
        """It raised as it ran, and no route does better."""
        fault, examination = self.judgement.fault, self.examination
        is_raised = bool(fault and fault.stage == "run" and not fault.ended_process)
        return is_raised and not self.issues and all(r.fault for r in examination.runs.values())

    @property
    def sure_issue(self) -> KnownIssue | None:
        """Wrong numbers in a large model can have any cause, whichever operators it holds."""
        fault = self.judgement.fault
        if fault is None or fault.mismatch not in ("", "count") or len(self.issues) != 1:
            return None
        is_vague = fault.outcome == "timeout" or _OF_SHAPES.search(fault.message)
        return None if is_vague and not is_telling(self.issues[0]) else self.issues[0]


@dataclass
class Cause:
    fault: Fault
    places: list[RouteResult] = field(default_factory=list)


def places_of(
    examination: Examination, runner: ExportRunner, entries: Sequence[Entry]
) -> Iterator[RouteResult]:
    graph = examination.model.export.graph
    for cell in examination.cells:
        for route in (
            examination.routes(cell) if isinstance(runner.pool.get(cell), CellCalls) else ()
        ):
            verdict = examination.verdict(route)
            issues = cited(entries, runner, route, graph, verdict.fault) if verdict.fault else []
            yield RouteResult(examination, route, verdict, issues)


def cited(
    entries: Sequence[Entry], runner: ExportRunner, route: Route, graph: Graph, fault: Fault
) -> list[KnownIssue]:
    facts = observed_facts(route.cell.axes, runner.calls(route.cell).observed)
    loaders = [route.loader]
    if route.script:  # a user's own settings can meet the faults of either Predictor
        loaders += ["predictor", "predictor-onednn"]
    if route.loader == "predictor-no-passes":
        loaders.append("predictor")
    return KnownFaults(entries, facts).of_model(loaders, graph, fault)


def causes_of(places: Sequence[RouteResult]) -> list[Cause]:
    causes: dict[object, Cause] = {}
    for place in places:
        if fault := place.judgement.fault:
            key: object = signature_of(fault)
            if place.sure_issue:
                key = place.sure_issue.id
            elif fault.mismatch or fault.outcome == "timeout":
                key = key, place.examination.model, place.judgement.run > 0
            causes.setdefault(key, Cause(fault)).places.append(place)
    return sorted(causes.values(), key=lambda cause: cause.places[0].is_of_other_format)


def word_for(fault: Fault) -> str:
    if fault.exception in _OUR_VERDICTS:
        return _OUR_VERDICTS[fault.exception]
    if fault.ended_process:
        return fault.outcome
    return MISMATCHES.get(fault.mismatch) or _STAGES.get(fault.stage, fault.outcome)


def symptom(fault: Fault) -> str:
    """In one line. A crash has the pass or the function from Paddle's own stack."""
    if fault.mismatch or fault.exception in _OUR_VERDICTS:
        return one_line(fault.text.partition("\n")[0])
    if not fault.ended_process:
        return fault.message + (f" in {fault.frames[0]}" if fault.frames else "")
    place = fault.failure.frame
    if fault.pass_name and fault.pass_name not in place and "pass" not in fault.text:
        place += f", called by {fault.pass_name}"
    doing = {"load": " while it loaded", "run": " while it ran"}.get(fault.stage, "")
    return fault.text.partition("; killed")[0] + doing + (f", in {place}" if place else "")
