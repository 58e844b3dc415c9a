"""From a source's red routes to its faults: those of the export here, the others as usual."""

from collections.abc import Sequence

from paddle_matrix.check.causes import ExportResult, RouteResult, what_happened
from paddle_matrix.check.model import EAGER, SourceModel
from paddle_matrix.check.routes import ExportRunner, OutOfTime, Route
from paddle_matrix.check.scheduling import examine
from paddle_matrix.check.source import SourceExamination
from paddle_matrix.check.tolerance import ATOL, RTOL, Tolerance
from paddle_matrix.config.cells import Cell
from paddle_matrix.config.known_issues import Entry
from paddle_matrix.explain.finding import Explanation, Unexplained
from paddle_matrix.explain.inquiry import Inquiry, unrunnable_cells
from paddle_matrix.explain.locating import ExportFinding, Locator
from paddle_matrix.explain.probing import is_alike
from paddle_matrix.faults.matching import KnownFaults, as_in_a_test, observed_facts
from paddle_matrix.faults.signature import signature_of
from paddle_matrix.results.fault import Fault
from paddle_matrix.text import say

_BEFORE_THE_EXPORT = "It fails before it is exported. `paddle-matrix check` has the details."


class SourceInquiry:
    def __init__(
        self, model: SourceModel, runner: ExportRunner, entries: Sequence[Entry], subject: str
    ) -> None:
        self._model, self._runner, self._entries = model, runner, entries
        self.examination = SourceExamination(model, runner)
        self.explanation = Explanation(subject)
        self._investigated: set[object] = set()  # how the loaders of an export failed

    def conduct(self) -> None:
        explanation = self.explanation
        try:
            examine([self.examination], self._runner, keep_running=True)
            explanation.unexplained += unrunnable_cells(self._model.cells, self._runner)
            results = self.examination.results(self._entries).routes
            for cell in reversed(self._model.cells):
                self._investigate(cell, [each for each in results if each.route.cell is cell])
        except OutOfTime:
            explanation.is_out_of_time = True
            say("The budget is used up.")
        for finding in explanation.export_findings:
            self._cite(finding)

    def _investigate(self, cell: Cell, results: Sequence[RouteResult]) -> None:
        explanation = self.explanation
        red = [each for each in results if not each.verdict.is_green]
        explanation.sound += [each.route for each in results if each.verdict.is_green]
        if not red:
            return
        first, fault = red[0], red[0].verdict.fault
        if first.route.loader == EAGER or fault is None:
            why = first.verdict.doubt.advice if first.verdict.doubt else _BEFORE_THE_EXPORT
            said = what_happened(first.verdict)
            explanation.unexplained.append(Unexplained(str(first.route), said, why, first.issues))
        elif isinstance(first, ExportResult) and not first.examination.is_wrong_as_exported:
            ways = [(e.route.loader, signature_of(f)) for e in red if (f := e.verdict.fault)]
            if not self._investigated.issuperset(ways):
                self._investigated.update(ways)
                self._inquire_into_files(first)
        else:
            of_plain_route = first.examination.failures if isinstance(first, ExportResult) else []
            self._locate(cell, [*of_plain_route, fault][0], [each.route for each in red])

    def _inquire_into_files(self, result: ExportResult) -> None:
        inquiry = Inquiry(result.examination.model, self._runner, self._entries, "")
        inquiry.conduct()
        own, found = self.explanation, inquiry.explanation
        known = [each.key for each in own.findings]
        own.findings += [each for each in found.findings if each.key not in known]
        own.unexplained += found.unexplained
        own.first_aid |= found.first_aid
        own.conversions = own.conversions or found.conversions
        own.size = found.size
        own.is_out_of_time |= found.is_out_of_time

    def _locate(self, cell: Cell, fault: Fault, routes: Sequence[Route]) -> None:
        eager, findings = self.examination.eager, self.explanation.export_findings
        assert eager.outline is not None
        request = self._model.request
        asked = Tolerance.asked(request.rtol, request.atol, eager.outline.graph).general
        limits = (asked.rtol, float(asked.atol)) if asked else (RTOL, ATOL)
        finding = ExportFinding(routes[0], fault, limits, other_routes=list(routes[1:]))
        locator = Locator(eager, self._runner, finding)
        for earlier in (each for each in findings if is_alike(each.fault, fault)):
            if locator.narrow_to([earlier.layer]):
                earlier.other_routes += routes
                return
        say(f"{cell.id}: the export differs from eager mode. Looking for the layer.")
        findings.append(finding)
        locator.locate()

    def _cite(self, finding: ExportFinding) -> None:
        cell, fault = finding.route.cell, finding.fault
        facts = observed_facts(cell.axes, self._runner.calls(cell).observed)
        known = KnownFaults(self._entries, facts)
        alike = {each.id for each in known.failing_alike("jit", as_in_a_test(fault))}
        by_name = [each for each in known.of_calls(finding.called) if each.id in alike]
        by_graph = known.of_model(["jit"], finding.graph, fault) if finding.graph else []
        by_name = [each for each in by_name if each.id in {e.id for e in by_graph}] or by_name
        finding.issues = by_name or known.recognising(fault) or by_graph
        finding.is_issue_sure = len(by_name) == 1
