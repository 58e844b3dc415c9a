"""Whether outputs can tell a right model from a wrong one, and which scores lie behind them."""

import fnmatch
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from paddle_matrix.check import rounding
from paddle_matrix.check.ties import is_ranking
from paddle_matrix.exports import arrays
from paddle_matrix.exports.arrays import Array, is_inexact
from paddle_matrix.exports.cutting import Cutter
from paddle_matrix.exports.dataflow import behind, downstream, following
from paddle_matrix.exports.graph import Graph, Operator, Value

ENOUGH = 0.25  # of an output's values alive. With fewer, the dead ones could hide a fault.

_RESPONSE = 1e-4  # of a value: it changes by more than this when the inputs do
_FEW_LABELS, _MANY_FLOORS = 256, 1000
# Each can give one result for many inputs.
_FLATTENING = (
    *("*relu*", "clip*", "*sigmoid", "*tanh", "*softmax", "*shrink", "*swish", "silu", "gelu"),
    *("*maximum", "*minimum", "elementwise_max", "elementwise_min", "softplus"),
    *("greater_*", "less_*", "*equal", "round", "floor", "ceil", "trunc", "sign", "heaviside"),
)


@dataclass(frozen=True)
class Strength:
    alive: float  # the share of its values that say something, in its best run
    weakness: str = ""  # why it proves nothing


@dataclass(frozen=True)
class Split:
    """A graph in two: up to the scores, and from those to the outputs that they decide."""

    head: Graph
    tail: Graph
    at: frozenset[Operator]  # with which the tail begins


def strengths(
    graph: Graph, runs: Sequence[Path], seeded: Collection[Value]
) -> dict[Value, Strength]:
    """Of each output. `seeded` are the inputs that are other random floats in each run."""
    outputs, responding = [arrays.load_arrays(each) for each in runs], following(graph, seeded)
    weighted = following(graph, (each for each in graph.parameters if is_inexact(each.dtype)))
    return {
        value: strength(
            each,
            must_respond=value in responding,
            has_scores=value in weighted,
            floor=rounding.floor_of(graph, value),
        )
        for value, *each in zip(graph.outputs, *outputs, strict=False)
    }


def strength(
    runs: Sequence[Array], *, must_respond: bool, has_scores: bool, floor: float = 0
) -> Strength:
    """Of one output, from its arrays in several runs. An error up to `floor` would pass."""
    is_float = runs[0].dtype.kind in "fc" or runs[0].dtype == np.uint16
    samples = [(each.shape, _some_values(each)) for each in runs if each.size]
    if not samples:
        return Strength(0, "empty")
    is_constant = len(np.unique(np.concatenate([values for _, values in samples]))) == 1
    if not is_float:
        if has_scores and max(each.size for each in runs) < _FEW_LABELS:
            return Strength(0, "a few labels long")
        return Strength(0, "constant") if is_constant else Strength(1)
    best, varies, near_zero = 0.0, False, max(1e-30, _MANY_FLOORS * floor)
    for shape, values in samples:
        twins = [other for its, other in samples if its == shape and other is not values]
        if not must_respond or not twins:
            changed = _is_inner(values)
        else:
            changed = np.any([~_is_near(values, each) for each in twins], axis=0)
        sizes = np.abs(values)
        saturated = ~np.isfinite(values) | _is_near(sizes, np.ones(1)) | (sizes <= near_zero)
        best = max(best, float(np.mean(changed & ~saturated)))
        varies |= bool(changed.any())
    if best or (not is_constant and not has_scores):  # such as a mask, with no weights to prove
        return Strength(best)
    return Strength(0, "saturated" if varies and not is_constant else "constant")


def split_before_decisions(
    graph: Graph, weak: Collection[Value], earlier: Split | None
) -> Split | None:
    """Before every ranking, and before the last operators that may have flattened `weak`."""
    variable = following(graph, graph.inputs)

    def takes_scores(operator: Operator) -> bool:
        return any(is_inexact(each.dtype) and each in variable for each in operator.inputs[:2])

    candidates = {each for each in graph.operators if takes_scores(each) and _flattens(each)}
    reached = behind(graph, weak, stop=candidates)
    starts = {each for each in candidates if not reached.isdisjoint(each.outputs)}
    starts.update(each for each in graph.operators if takes_scores(each) and decides(each))
    starts.update(earlier.at if earlier else ())
    decided = downstream(graph, starts.__contains__)
    outputs = list(dict.fromkeys(each for each in graph.outputs if each in decided))
    if not outputs or (earlier and earlier.at == starts):
        return None
    cutter = Cutter(graph)
    tail = cutter.cut([s for s in cutter.steps if not decided.isdisjoint(s.outputs)], outputs)
    scores = [each for each in tail.inputs if each not in graph.inputs]
    if not any(is_inexact(each.dtype) for each in scores):
        return None
    return Split(cutter.up_to(scores), tail, frozenset(starts))


def unproved_output(graph: Graph, found: Mapping[Value, Strength]) -> int | None:
    """The place of an output that proves nothing, unless other values prove all its weights."""
    variable = following(graph, graph.inputs)
    follow = [each for each in graph.outputs if each in variable] or list(graph.outputs)
    telling = [
        value
        for value, each in found.items()
        if not each.weakness
        and (value in follow or (value in variable and is_inexact(value.dtype)))
    ]
    unproved = set(graph.parameters) - behind(graph, telling)
    for output in (each for each in follow if each in found and found[each].weakness):
        if not telling or not unproved.isdisjoint(behind(graph, [output])):
            return graph.outputs.index(output)
    return None


def decides(operator: Operator) -> bool:
    """Rounding alone can change its result. `yolo_box` zeroes the boxes below a threshold."""
    return is_ranking(operator) or operator.name == "yolo_box"


def _flattens(operator: Operator) -> bool:
    if operator.name == "cast":
        return not any(is_inexact(each.dtype) for each in operator.outputs)
    return decides(operator) or any(fnmatch.fnmatchcase(operator.name, e) for e in _FLATTENING)


def _some_values(array: Array) -> Array:
    values = arrays.numbers_of(array.reshape(-1)[arrays.spread_places(array.size)])
    return np.asarray(values.real + values.imag, np.float64)


def _is_near(one: Array, other: Array) -> Array:
    return np.asarray(np.isclose(one, other, rtol=_RESPONSE, atol=0))


def _is_inner(values: Array) -> Array:
    """Not at a bound that several values share."""
    inner = np.ones(values.size, bool)
    for bound in (values.min(), values.max()):
        at_bound = _is_near(values, bound)
        inner &= ~at_bound | (np.count_nonzero(at_bound) == 1)
    return inner
