"""A check's failures, each cause once, with the known issues that fit it."""

import dataclasses
import re
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field

from paddle_matrix.check.examination import Examination
from paddle_matrix.check.model import FINE_TUNE, RESUME, NamedModel
from paddle_matrix.check.routes import ExportRunner, Route, RunOutput
from paddle_matrix.check.verdicts import RouteVerdict
from paddle_matrix.config.cells import Cell
from paddle_matrix.config.issue_schema import KnownIssue
from paddle_matrix.config.known_issues import Entry
from paddle_matrix.config.loaders import ALL_LOADERS
from paddle_matrix.exports.graph import PIR, Graph
from paddle_matrix.exports.listing import newest_format
from paddle_matrix.faults.matching import KnownFaults, is_telling, observed_facts
from paddle_matrix.faults.signature import MISMATCHES, signature_of
from paddle_matrix.results.fault import Fault
from paddle_matrix.running.calls import CellCalls
from paddle_matrix.text import one_line

_OF_SHAPES = re.compile(r"(?i)\b(dimension|shape)")  # which unfit inputs give too
_STAGES = {
    "import": "does not import",
    "weights": "weights do not load",
    "eager": "fails in eager mode",
    "export": "does not export",
    "load": "does not load",
    "run": "does not run",
    "train": "does not train",
}
OUR_EXCEPTIONS = ("WrongWeights", "DropoutStaysOn", "BadExport")  # their first line says it
_DOING = {"load": "loaded", "run": "ran", "export": "was exported", "train": "trained"}


@dataclass(frozen=True)
class RouteResult:
    """One route of one model, and its verdict."""

    model: NamedModel
    route: Route
    verdict: RouteVerdict
    issues: Sequence[KnownIssue]
    ran: RunOutput
    _: KW_ONLY
    is_mended: bool = False  # it fails on the release that an upgrade leaves, and not on the new
    is_cause_proved: bool = False  # to be its one known issue

    @property
    def is_off_label(self) -> bool:
        return bool(self.verdict.doubt and self.verdict.doubt.word == "off-label")

    @property
    def is_of_other_format(self) -> bool:
        return False

    @property
    def which_sample(self) -> str:
        return ""

    @property
    def sure_issue(self) -> KnownIssue | None:
        """Wrong numbers in a large model can have any cause, whichever operators it holds."""
        fault = self.verdict.fault
        if fault is None or len(self.issues) != 1:
            return None
        if self.is_cause_proved:
            return self.issues[0]
        is_vague = fault.outcome == "timeout" or _OF_SHAPES.search(fault.message)
        if fault.mismatch not in ("", "count") or (is_vague and not is_telling(self.issues[0])):
            return None
        return self.issues[0]


@dataclass(frozen=True)
class ExportResult(RouteResult):
    """That of a loader, on an export."""

    examination: Examination

    @property
    def is_of_other_format(self) -> bool:
        return not self.route.reads(self.examination.model.export.graph)

    @property
    def may_be_misfed(self) -> bool:
        """It raised as it ran, and no route does better."""
        fault, seen = self.verdict.fault, self.examination.seen
        is_raised = bool(fault and fault.stage == "run" and not fault.ended_process)
        fails_everywhere = not seen.candidates and all(each.fault for each in seen.runs.values())
        return is_raised and not self.sure_issue and fails_everywhere

    @property
    def may_be_converted(self) -> bool:
        """Another format may help, or a repair where the graph itself may be right in this cell."""
        examination, cell = self.examination, self.route.cell
        graph, runs = examination.model.export.graph, examination.seen.runs
        if not self.verdict.fault or self.may_be_misfed or examination.is_wrong_as_exported:
            return False
        if self.is_of_other_format:
            return True
        if graph.suffix == PIR and graph.version > newest_format(cell, [self.route.loader]):
            return True
        others = [each for each in [*runs] if each.cell is cell and each != self.route]
        may_be_right = not others or any(examination.verdict(each).is_green for each in others)
        is_predictor = ALL_LOADERS[self.route.loader].api == "predictor"
        is_of_operator = not self.issues or any(each.operators != ["*"] for each in self.issues)
        return is_predictor and is_of_operator and may_be_right

    @property
    def which_sample(self) -> str:
        """A sentence, unless every sample would be to blame alike."""
        verdict, samples = self.verdict, self.examination.samples
        if not verdict.fault or verdict.fault.stage == "load" or verdict.run >= len(samples.runs):
            return ""
        if not verdict.run and samples.count == 1:
            return ""
        name = samples.name(verdict.run)
        if verdict.fails_alone is False:
            return f"It fails on {name} only after the earlier samples have run, and not by itself."
        return f"It fails on {name}" + (
            ", also with no sample before it." if verdict.fails_alone else "."
        )


