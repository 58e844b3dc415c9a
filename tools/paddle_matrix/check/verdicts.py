"""What the cells saw of one model, and the one function that judges it. It needs no Paddle."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from paddle_matrix.check.judging import Judgement, judge
from paddle_matrix.check.routes import PLAIN_LOADERS, ModelUnderTest, Route, RunOutput
from paddle_matrix.check.telling import Strength, unproved_output
from paddle_matrix.check.tolerance import Tolerance
from paddle_matrix.config.cells import Cell
from paddle_matrix.config.loaders import ALL_LOADERS
from paddle_matrix.exports.graph import Value
from paddle_matrix.results.fault import Fault

_FIND_A_REFERENCE = "Pass --expect with the outputs of the original layer, or add cells with --on."


@dataclass(frozen=True)
class Doubt:
    """Why a route that shows no fault is not green either."""

    word: str
    text: str
    advice: str = ""


@dataclass(frozen=True)
class RouteVerdict:
    fault: Fault | None = None
    doubt: Doubt | None = None
    run: int = 0  # in which the fault showed, from 0
    largest_error: float | None = None
    is_in_scores: bool = False  # the fault lies in the scores behind the outputs
    fails_alone: bool | None = None  # that run's sample does, too, in a new load

    @property
    def is_green(self) -> bool:
        return not (self.fault or self.doubt)


@dataclass(frozen=True)
class Reference:
    route: Route
    ran: RunOutput  # each run from a load of its own
    witness: Route | None  # another route that gives the same numbers


@dataclass
class Observations:
    """Outputs lie on disk, and the measure of their rounding lies beside them."""

    model: ModelUnderTest  # with the user's expected outputs, if there are any
    tolerance: Tolerance
    cells: Sequence[Cell]  # in the order in which they are trusted
    runs: dict[Route, RunOutput] = field(default_factory=dict)
    candidates: dict[Route, RunOutput] = field(default_factory=dict)  # for the reference
    strengths: Mapping[Value, Strength] = field(default_factory=dict)  # of outputs and scores
    # The graph up to the scores behind outputs that tell little, and each route's run of it.
    scores: ModelUnderTest | None = None
    score_runs: dict[Route, RunOutput] = field(default_factory=dict)
    # The rest of the graph, with what the reference makes of each route's own scores.
    replays: dict[Route, ModelUnderTest] = field(default_factory=dict)
    alone: dict[tuple[Route, int], RunOutput] = field(default_factory=dict)  # by run
    old_release: str = ""  # of an upgrade, which alone may give the reference
    trials: set[Route] = field(default_factory=set)  # of workarounds, among the runs
    doubt: Doubt | None = None  # about every route

    @property
    def reference(self) -> Reference | None:
        """The first candidate that another route agrees with, or else the first."""
        first = None
        for route in sorted(self.candidates, key=self._rank):
            found = Reference(route, self.candidates[route], self.witness(route))
            if found.witness:
                return found
            first = first or found
        return first

    @property
    def whole(self) -> ModelUnderTest:
        """With the outputs that every route is held to."""
        reference = None if self.model.expected else self.reference
        return self.held_to(reference.ran) if reference else self.model

    def held_to(self, ran: RunOutput) -> ModelUnderTest:
        return ModelUnderTest(self.model.export, self.model.inputs, ran.outputs)

    def witness(self, candidate: Route) -> Route | None:
        """Two routes that both optimise could share a faulty pass."""
        model = self.held_to(self.candidates[candidate])
        for route in sorted(
            [each for each in [*self.runs] if each not in self.trials], key=self._rank
        ):
            may_share = all(ALL_LOADERS[each.loader].optimises for each in (route, candidate))
            counts = are_independent(route, candidate) and not may_share
            if counts and not judge(self.runs[route], model, self.tolerance).fault:
                return route
        return None

    def _rank(self, route: Route) -> tuple[int, int]:
        position = self.cells.index(route.cell) if route.cell in self.cells else len(self.cells)
        return position, [*PLAIN_LOADERS, *ALL_LOADERS].index(route.loader)


def verdict_of(seen: Observations, route: Route) -> RouteVerdict:
    found = judge_outputs(seen, route)
    if found.fault and (limit := _our_limit(seen, route, found.fault)):
        return RouteVerdict(doubt=limit)
    if found.fault:
        alone = judge_alone(seen, route, found.run)
        fails_alone = bool(alone.fault) if alone else None
        return RouteVerdict(found.fault, None, found.run, found.largest_error, False, fails_alone)
    scores = judge_scores(seen, route)
    if scores and scores.fault and scores.fault.mismatch:
        text = scores.fault.text.replace("output ", "behind the outputs, score tensor ", 1)
        fault = replace(scores.fault, text=text, trace=text)
        return RouteVerdict(fault, None, scores.run, scores.largest_error, is_in_scores=True)
    return RouteVerdict(None, _doubt(seen, route, scores), 0, found.largest_error)


def judge_outputs(seen: Observations, route: Route) -> Judgement:
    """Rounding can decide a ranking, so it is right if it follows from scores that are."""
    ran, whole = seen.runs[route], seen.whole
    found = judge(ran, whole, seen.tolerance)
    if not (found.fault and route in seen.replays):
        return found
    replay, outputs = seen.replays[route], whole.export.graph.outputs
    decided = replay.export.graph.outputs
    own = tuple((place, place) for place, each in enumerate(outputs) if each not in decided)
    ranked = tuple((p, decided.index(each)) for p, each in enumerate(outputs) if each in decided)
    parts = judge(ran, whole, seen.tolerance, own), judge(ran, replay, seen.tolerance, ranked)
    if any(each.fault for each in parts):
        return dataclasses.replace(found, is_unmeasured=any(each.is_unmeasured for each in parts))
    return dataclasses.replace(found, fault=None, largest_error=parts[1].largest_error)


def judge_scores(seen: Observations, route: Route) -> Judgement | None:
    if seen.scores is None or route not in seen.score_runs:
        return None
    return judge(seen.score_runs[route], seen.scores, seen.tolerance)


def judge_alone(seen: Observations, route: Route, run: int) -> Judgement | None:
    if (route, run) not in seen.alone:
        return None
    return judge(seen.alone[route, run], seen.whole.only(run), seen.tolerance)


def are_independent(one: Route, other: Route) -> bool:
    """The graph mode plays no part in loading, so an `ast` cell and its `sot` twin are one."""

    def identity(route: Route) -> object:
        return route.loader, route.cell.wheels.digest, route.cell.group

    return identity(one) != identity(other)


def _doubt(seen: Observations, route: Route, scores: Judgement | None) -> Doubt | None:
    reference, graph = seen.reference, seen.model.export.graph
    if not seen.model.expected:
        if reference is None and seen.old_release:
            why = f"it runs, but {seen.old_release} gives no outputs to compare with"
            return unproved(why, "Give a later --from, or check one release alone with --on.")
        if reference is None:
            why = "it runs, but there are no reference outputs to compare with"
            return unproved(why, _FIND_A_REFERENCE)
        if not (reference.witness or are_independent(route, reference.route)):
            why = "it runs, but no independent route gives the same outputs"
            return unproved(why, _FIND_A_REFERENCE)
    has_scores = scores is not None and not scores.fault and _are_scores_confirmed(seen, route)
    proving = {v: each for v, each in seen.strengths.items() if has_scores or v in graph.outputs}
    if (place := unproved_output(graph, proving)) is not None:
        why = f"output {place} is {proving[graph.outputs[place]].weakness} on these inputs"
        return unproved(why, "Pass --input with real data, on which that output varies.")
    if how := seen.runs[route].off_label:
        return Doubt("off-label", f"it gave the right numbers {how}, not as the cell's id says")
    return seen.doubt


def _are_scores_confirmed(seen: Observations, route: Route) -> bool:
    """The reference's own scores need another route's agreement, as its outputs do."""
    reference = seen.reference
    if reference is None or are_independent(route, reference.route):
        return True
    others = (each for each in [*seen.score_runs] if are_independent(each, route))
    return any(not found.fault for each in others if (found := judge_scores(seen, each)))


def _our_limit(seen: Observations, route: Route, fault: Fault) -> Doubt | None:
    """An input that the loader cannot be given, where that may be why it fails."""
    graph, no_fault = seen.model.export.graph, "That is no fault of the model."
    with_lod = [each.name for each in graph.inputs if each.has_lod]
    if with_lod and fault.stage == "run" and not seen.candidates:
        return unproved(
            f"its input {with_lod[0]} is a LoD tensor, which this tool cannot feed",
            f"{no_fault} Test it in a pytest file of your own, with `paddle-matrix run --suite`.",
        )
    is_old_predictor = ALL_LOADERS[route.loader].api == "predictor" and not route.cell.reads_json
    has_int16 = any(each.dtype == "int16" for each in (*graph.inputs, *graph.outputs))
    if is_old_predictor and has_int16 and (fault.stage == "run" or fault.mismatch == "dtype"):
        return unproved(
            "before 3.0, Python cannot hand int16 to the Predictor or take it back",
            f"{no_fault} Check it through `--loader jit`, or on a later release.",
        )
    return None


def unproved(why: str, advice: str) -> Doubt:
    return Doubt("unproved", f"{why}, so its numbers are unproved", advice)
