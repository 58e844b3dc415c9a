"""Runs pieces of one model, fed with the values that they had inside it."""

import dataclasses
import shutil
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from paddle_matrix.check import rounding
from paddle_matrix.check.examination import Examination
from paddle_matrix.check.judging import Judgement, judge
from paddle_matrix.check.pieces import piece_of, values_of
from paddle_matrix.check.routes import PLAIN_LOADERS, ExportRunner, ModelUnderTest, Route, RunOutput
from paddle_matrix.check.telling import decides
from paddle_matrix.check.verdicts import judge_scores
from paddle_matrix.exports import arrays
from paddle_matrix.exports.cutting import Cutter
from paddle_matrix.exports.graph import Operator, Value
from paddle_matrix.faults.signature import signature_of
from paddle_matrix.results.fault import Fault

# A piece hangs if it takes this many times as long as the whole model's reference did.
_PATIENCE, _SHORTEST_LIMIT = 20, 3.0
_RECORD_ALL_BELOW = 48  # steps. For more, their values would fill the memory.


@dataclass(frozen=True)
class Failing:
    """A piece that was seen to fail."""

    steps: Sequence[Operator]
    runs: Sequence[int]  # of the model's samples
    under_test: ModelUnderTest
    ran: RunOutput
    fault: Fault


def is_alike(fault: Fault | None, other: Fault) -> bool:
    """Wrong values deep in a net can end as NaN, or as a wrong shape."""
    if fault is None:
        return False
    return bool(fault.mismatch and other.mismatch) or signature_of(fault) == signature_of(other)


class Prober:
    """Pieces are held against the route that was right on the whole model, if one was."""

    def __init__(self, examination: Examination, runner: ExportRunner) -> None:
        self._examination, self.runner = examination, runner
        self.model, self.whole = examination.model, examination.seen.whole
        self.tolerance, self.cutter = self.model.tolerance, Cutter(self.model.export.graph)
        reference = examination.seen.reference
        self.reference = dataclasses.replace(reference.route, fresh=True) if reference else None
        seconds = reference.ran.seconds if reference else 0
        patient = max(_PATIENCE * seconds, _SHORTEST_LIMIT)
        self._limit_of_hang = min(patient, runner.timeout) if reference else runner.timeout
        self._values = values_of(self.model.export.graph.inputs, self.whole.inputs)

    def suspects(self, route: Route) -> Sequence[Operator]:
        """No piece runs across a ranking, where rounding alone can change the result."""
        split, steps = self._examination.split, self.cutter.steps
        scores = judge_scores(self._examination.seen, route)
        if split is None or scores is None:
            return steps
        if not scores.fault and not any(map(decides, split.at)):
            return steps
        part = set((split.head if scores.fault else split.tail).operators)
        return [each for each in steps if each in part]

    def failing(
        self,
        route: Route,
        steps: Sequence[Operator],
        runs: Sequence[int],
        like: Fault | None,
        outputs: Sequence[Value] | None = None,
    ) -> Failing | None:
        """The piece, if it fails on this route as `like` did, and the reference runs it."""
        graph = self.cutter.cut(steps, outputs)
        if not graph.outputs or not self._record(graph.inputs, steps):
            return None
        piece = piece_of(graph, self.model.export, self._values, self.runner, runs)
        return self.confirm(route, piece, like, steps, runs)

    def confirm(
        self,
        route: Route,
        under_test: ModelUnderTest,
        like: Fault | None,
        steps: Sequence[Operator],
        runs: Sequence[int],
    ) -> Failing | None:
        ran = self.run(route, under_test, like)
        may_be_alike = like is None or bool(like.mismatch) or is_alike(ran.fault, like)
        if may_be_alike and (proved := self._with_expected(under_test)):
            found = self.judge(ran, proved)
            fault = found.fault if like is None or is_alike(found.fault, like) else None
            if fault and not (fault.mismatch and self._is_disputed(route, proved)):
                return Failing(steps, runs, proved, ran, fault)
        shutil.rmtree(under_test.export.folder)
        return None

    def run(self, route: Route, under_test: ModelUnderTest, like: Fault | None = None) -> RunOutput:
        return self.runner.run(route, under_test.export, under_test.inputs, self._limit_for(like))

    def _limit_for(self, like: Fault | None) -> float | None:
        return self._limit_of_hang if like and like.outcome == "timeout" else None

    def judge(self, ran: RunOutput, piece: ModelUnderTest) -> Judgement:
        if judge(ran, piece, self.tolerance).is_unmeasured:
            rounding.measure(self.runner, self.reference, piece, piece.expected or ())
        return judge(ran, piece, self.tolerance)

    def cures_whole(self, route: Route, like: Fault) -> bool:
        """Whether `check` would find the model green on that route."""
        if not self.whole.expected:
            return False
        return self._examination.observe(route, self._limit_for(like), is_trial=True).is_green

    def is_right(self, route: Route, under_test: ModelUnderTest, like: Fault) -> bool:
        """With nothing to compare with, no route is."""
        return (
            bool(under_test.expected)
            and not self.judge(self.run(route, under_test, like), under_test).fault
        )

    def _is_disputed(self, route: Route, under_test: ModelUnderTest) -> bool:
        """The reference was right on the whole, but on a piece it may be the one that is wrong."""
        disputed = False
        for loader in PLAIN_LOADERS if self.reference else ():
            assert self.reference is not None
            other = Route(self.reference.cell, loader, fresh=True)
            is_party = str(other) in (str(route), str(self.reference))
            if not is_party and other.reads(under_test.export.graph):
                fault = self.judge(self.run(other, under_test), under_test).fault
                if fault is None:
                    return False
                disputed |= bool(fault.mismatch)
        return disputed

    def _with_expected(self, under_test: ModelUnderTest) -> ModelUnderTest | None:
        """None if the reference fails too, as when the cut has made the graph invalid."""
        if self.reference is None:
            return under_test
        ran = self.run(self.reference, under_test)
        if self.judge(ran, under_test).fault:
            return None
        return dataclasses.replace(under_test, expected=ran.outputs)

    def _record(self, needed: Sequence[Value], steps: Collection[Operator]) -> bool:
        missing = [each for each in needed if each not in self._values]
        if missing and self.reference:
            graph = self.cutter.graph
            inner = (v for step in steps for v in step.inputs if v.dtype and v in graph.producer)
            later = (
                [v for v in inner if v not in self._values]
                if len(steps) < _RECORD_ALL_BELOW
                else []
            )
            if self._fetch([*dict.fromkeys([*missing, *later])]) or (
                later and self._fetch(missing)
            ):
                return True
        for seed, value in enumerate(missing):  # enough for a fault that is not about the numbers
            if arrays.numpy_dtype(value.dtype) is None:
                return False
            shape, runs = arrays.guessed_shape(value.shape), len(self.whole.inputs)
            self._values[value] = [
                arrays.seeded(shape, value.dtype, seed * runs + run) for run in range(runs)
            ]
        return True

    def _fetch(self, values: Sequence[Value]) -> bool:
        assert self.reference is not None
        under_test = piece_of(
            self.cutter.up_to(values), self.model.export, self._values, self.runner
        )
        ran = self.run(self.reference, under_test)
        if ran.fault or any(len(arrays.load_arrays(each)) != len(values) for each in ran.outputs):
            return False
        self._values |= values_of(values, ran.outputs)
        return True
