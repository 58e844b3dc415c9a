"""Finds seeded inputs that a model takes, and on which its outputs say something."""

from collections.abc import Iterator

from paddle_matrix.check import telling
from paddle_matrix.check.judging import judge
from paddle_matrix.check.model import Model
from paddle_matrix.check.routes import ExportRunner, ModelUnderTest, Route, Run, RunOutput
from paddle_matrix.check.samples import FIRST_SIZES, SPREADS, Samples
from paddle_matrix.exports.arrays import is_inexact
from paddle_matrix.exports.dataflow import following


class SampleSearch:
    """`route` runs no pass, and loads the model anew for each run."""

    def __init__(self, model: Model, runner: ExportRunner, route: Route) -> None:
        self._model, self._runner, self._route = model, runner, route
        self._sampler = model.sampler

    def best(self, ran: RunOutput) -> tuple[Samples, RunOutput]:
        """`ran` is of the model's first samples, which stay if no others do better."""
        first = self._model.samples, ran
        if self._model.expected or (ran.fault and ran.fault.stage == "load"):
            return first
        samples, ran = first if self._is_sound(ran) else self._other_sizes(ran) or first
        for spread in SPREADS if self._is_sound(ran) and samples.random_inputs else ():
            alive = self._alive(samples, ran)
            if min(alive, default=1) >= telling.ENOUGH:
                break
            wider = self._sampler.with_spread(samples, spread)
            more = self._run(Run(wider.files[-1], len(samples.files)))
            both = RunOutput([*ran.outputs, *more.outputs], more.fault, ran.log, ran.seconds)
            if self._is_sound(both) and sum(self._alive(wider, both)) > sum(alive):
                samples, ran = wider, both
        return samples, ran

    def _other_sizes(self, refusal: RunOutput) -> tuple[Samples, RunOutput] | None:
        sampler = self._sampler
        if not sampler.open_axes:
            return None

        def takes(size: int, axes: frozenset[int]) -> bool:
            """The last of those samples that differs from the first."""
            samples = sampler.samples(size, axes)
            return self._is_sound(self._run(Run(samples.files[sampler.changed_run if axes else 0])))

        has_sizes = max(sampler.open_axes) > 0
        sizes = FIRST_SIZES[:1] if refusal.outputs else FIRST_SIZES[1:] if has_sizes else ()
        size = next((each for each in sizes if takes(each, frozenset())), None)
        if size is None:
            return None
        changed: frozenset[int] = frozenset()
        for axes in _groups(sampler.open_axes):
            if not axes <= changed and takes(size, changed | axes):
                changed |= axes
        samples = sampler.samples(size, changed)
        ran = self._run(*(Run(file, run) for run, file in enumerate(samples.files)))
        return (samples, ran) if self._is_sound(ran) else None

    def _run(self, *runs: Run) -> RunOutput:
        return self._runner.run(self._route, self._model.export, runs)

    def _is_sound(self, ran: RunOutput) -> bool:
        return not judge(ran, ModelUnderTest(self._model.export, ()), self._model.tolerance).fault

    def _alive(self, samples: Samples, ran: RunOutput) -> list[float]:
        graph = self._model.export.graph
        found = telling.strengths(graph, ran.outputs, samples.random_inputs)
        responding = following(graph, samples.random_inputs)
        return [each.alive for v, each in found.items() if v in responding and is_inexact(v.dtype)]


def _groups(axes: frozenset[int]) -> Iterator[frozenset[int]]:
    """An image may have to stay square, so its sides are tried together first."""
    yield from (axes & {0}, axes - {0})
    yield from (frozenset({axis}) for axis in sorted(axes - {0}))
