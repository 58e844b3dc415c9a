"""Makes a failing piece smaller. Each step is confirmed, as cutting a pattern undoes its fusion."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from paddle_matrix.check.pieces import piece_of, values_of
from paddle_matrix.check.routes import Route
from paddle_matrix.explain.constants import Constant, constants_of, with_stand_ins
from paddle_matrix.explain.probing import Failing, Prober
from paddle_matrix.exports import arrays
from paddle_matrix.exports.graph import Value

T = TypeVar("T")


def fewer(items: Sequence[T], holds: Callable[[Sequence[T]], bool]) -> Sequence[T]:
    """A part of which no single item can go. The ends are cut first, as that takes few tries."""
    tried: set[tuple[T, ...]] = set()

    def keep(part: Sequence[T]) -> bool:
        nonlocal items
        if not part or tuple(part) in tried:
            return False
        tried.add(tuple(part))
        if is_enough := holds(part):
            items = part
        return is_enough

    size = len(items) // 2
    while size:
        is_cut = keep(items[:-size]) or keep(items[size:])
        size = min(size, len(items) // 2) if is_cut else size // 2
    size = max(len(items) // 2, 1)
    while size:
        starts = reversed(range(0, len(items), size))
        cuts = [keep([*items[:start], *items[start + size :]]) for start in starts]
        size = min(size, len(items) // 2) if any(cuts) else size // 2
    return items


class Shrinker:
    """`best` is the smallest piece so far, for when the time runs out."""

    def __init__(
        self, prober: Prober, route: Route, failing: Failing, tell: Callable[[int], None]
    ) -> None:
        self._prober, self._route, self._tell = prober, route, tell
        self._like = failing.fault
        self.best = failing
        self._seeded: set[Value | Constant] = set()

    @property
    def own_values(self) -> list[Value | Constant]:
        """Those of the best piece that are still the user's."""
        graph = self.best.under_test.export.graph
        values: list[Value | Constant] = [*graph.inputs, *graph.parameters, *constants_of(graph)]
        return [each for each in values if each not in self._seeded]

    def shrink(self) -> None:
        prober, route, like = self._prober, self._route, self._like
        fewer(
            self.best.runs,
            lambda runs: self._keep(prober.failing(route, self.best.steps, runs, like)),
        )
        runs = self.best.runs
        steps = fewer(self.best.steps, lambda s: self._keep(prober.failing(route, s, runs, like)))
        outputs = self.best.under_test.export.graph.outputs
        fewer(outputs, lambda some: self._keep(prober.failing(route, steps, runs, like, some)))

    def replace_values(self) -> None:
        """With seeded ones: all at once if the fault survives that, else each that it can spare."""
        values = self.own_values
        if not self._replace(values) and len(values) > 1:
            for value in values:
                self._replace([value])

    def _keep(self, failing: Failing | None) -> bool:
        if failing:
            if len(failing.steps) < len(self.best.steps):
                self._tell(len(failing.under_test.export.graph.operators))
            self.best, self._seeded = failing, set()
        return failing is not None

    def _replace(self, values: Sequence[Value | Constant]) -> bool:
        best, export = self.best, self.best.under_test.export
        graph, tensors = export.graph, dict(export.tensors)
        seeds: Iterator[int] = iter(range(2**31))
        for seed, value in zip(seeds, graph.parameters, strict=False):
            if value in values:
                change = functools.partial(_seeded_bytes, seed)
                tensors[value.name] = dataclasses.replace(tensors[value.name], changes=(change,))
        inputs = values_of(graph.inputs, best.under_test.inputs)
        for value in (each for each in graph.inputs if each in values):
            inputs[value] = [arrays.seeded_like(e, value.dtype, next(seeds)) for e in inputs[value]]
        graph = with_stand_ins(graph, [each for each in values if isinstance(each, Constant)])
        under_test = piece_of(
            graph,
            dataclasses.replace(export, tensors=tensors),
            inputs,
            self._prober.runner,
            range(len(best.runs)),
        )
        failing = self._prober.confirm(self._route, under_test, self._like, best.steps, best.runs)
        if failing:
            self.best = failing
            self._seeded.update(values)
        return failing is not None


def _seeded_bytes(seed: int, values: bytes, dtype: str) -> bytes:
    old = np.frombuffer(values, arrays.numpy_dtype(dtype))
    return arrays.seeded_like(old, dtype, seed).tobytes()
