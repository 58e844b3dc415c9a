"""Finds seeded inputs that a model takes, and on which its outputs say something."""

from collections.abc import Callable, Iterator

from paddle_matrix.check import telling
from paddle_matrix.check.judging import judge
from paddle_matrix.check.routes import ModelUnderTest, Run, RunOutput
from paddle_matrix.check.samples import SECOND_SIZES, SPREADS, Sampler, Samples, Sizes
from paddle_matrix.check.tolerance import Tolerance
from paddle_matrix.exports.arrays import is_inexact
from paddle_matrix.exports.dataflow import following


class SampleSearch:
    """`run` uses no pass, and no run of it affects the next. `model` gives what it runs."""

    def __init__(
        self,
        sampler: Sampler,
        run: Callable[..., RunOutput],
        model: Callable[[], ModelUnderTest],
        tolerance: Tolerance,
    ) -> None:
        self._sampler, self._run, self._model, self._tolerance = sampler, run, model, tolerance

    def best(self, samples: Samples, ran: RunOutput) -> tuple[Samples, RunOutput]:
        """These samples stay if no others do better."""
        first = samples, ran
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

        def takes(sizes: Sizes) -> bool:
            files = sampler.samples(sizes).files
            return self._is_sound(
                self._run(Run(files[sampler.changed_run if sizes.changed else 0]))
            )

        each_size = [Sizes(first, own[-1], frozenset()) for first, own in SECOND_SIZES.items()]
        [sizes] = [each for each in each_size if each.first == sampler.sizes.first]
        if not refusal.outputs:
            others = (each for each in each_size if each != sizes)
            if not (any(sampler.open_axes) and (taken := next(filter(takes, others), None))):
                return None
            sizes = taken
        for axes in _groups(sampler.open_axes):
            wider = sizes._replace(changed=sizes.changed | axes)
            sizes = wider if wider != sizes and takes(wider) else sizes
        samples = sampler.samples(sizes)
        ran = self._run(*(Run(file, run) for run, file in enumerate(samples.files)))
        return (samples, ran) if self._is_sound(ran) else None

    def _is_sound(self, ran: RunOutput) -> bool:
        return not judge(ran, self._model(), self._tolerance).fault

    def _alive(self, samples: Samples, ran: RunOutput) -> list[float]:
        graph = self._model().export.graph
        found = telling.strengths(graph, ran.outputs, samples.random_inputs)
        responding = following(graph, samples.random_inputs)
        return [each.alive for v, each in found.items() if v in responding and is_inexact(v.dtype)]


def _groups(axes: frozenset[int]) -> Iterator[frozenset[int]]:
    """An image may have to stay square, so its sides are tried together first."""
    yield from (axes, axes & {0}, axes - {0})
    yield from (frozenset({axis}) for axis in sorted(axes - {0}))
