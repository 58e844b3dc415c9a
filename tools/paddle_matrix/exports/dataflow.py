"""Which values of a graph follow from which."""

import re
from collections.abc import Callable, Collection, Iterable

from paddle_matrix.exports.graph import Graph, Operator, Value

# They take a tensor, and read only its shape.
_OF_SHAPE = re.compile(r"shape(64)?|numel|size|(full|fill_\w+|empty)_(batch_size_)?like")


def downstream(graph: Graph, starts: Callable[[Operator], bool]) -> set[Value]:
    """The results of those operators, and all that is computed from them or from their shapes."""
    reached: set[Value] = set()
    for operator in graph.operators:
        if starts(operator) or not reached.isdisjoint(operator.inputs):
            reached.update(operator.outputs)
    return reached


def following(graph: Graph, values: Iterable[Value]) -> set[Value]:
    """Those values, and all whose numbers depend on their numbers."""
    reached = set(values)
    for operator in graph.operators:
        if not reached.isdisjoint(_read_by(operator)):
            reached.update(operator.outputs)
    return reached


def behind(graph: Graph, values: Iterable[Value], stop: Collection[Operator] = ()) -> set[Value]:
    """Those values, and all whose numbers they depend on, as far back as the results of `stop`."""
    reached = set(values)
    for operator in reversed(graph.operators):
        if operator not in stop and not reached.isdisjoint(operator.outputs):
            reached.update(_read_by(operator))
    return reached


def _read_by(operator: Operator) -> tuple[Value, ...]:
    return () if _OF_SHAPE.fullmatch(operator.name) else operator.inputs
