"""From a model's red routes to its distinct faults, each with its cause and its cure."""

import dataclasses
import functools
from collections import Counter
from collections.abc import Sequence

from paddle_matrix.check.causes import RouteResult, cited, places_of, symptom, word_for
from paddle_matrix.check.examination import Examination, examine
from paddle_matrix.check.judging import judge
from paddle_matrix.check.model import Model
from paddle_matrix.check.routes import PLAIN_LOADERS, ExportRunner, OutOfTime, Route
from paddle_matrix.config.known_issues import Entry
from paddle_matrix.config.loaders import ALL_LOADERS
from paddle_matrix.explain.finding import Explanation, Finding, Unexplained, Workaround
from paddle_matrix.explain.probing import Failing, ModelUnderTest, Prober, is_alike
from paddle_matrix.explain.releases import like_cells, try_releases
from paddle_matrix.explain.remedies import settings_that_cure
from paddle_matrix.explain.shrinking import Shrinker
from paddle_matrix.explain.workarounds import Search
from paddle_matrix.exports.graph import Operator
from paddle_matrix.results.fault import Fault
from paddle_matrix.results.model import NEUTRAL, Verdict
from paddle_matrix.text import plural, say

MAX_FAULTS = 8  # on one route

_SAMPLED_STEPS = 3
_VANISHED = (
    "It did not fail again once the graph was written anew with the same operators, or the "
    "reference did not run that. The fault may be intermittent, or lie in the files' layout."
)
_NO_REFERENCE = (
    "No route without passes gives the expected outputs either. So the fault came in with the "
    "export, and its files cannot show where; or --expect is not of these inputs."
)
_NO_PLAIN_ROUTE = "No route without passes gives sound outputs, so no piece can be compared."


class Inquiry:
    def __init__(
        self, model: Model, runner: ExportRunner, entries: Sequence[Entry], subject: str
    ) -> None:
        self._model, self._runner, self._entries = model, runner, entries
        self.explanation = Explanation(subject, len(model.export.graph.operators))

    def conduct(self) -> None:
        try:
            places = self._examine()
            # The newest release's first. Within a cell, a route with fewer passes shows a fault
            # more plainly.
            cells = self._model.cells
            for place in sorted(places, key=lambda each: -cells.index(each.route.cell)):
                self._investigate(place)
            for finding in self.explanation.findings:
                try_releases(finding, self._prober)
        except OutOfTime:
            self.explanation.is_out_of_time = True
            say("The budget is used up.")
        for each in self.explanation.findings:
            each.issues = cited(
                self._entries, self._runner, each.route, each.graph, each.failing.fault
            )

    # The whole model

    def _examine(self) -> list[RouteResult]:
        """The red routes that there is something to explain about."""
        model, runner, explanation = self._model, self._runner, self.explanation
        [examination] = examine([model], runner, keep_running=True)
        unaided = examination
        if model.expected:  # pieces have no expected outputs, so they need a route all the same
            unaided = Examination(dataclasses.replace(model, expected=None, expect=()), runner)
            unaided.runs = dict(examination.runs)
        for cell in [
            *[*model.cells] * bool(model.expected),
            *reversed(like_cells(model, runner, Route(model.cells[-1], PLAIN_LOADERS[0]))),
        ]:
            if unaided.reference is None and model.reference is None:
                runner.pool.use(cell, functools.partial(unaided.seek_reference, cell))
        found = unaided.reference
        if (
            found
            and model.expected
            and judge(found.ran, model.expected, model.tolerance, None).fault
        ):
            found = None
        self._prober = Prober(
            model, runner, found.route if found else None, found.ran.seconds if found else 0
        )
        self._whole = ModelUnderTest(model.export, model.samples.files, examination.expected)
        for cell in model.cells:
            if (
                isinstance(verdict := runner.pool.get(cell), Verdict)
                and verdict.status not in NEUTRAL
            ):
                explanation.unexplained.append(Unexplained(cell.id, verdict.status, verdict.reason))
        places = list(places_of(examination, runner, self._entries))
        explanation.sound = [each.route for each in places if not each.judgement.fault]
        red = [each for each in places if each.judgement.fault]
        explanation.other_format = [each.route for each in red if each.is_of_other_format]
        return [each for each in red if not each.is_of_other_format]

    def _investigate(self, place: RouteResult) -> None:
        route, fault, prober = place.route, place.judgement.fault, self._prober
        assert fault is not None
        say(f"{route}: {word_for(fault)}: {symptom(fault)}")
        if why := self._why_not(place, fault):
            self._give_up(place, why)
            return
        own = [each for each in self.explanation.findings if self._shows(each, route)]
        steps = prober.cutter.steps
        for earlier in own:
            steps = _without(steps, earlier, and_their_like=bool(earlier.repeats))
        if not own:
            runs = range(min(place.judgement.run + 1, len(self._whole.inputs)))
            first = prober.failing(route, steps, runs, fault)
            if first is None:
                self._give_up(place, _VANISHED)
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
            own += [another] * (not is_repeat and another in self.explanation.findings)
        if any(each.route == route for each in own):
            self._cure(route, own)
        for each in own:
            if route in each.other_routes and each.workaround:
                cured = each.workaround.applied_to(route)
                each.other_routes[route] = prober.is_right(cured, self._whole, each.failing.fault)

    def _why_not(self, place: RouteResult, fault: Fault) -> str:
        graph = self._model.export.graph
        if place.is_off_label:
            return "The device has no kernel for those, so there is no fault to isolate."
        if place.is_unproved:
            return "There is nothing to hold its numbers against. Pass --expect, or --reference."
        if len(self._model.export.tensors) != len(graph.parameters):
            return "Its parameters have a dtype that this tool does not know, so it cannot be cut."
        if fault.mismatch and self._prober.reference is None:
            return _NO_REFERENCE if self._model.expected else _NO_PLAIN_ROUTE
        if place.may_be_misfed and self._prober.reference is None:
            return "No route of any release runs on these inputs. Do they suit the model?"
        return ""

    def _give_up(self, place: RouteResult, why: str) -> None:
        assert place.judgement.fault is not None
        found = Unexplained(str(place.route), symptom(place.judgement.fault), why, place.issues)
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
        return self._prober.failing(route, steps, range(len(self._whole.inputs)), None)

    def _isolate(self, route: Route, failing: Failing, *, is_in_doubt: bool = False) -> Finding:
        """A new finding, or the earlier one that it repeats. One that the cut made is not kept."""
        findings = self.explanation.findings
        shrinker = Shrinker(
            self._prober, route, failing, lambda n: say(f"  {plural(n, 'operator')} still fail")
        )
        finding = Finding(route, failing, [])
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
        search = Search(self._prober, route, self._whole, own)
        try:
            search.among_settings()
            while search.best is None and len(own) < MAX_FAULTS and self._look_behind(route, own):
                search.among_settings()
            # Whoever converts to ONNX wants another converter sooner than another runtime.
            is_converted = ALL_LOADERS[route.loader].api == "onnx"
            for attempt in (search.among_loaders, search.among_releases)[
                :: -1 if is_converted else 1
            ]:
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
        failing = self._any_failure(avoiding, self._prober.cutter.steps)
        another = self._isolate(avoiding, failing) if failing else None
        if another is None or another in own:
            return False
        own.append(another)
        return True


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