@dataclass(frozen=True)
class ModelResults:
    """All that a check has found of one model."""

    model: NamedModel
    routes: Sequence[RouteResult]
    notes: Sequence[str]  # on how it was fed and judged
    reference: str | None
    remark: str = ""  # which belongs to the answer

    def with_mended(self) -> "ModelResults":
        if (upgrade := self.model.upgrade) is None:
            return self
        later = (each for each in self.routes if each.route.cell is upgrade.new)
        right = {each.route.loader for each in later if each.verdict.is_green}

        def marked(each: RouteResult) -> RouteResult:
            fails_on_old = each.route.cell is upgrade.old and bool(each.verdict.fault)
            return dataclasses.replace(each, is_mended=fails_on_old and each.route.loader in right)

        return dataclasses.replace(self, routes=[*map(marked, self.routes)])


@dataclass
class RouteCause:
    results: list[RouteResult] = field(default_factory=list)

    @property
    def title(self) -> str:
        verdict = self.results[0].verdict
        return f"{word_for(verdict)}: {what_happened(verdict)}"


def convert_words(model: NamedModel, cell: Cell, loaders: Sequence[str]) -> list[str]:
    """The command that makes the model right there."""
    flags = model.flags_for(*loaders)
    name = re.sub(r"\W+", "-", model.name).strip("-")
    folder = f"converted/{name}-{cell.axes['paddle']}"
    return ["convert", str(model.path), "--to", cell.id, *flags, "-o", folder]


def route_results(
    examination: Examination, runner: ExportRunner, entries: Sequence[Entry]
) -> Iterator[ExportResult]:
    graph = examination.model.export.graph
    for cell in examination.cells:
        is_running = isinstance(runner.pool.get(cell), CellCalls)
        for route in examination.routes(cell) if is_running else ():
            verdict, ran = examination.verdict(route), examination.seen.runs[route]
            issues = (
                cited(entries, runner, route, graph, verdict.fault, ran) if verdict.fault else []
            )
            yield ExportResult(examination.model, route, verdict, issues, ran, examination)


def cited(
    entries: Sequence[Entry],
    runner: ExportRunner,
    route: Route,
    graph: Graph,
    fault: Fault,
    ran: RunOutput,
) -> list[KnownIssue]:
    """A Predictor meets the faults of the IR and the kernels that its settings have chosen."""
    facts = observed_facts(route.cell.axes, runner.calls(route.cell).observed)
    loaders, ir = [route.loader], "pir" if ran.runs_pir(graph) else graph.ir
    if ran.has_onednn is not None:
        loaders.append("predictor-onednn" if ran.has_onednn else "predictor")
        facts = {**facts, "ir": ("pir",)} if ir == "pir" else facts
    return KnownFaults(entries, facts).of_model(loaders, graph, fault, ir)


def causes_of(results: Sequence[RouteResult]) -> list[RouteCause]:
    causes: dict[object, RouteCause] = {}
    for each in (each for each in results if not each.verdict.is_green and not each.is_mended):
        fault = each.verdict.fault
        key: object = signature_of(fault) if fault else each.verdict.doubt
        if each.sure_issue:
            key = each.sure_issue.id
        elif fault and (fault.mismatch or fault.outcome == "timeout" or each.which_sample):
            way = each.route.loader if each.route.loader in (RESUME, FINE_TUNE) else ""
            key = key, each.model, each.verdict.run, way
        causes.setdefault(key, RouteCause()).results.append(each)
    return sorted(causes.values(), key=lambda cause: cause.results[0].is_of_other_format)


def word_for(verdict: RouteVerdict) -> str:
    if verdict.fault:
        return kind_of(verdict.fault)
    return verdict.doubt.word if verdict.doubt else "works"


def what_happened(verdict: RouteVerdict) -> str:
    return symptom(verdict.fault) if verdict.fault else verdict.doubt.text if verdict.doubt else ""


def kind_of(fault: Fault) -> str:
    if fault.ended_process:
        return fault.outcome
    return MISMATCHES.get(fault.mismatch) or _STAGES.get(fault.stage, fault.outcome)


def symptom(fault: Fault) -> str:
    """In one line. A crash has the pass or the function from Paddle's own stack."""
    if fault.mismatch or fault.exception in OUR_EXCEPTIONS:
        return one_line(fault.text.partition("\n")[0])
    if not fault.ended_process:
        return fault.message + (f" in {fault.frames[0]}" if fault.frames else "")
    place = fault.failure.frame
    if fault.pass_name and fault.pass_name not in place and "pass" not in fault.text:
        place += f", called by {fault.pass_name}"
    doing = f" while it {_DOING[fault.stage]}" if fault.stage in _DOING else ""
    return fault.text.partition("; killed")[0] + doing + (f", in {place}" if place else "")
