"""Has the cells run a model, and whatever else it takes to judge those runs."""

import dataclasses
import functools
import threading
from collections.abc import Callable, Sequence

from paddle_matrix.check import rounding, telling
from paddle_matrix.check.judging import Judgement, judge
from paddle_matrix.check.model import Model
from paddle_matrix.check.pieces import Values, piece_of, values_of
from paddle_matrix.check.routes import (
    PLAIN_LOADERS,
    ExportRunner,
    ModelUnderTest,
    Route,
    Run,
    RunOutput,
)
from paddle_matrix.check.sample_search import SampleSearch
from paddle_matrix.check.scheduling import examine
from paddle_matrix.check.twins import doubt_about_twin
from paddle_matrix.check.verdicts import (
    Observations,
    RouteVerdict,
    judge_outputs,
    judge_scores,
    verdict_of,
)
from paddle_matrix.config.cells import Cell
from paddle_matrix.config.loaders import ALL_LOADERS
from paddle_matrix.exports.arrays import is_inexact
from paddle_matrix.results.fault import Fault
from paddle_matrix.running.calls import CellCalls

_MAX_SPLITS, _MAX_TRIED_ALONE = 3, 3


class Examination:
    """Cells only run the model. `verdict_of` judges afterwards, so their order decides nothing."""

    def __init__(
        self, model: Model, runner: ExportRunner, cells: Sequence[Cell] | None = None
    ) -> None:
        self.model, self._runner, self.samples = model, runner, model.samples
        self.cells = list(model.cells if cells is None else cells)  # in the order of trust
        whole = ModelUnderTest(
            model.export, model.samples.files, model.expected, bool(model.expect)
        )
        self.seen = Observations(whole, model.tolerance, self.cells)
        self.seen.old_release = model.upgrade.old.axes["paddle"] if model.upgrade else ""
        self.split: telling.Split | None = None
        self.failures: list[Fault] = []  # of the routes that were tried as a reference
        self._is_prepared = False
        self._lock = threading.RLock()  # cells that work side by side share the reference

    def routes(self, cell: Cell) -> list[Route]:
        """Those that were asked for."""
        model = self.model
        named = [model.reference.loader] if model.reference and model.reference.cell is cell else []
        loaders = dict.fromkeys([*model.loaders, *named]) if cell in self.cells else ()
        return [model.route(cell, name) for name in loaders if self._applies(name, cell)]

    def verdict(self, route: Route) -> RouteVerdict:
        return verdict_of(self.seen, route)

    @property
    def has_reference(self) -> bool:
        reference = self.seen.reference
        return bool(reference and (reference.witness or self.model.expected))

    @property
    def is_wrong_as_exported(self) -> bool:
        """It has to give certain outputs, and no route without passes does."""
        return bool(self.model.expected) and self.seen.reference is None

    @property
    def reference_name(self) -> str | None:
        found = self.seen.reference
        return ", ".join(self.model.expect) or (str(found.route) if found else None)

    def _applies(self, loader: str, cell: Cell) -> bool:
        record, calls = ALL_LOADERS[loader], self._runner.pool.get(cell)
        has = calls.observed if isinstance(calls, CellCalls) else {}
        return record.runs_on(cell.device.place) and has.get(record.needs, True) is not False

    # The reference

    @property
    def reference_cells(self) -> set[Cell]:
        return {route.cell for route in self.seen.candidates}

    def seeks_reference_in(self, cell: Cell) -> bool:
        model = self.model
        only = model.reference.cell if model.reference else model.upgrade and model.upgrade.old
        return not self.has_reference and (only is None or only is cell)

    def seek_reference(self, cell: Cell) -> None:
        named = self.model.reference
        for route in [named] if named else plain_routes(cell, self.model):
            if self.seeks_reference_in(cell):
                self._nominate(route)

    def _nominate(self, route: Route) -> None:
        seen, fresh = self.seen, dataclasses.replace(route, fresh=True)
        ran = self._runner.run(fresh, seen.model.export, seen.model.inputs)
        may_change = not (seen.candidates or seen.runs or self.model.expected)
        if may_change and not (ran.fault and ran.fault.stage == "load"):
            export = self.model.export
            search = SampleSearch(
                self.model.sampler,
                lambda *runs: self._runner.run(fresh, export, runs),
                lambda: ModelUnderTest(export, ()),
                seen.tolerance,
            )
            self.samples, ran = search.best(self.model.samples, ran)
            seen.model = dataclasses.replace(seen.model, inputs=self.samples.files)
        if fault := judge(
            ran, dataclasses.replace(seen.model, expected=None), seen.tolerance
        ).fault:
            self.failures.append(fault)
            return
        seen.candidates[route] = ran
        if seen.model.expected:
            if self.measured(lambda: judge(ran, seen.model, seen.tolerance), seen.model).fault:
                del seen.candidates[route]
            return
        for other in (*plain_routes(route.cell, self.model), *self.routes(route.cell)):
            if other != route and not seen.witness(route):
                self._run(other)
            for candidate in seen.candidates if other in seen.runs else ():
                model = seen.held_to(seen.candidates[candidate])
                compare = functools.partial(judge, seen.runs[other], model, seen.tolerance)
                self.measured(compare, model, candidate)

    def prepare(self) -> None:
        """Once the reference is known: how much its outputs tell, and what else has to be run."""
        seen, reference = self.seen, self.seen.reference
        with self._lock:
            if self._is_prepared or not seen.whole.expected:
                return
            self._is_prepared, graph = True, self.model.export.graph
            seeded = self.samples.random_inputs
            found = seen.strengths = telling.strengths(graph, seen.whole.expected, seeded)
            weak = [
                v for v, e in found.items() if e.alive < telling.ENOUGH or not is_inexact(v.dtype)
            ]
            for _ in range(_MAX_SPLITS if reference and self.model.export.is_cuttable else 0):
                assert reference is not None
                if not (split := telling.split_before_decisions(graph, weak, self.split)):
                    break
                head = piece_of(split.head, self.model.export, self._values(), self._runner)
                if not (scores := self._as_the_reference_runs(head)):
                    break
                self.split, seen.scores = split, scores
                own = telling.strengths(split.head, scores.expected or (), seeded)
                seen.strengths = {**own, **found}
                weak = [v for v, each in own.items() if each.weakness and is_inexact(v.dtype)]
                if telling.unproved_output(graph, seen.strengths) is None:
                    break

    def _as_the_reference_runs(self, piece: ModelUnderTest) -> ModelUnderTest | None:
        assert self.seen.reference is not None
        route = dataclasses.replace(self.seen.reference.route, fresh=True)
        ran = self._runner.run(route, piece.export, piece.inputs)
        is_sound = not judge(ran, piece, self.seen.tolerance).fault
        return dataclasses.replace(piece, expected=ran.outputs) if is_sound else None

    def _values(self) -> Values:
        return values_of(self.model.export.graph.inputs, self.samples.files)

    # The routes

    def visit(self, cell: Cell) -> None:
        for route in self.routes(cell):
            self.observe(route)
            self._try_alone(route)

    def observe(
        self, route: Route, limit: float | None = None, *, is_trial: bool = False
    ) -> RouteVerdict:
        """Nothing is run twice. A trial of a workaround is no witness for any reference."""
        seen = self.seen
        if is_trial:
            seen.trials.add(route)
        self._run(route, limit)
        self.prepare()
        found = self.measured(lambda: judge_outputs(seen, route), seen.whole)
        if seen.scores and not seen.runs[route].fault:
            if (reference := seen.reference) and route == reference.route:
                # Given outputs need no witness, but the scores behind them still do.
                others = (each for each in plain_routes(route.cell, self.model) if each != route)
                if witness := reference.witness or next(others, None):
                    self._run_scores(witness)
            are_right = self._run_scores(route)
            if found.fault and found.fault.mismatch in ("values", "shape") and are_right:
                self._replay(route)
        return self.verdict(route)

    def _run(self, route: Route, limit: float | None = None) -> RunOutput:
        seen = self.seen
        if route not in seen.runs:
            seen.runs[route] = self._runner.run(route, seen.model.export, seen.model.inputs, limit)
        return seen.runs[route]

    def _run_scores(self, route: Route) -> bool:
        """Whether they are right."""
        seen, scores = self.seen, self.seen.scores
        assert scores is not None
        if route not in seen.score_runs:
            seen.score_runs[route] = self._runner.run(route, scores.export, scores.inputs)
        return not self.measured(lambda: judge_scores(seen, route) or Judgement(), scores).fault

    def _replay(self, route: Route) -> None:
        seen, split = self.seen, self.split
        assert split is not None
        if route in seen.replays:
            return
        values = self._values() | values_of(split.head.outputs, seen.score_runs[route].outputs)
        tail = piece_of(split.tail, self.model.export, values, self._runner)
        if replay := self._as_the_reference_runs(tail):
            seen.replays[route] = replay
            self.measured(lambda: judge_outputs(seen, route), seen.whole)
            self.measured(lambda: judge_outputs(seen, route), replay)

    def _try_alone(self, route: Route) -> None:
        """The sample that failed; and where that was the first, some of those after it."""
        seen, verdict = self.seen, self.verdict(route)
        fault, count = verdict.fault, len(self.samples.files)
        if not fault or verdict.is_in_scores or fault.stage == "load" or verdict.run >= count:
            return
        later = range(1, min(self.samples.count, 1 + _MAX_TRIED_ALONE))
        for run in [verdict.run] if verdict.run else later:
            if (route, run) not in seen.alone and fault.outcome != "timeout":
                ran = self._runner.run(route, seen.model.export, [Run(seen.model.inputs[run], run)])
                seen.alone[route, run] = ran

    def measured(
        self, judging: Callable[[], Judgement], model: ModelUnderTest, by: Route | None = None
    ) -> Judgement:
        """With the rounding of the model's outputs measured, if the judgement depends on that."""
        if judging().is_unmeasured:
            with self._lock:
                reference = self.seen.reference
                # Given outputs differ from the reference's by more than the nudge.
                is_given = model is self.seen.model
                own = reference.ran.outputs if reference and is_given else model.expected
                rounding.measure(
                    self._runner, by or (reference.route if reference else None), model, own or ()
                )
        return judging()

    def finish(self) -> None:
        """A later cell may have confirmed another reference than the first cells were held to."""
        for cell in self.cells:
            self._runner.pool.use(cell, functools.partial(self.visit, cell))
        if self.model.twin and self.seen.whole.expected:
            self.seen.doubt = doubt_about_twin(self.model, self.seen, self._runner)


def plain_routes(cell: Cell, model: Model) -> list[Route]:
    routes = (Route(cell, loader) for loader in PLAIN_LOADERS)
    return [route for route in routes if route.reads(model.export.graph)]


def examined(model: Model, runner: ExportRunner) -> Examination:
    """Its cells keep running."""
    examination = Examination(model, runner)
    examine([examination], runner, keep_running=True)
    return examination
