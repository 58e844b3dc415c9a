"""From a model's red routes to its distinct faults, each with its cause and its cure."""

import functools
from collections import Counter
from collections.abc import Iterator, Sequence

from paddle_matrix.check.causes import (
    ExportResult,
    cited,
    convert_words,
    route_results,
    what_happened,
    word_for,
)
from paddle_matrix.check.examination import examined
from paddle_matrix.check.model import Model
from paddle_matrix.check.routes import PLAIN_LOADERS, ExportRunner, OutOfTime, Route
from paddle_matrix.config.cells import Cell
from paddle_matrix.config.known_issues import Entry
from paddle_matrix.explain.finding import Explanation, Finding, Unexplained, Workaround
from paddle_matrix.explain.first_aid import first_aid
from paddle_matrix.explain.probing import Failing, Prober, is_alike
from paddle_matrix.explain.refusal import refusing_operator
from paddle_matrix.explain.releases import like_cells, try_releases
from paddle_matrix.explain.remedies import settings_that_cure
from paddle_matrix.explain.shrinking import Shrinker
from paddle_matrix.explain.wording import operator_line
from paddle_matrix.explain.workarounds import Search
from paddle_matrix.exports.graph import Operator
from paddle_matrix.results.fault import Fault
from paddle_matrix.results.model import NEUTRAL, Verdict
from paddle_matrix.text import plural, say

MAX_FAULTS = 8  # on one route

_SAMPLED_STEPS = 3
_VANISHED = (
    "`explain` works on a rewritten copy of the model. That copy did not fail in the same way, "
    "or the reference could not run it. The fault may come and go, or depend on how the original "
    "files are written. Run `paddle-matrix check` again to see whether it comes back."
)
_NO_REFERENCE = (
    "The model does not give the expected outputs even with no optimisation passes. Check that "
    "the outputs in --expect belong to these inputs. If they do, the fault arose while the model "
    "was exported. To find where, give `explain` the model's source, as in net.py:build."
)
_NO_PLAIN_ROUTE = (
    "To find the faulty operators, `explain` needs a route that runs the model correctly with no "
    "optimisation passes, and it found none. If the model works on another release, add that "
    "release with --on."
)


