"""Of the remedies that cure the small models, the least costly that cures the whole one."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from paddle_matrix.check.routes import Route
from paddle_matrix.check.timing import ROUNDS, Timing
from paddle_matrix.explain.finding import IS_RIGHT, Finding, Workaround
from paddle_matrix.explain.probing import Prober
from paddle_matrix.explain.releases import try_releases
from paddle_matrix.explain.remedies import Remedy, other_release, other_ways

_MAX_COMBINATIONS = 12
_LEAST_GAIN = 0.0005  # seconds

Round = dict[str, Any]  # what one process measured


class Search:
    """For one route, and all the faults that were found on it."""

    def __init__(self, prober: Prober, route: Route, findings: Sequence[Finding]) -> None:
        self._prober, self._route, self._findings = prober, route, findings
        self._first_rounds: dict[Route, Round | None] = {}
        self.tried = 0
        self.best: Workaround | None = None

    def among_settings(self) -> None:
        """The first is the narrowest, and gives way only to one that is clearly faster."""
        for remedies in self._curing(_combinations([each.cures or [] for each in self._findings])):
            route = Workaround(remedies, None, None).applied_to(self._route)
            if self.best is None:
                self._choose(remedies, self._time(route))
            elif timing := clearly_faster(route, self.best.applied_to(self._route), self._measure):
                self._choose(remedies, timing)

    def among_loaders(self) -> None:
        first = self._findings[0]
        self._first_of(other_ways(self._route, first.graph, len(first.failing.runs)))

    def among_releases(self) -> None:
        """The newest first, of those in which each small model is right."""
        for finding in self._findings:
            try_releases(finding, self._prober)
        cells = reversed(self._findings[0].releases)
        right = (c for c in cells if all(f.releases.get(c) == IS_RIGHT for f in self._findings))
        usual = self._prober.runner.matrix.default_ir
        self._first_of(other_release(c) for c in right if c.axes["ir"] == usual(c.wheels.version))

    def _first_of(self, remedies: Iterable[Remedy]) -> None:
        if found := next(self._curing([each] for each in remedies), None):
            self._choose(found, self._time(found[0].applied_to(self._route)))

    def _curing(self, candidates: Iterable[Sequence[Remedy]]) -> Iterator[Sequence[Remedy]]:
        """The small models too, as their scripts have to pass with it."""
        for remedies in candidates:
            self.tried += 1
            route = Workaround(remedies, None, None).applied_to(self._route)
            small = [(each.failing.under_test, each.failing.fault) for each in self._findings]
            are_cured = all(self._prober.is_right(route, piece, like) for piece, like in small)
            if are_cured and self._prober.cures_whole(route, small[0][1]):
                yield remedies

    def _choose(self, remedies: Sequence[Remedy], timing: Timing | None) -> None:
        before = self.best.latency_before if self.best else None
        self.best = Workaround(remedies, timing.median if timing else None, before)
        if before is None and all(each.failing.fault.mismatch for each in self._findings):
            as_it_is = self._time(self._route)
            self.best = Workaround(
                remedies, self.best.latency, as_it_is.median if as_it_is else None
            )

    def _time(self, route: Route) -> Timing | None:
        measured = self._measure(route, 0)
        return Timing.of([measured]) if measured else None

    def _measure(self, route: Route, number: int) -> Round | None:
        """Only a route's first round is kept, as later ones have to take turns with a rival's."""
        if route.fresh:  # a warm run says nothing of it
            return None
        if number == 0 and route in self._first_rounds:
            return self._first_rounds[route]
        measured = self._prober.runner.measure(
            route, self._prober.whole.export, self._prober.whole.inputs
        )
        self._first_rounds.setdefault(route, measured)
        return measured


def clearly_faster(
    wider: Route, narrower: Route, measure: Callable[[Route, int], Round | None]
) -> Timing | None:
    """The timing of `wider`, if it wins every round. Other work on the machine can decide one."""
    rounds: dict[Route, list[Round]] = {wider: [], narrower: []}
    for number in range(ROUNDS):
        for route, own in rounds.items():
            if (measured := measure(route, number)) is None:
                return None
            own.append(measured)
        fast, slow = map(Timing.of, rounds.values())
        if not slow.is_slower_than(fast) or slow.median - fast.median <= _LEAST_GAIN:
            return None
    return fast


def _combinations(cures: Sequence[Sequence[Remedy]]) -> list[Sequence[Remedy]]:
    """One remedy for each fault. No combination has a remedy to spare."""
    every = (tuple(dict.fromkeys(each)) for each in itertools.product(*cures))
    distinct = {frozenset(each): each for each in itertools.islice(every, 1000)}
    least = [each for key, each in distinct.items() if not any(other < key for other in distinct)]
    return [*least[:_MAX_COMBINATIONS]]