class Inquiry:
    def __init__(
        self, model: Model, runner: ExportRunner, entries: Sequence[Entry], subject: str
    ) -> None:
        self._model, self._runner, self._entries = model, runner, entries
        self.explanation = Explanation(subject, len(model.export.graph.operators))
        self._refusal: str | None = None  # why no route runs the model

    def conduct(self) -> None:
        try:
            results = self._examine()
            # The newest release's first. Within a cell, a route with fewer passes shows a fault
            # more plainly.
            cells = self._model.cells
            results.sort(key=lambda each: -cells.index(each.route.cell))
            for result in results:
                self._give_first_aid(result)
            for result in results:
                self._investigate(result)
            for finding in self.explanation.findings:
                try_releases(finding, self._prober)
        except OutOfTime:
            self.explanation.is_out_of_time = True
            say("The budget is used up.")
        for each in self.explanation.findings:
            fault, ran = each.failing.fault, each.failing.ran
            each.issues = cited(self._entries, self._runner, each.route, each.graph, fault, ran)
        for each in self.explanation.findings:
            if each.workaround is None:  # the whole model's will do, if the search found no other
                each.workaround = self.explanation.first_aid.get(each.route)
        for each in (each for each in self.explanation.findings if each.workaround):
            for route in (each.route, *(r for r, cured in each.other_routes.items() if cured)):
                self.explanation.first_aid.pop(route, None)

    # The whole model

    def _examine(self) -> list[ExportResult]:
        """The red routes that there is something to explain about."""
        model, runner, explanation = self._model, self._runner, self.explanation
        examination = self._examination = examined(model, runner)
        for cell in reversed(like_cells(model, runner, Route(model.cells[-1], PLAIN_LOADERS[0]))):
            if examination.seen.reference is None and not model.reference:
                runner.pool.use(cell, functools.partial(examination.seek_reference, cell))
                examination.finish()
        self._prober = Prober(examination, runner)
        explanation.unexplained += unrunnable_cells(model.cells, runner)
        results = list(route_results(examination, runner, self._entries))
        explanation.sound = [each.route for each in results if each.verdict.is_green]
        red = [each for each in results if not each.verdict.is_green]
        for cell in dict.fromkeys(each.route.cell for each in red if each.may_be_converted):
            loaders = [each.loader for each in examination.routes(cell)]
            explanation.conversions.append(convert_words(model, cell, loaders))
        explanation.other_format = [each.route for each in red if each.is_of_other_format]
        return [each for each in red if not each.is_of_other_format]

    def _give_first_aid(self, result: ExportResult) -> None:
        """The search may use up the budget, and a cure is what most people came for."""
        say(f"{result.route}: {word_for(result.verdict)}: {what_happened(result.verdict)}")
        if result.verdict.fault and (found := first_aid(self._prober, result)):
            self.explanation.first_aid[result.route] = found
            say(f"  Workaround, tried on the whole model: {found.text}")

    def _investigate(self, result: ExportResult) -> None:
        route, fault, prober = result.route, result.verdict.fault, self._prober
        if fault is None:
            self._give_up(result, result.verdict.doubt.advice if result.verdict.doubt else "")
            return
        if result.may_be_misfed:
            self._name_the_refusal(result)
            return
        if why := self._why_not(fault):
            self._give_up(result, why)
            return
        own = [each for each in self.explanation.findings if self._shows(each, route)]
        steps = self._prober.suspects(route)
        for earlier in own:
            steps = _without(steps, earlier, and_their_like=bool(earlier.repeats))
        if not own:
            say(f"{route}: looking for the operators.")
            runs = range(min(result.verdict.run + 1, len(prober.whole.inputs)))
            first = prober.failing(route, steps, runs, fault)
            if first is None:
                self._give_up(result, _VANISHED)
                return
            own.append(self._isolate(route, first))
            steps = _without(steps, own[-1])
        # A wide workaround would hide a second fault, so the rest is tried as it is.
        for _ in range(MAX_FAULTS - len(own)):
            if not (failing := self._any_failure(route, steps)):
                break
            another = self._isolate(route, failing, is_in_doubt=True)
            is_repeat = another in own
            steps = _without(steps, another, and_their_like=is_repeat)
            if not is_repeat and another in self.explanation.findings:
                own.append(another)
        if any(each.route == route for each in own):
            self._cure(route, own)
        for each in own:
            if route in each.other_routes and each.workaround:
                cured = each.workaround.applied_to(route)
                each.other_routes[route] = prober.cures_whole(cured, each.failing.fault)

    def _why_not(self, fault: Fault) -> str:
        if not self._model.export.is_cuttable:
            return "Its parameters have a dtype that this tool does not know, so it cannot be cut."
        if fault.mismatch and self._prober.reference is None:
            return _NO_REFERENCE if self._model.expected else _NO_PLAIN_ROUTE
        return ""

    def _name_the_refusal(self, result: ExportResult) -> None:
        run, whole = result.verdict.run, self._prober.whole
        if self._refusal is None:
            operator = None
            if self._model.export.is_cuttable and run < len(whole.inputs):
                operator = refusing_operator(self._runner, result.route, whole.only(run))
            sample = self._examination.samples.name(min(run, len(whole.inputs) - 1))
            self._refusal = f"No route of any release runs on {sample}. Does it suit the model?"
            if operator:
                self._refusal += f" The operator that refuses it is {operator_line(operator)}"
        self._give_up(result, self._refusal)

    def _give_up(self, result: ExportResult, why: str) -> None:
        found = Unexplained(str(result.route), what_happened(result.verdict), why, result.issues)
        self.explanation.unexplained.append(found)

    # Its pieces

    def _shows(self, finding: Finding, route: Route) -> bool:
        under_test, like = finding.failing.under_test, finding.failing.fault
        fault = self._prober.judge(self._prober.run(route, under_test, like), under_test).fault
        # One attribute that a release cannot read gives each loader another message.
        is_refused = bool(fault and fault.exception and like.exception and not fault.mismatch)
        if shows := is_alike(fault, like) or (is_refused and not like.mismatch):
            finding.other_routes[route] = False
        return shows

    def _any_failure(self, route: Route, steps: Sequence[Operator]) -> Failing | None:
        if not steps:
            return None
        say(f"Looking for a further fault in {plural(len(steps), 'operator')}.")
        return self._prober.failing(route, steps, range(len(self._prober.whole.inputs)), None)

    def _isolate(self, route: Route, failing: Failing, *, is_in_doubt: bool = False) -> Finding:
        """A new finding, or the earlier one that it repeats. One that the cut made is not kept."""
        findings = self.explanation.findings
        shrinker = Shrinker(
            self._prober, route, failing, lambda n: say(f"  {plural(n, 'operator')} still fail")
        )
        finding = Finding(route, failing, [], self._model.tolerance)
        try:
            shrinker.shrink()
            finding.failing, finding.is_smallest = shrinker.best, True
            if earlier := next((each for each in findings if each.key == finding.key), None):
                earlier.repeats.append(shrinker.best.steps)
                return earlier
            if is_in_doubt and self._is_made_by_the_cut(route, shrinker.best):
                return finding
            is_in_doubt = False
            shrinker.replace_values()
            finding.is_of_any_model = self._shows_in_anything(route, shrinker.best)
        finally:
            finding.failing = shrinker.best
            finding.own_values = sorted({each.name for each in shrinker.own_values})
            is_new = not is_in_doubt and all(each.key != finding.key for each in findings)
            if is_new and (finding.is_smallest or len(shrinker.best.steps) < len(failing.steps)):
                findings.append(finding)
        say(f"Found {finding.name}. Looking for the pass or the setting.")
        finding.cures = settings_that_cure(self._prober, route, finding.failing)
        return finding

    def _is_made_by_the_cut(self, route: Route, failing: Failing) -> bool:
        """Paddle has faults that only an output meets, and the cut has made new outputs."""
        cutter = self._prober.cutter
        wider = cutter.with_readers(failing.steps)
        graph = cutter.cut(wider)
        ends = [v for v in graph.outputs if v in cutter.graph.outputs or v not in graph.consumers]
        return not self._prober.failing(route, wider, failing.runs, failing.fault, ends)

    def _shows_in_anything(self, route: Route, failing: Failing) -> bool:
        """As a setting does that the Predictor refuses, whatever the model."""
        if len(failing.steps) > 1 or failing.fault.mismatch:
            return False
        cutter = self._prober.cutter
        firsts = {step.name: step for step in reversed(cutter.steps)}
        others = {name: step for name, step in firsts.items() if cutter.cut([step]).outputs}
        others.pop(failing.steps[0].name, None)
        tried = list(others.values())[-_SAMPLED_STEPS:]
        alike = (self._prober.failing(route, [s], failing.runs, failing.fault) for s in tried)
        return bool(tried) and all(alike)

    # Its cure

    def _cure(self, route: Route, own: list[Finding]) -> None:
        say("Trying workarounds on the whole model.")
        search = Search(self._prober, route, own)
        try:
            search.among_settings()
            while search.best is None and len(own) < MAX_FAULTS and self._look_behind(route, own):
                search.among_settings()
            for attempt in (search.among_loaders, search.among_releases):
                if search.best is None:
                    attempt()
        finally:
            for finding in own:
                if finding.workarounds_tried is None:
                    finding.workaround, finding.workarounds_tried = search.best, search.tried

    def _look_behind(self, route: Route, own: list[Finding]) -> bool:
        """Whether the whole model has a further fault, once those found so far are avoided."""
        if not all(each.cures for each in own):
            return False
        remedies = dict.fromkeys(each.cures[0] for each in own if each.cures)
        avoiding = Workaround(list(remedies), None, None).applied_to(route)
        failing = self._any_failure(avoiding, self._prober.suspects(route))
        another = self._isolate(avoiding, failing) if failing else None
        if another is None or another in own:
            return False
        own.append(another)
        return True


def unrunnable_cells(cells: Sequence[Cell], runner: ExportRunner) -> Iterator[Unexplained]:
    for cell in cells:
        if isinstance(verdict := runner.pool.get(cell), Verdict) and verdict.status not in NEUTRAL:
            yield Unexplained(cell.id, verdict.status, verdict.reason)


def _without(
    steps: Sequence[Operator], finding: Finding, *, and_their_like: bool = False
) -> list[Operator]:
    """A layer that is repeated would be isolated again and again, so its rarest operator goes."""
    if finding.is_of_any_model:
        return []
    gone = {*finding.failing.steps, *(step for each in finding.repeats for step in each)}
    counts = Counter(step.name for step in steps)
    rarest = min((step.name for step in gone), key=lambda name: (counts[name], name))
    return [s for s in steps if s not in gone and not (and_their_like and s.name == rarest)]
