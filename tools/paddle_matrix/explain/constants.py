"""The user's numbers inside a graph, as against its structure, and seeded ones for their place."""

import dataclasses
import math
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from paddle_matrix.exports import arrays
from paddle_matrix.exports.graph import Graph, Numbers, Operator, Value
from paddle_matrix.faults.patterns import common_name

# Nearly every model has these, and some kernels and fusions take no others.
_USUAL = (0, 1, -1, 2, 3, 6, 1 / 2, 1 / 6, math.inf, -math.inf)
_USUAL_EPSILON = 1e-5
# The attributes in which integers and booleans are data too.
_DATA = re.compile(r"value|(\w+_)?values|anchors")
_MAX_RANK = 9  # Paddle's, so no shape is longer
_PASSING_SIZES_ON = {
    *("combine", "stack", "concat", "cast", "assign", "assign_value", "reshape", "unsqueeze"),
    *("squeeze", "scale", "add", "subtract", "multiply", "floor_divide", "floordiv", "remainder"),
}


@dataclass(frozen=True)
class Constant:
    """Equal numbers are one constant, so that they stay equal."""

    places: tuple[tuple[Operator, str], ...]  # the attributes that hold it
    stand_in: Numbers = dataclasses.field(compare=False, repr=False)

    @property
    def name(self) -> str:
        operator, attribute = self.places[0]
        return f"{operator.name}.{attribute}"


def constants_of(graph: Graph) -> list[Constant]:
    """With those inside blocks of control flow."""
    places: dict[tuple[Numbers, str], list[tuple[Operator, str]]] = {}
    for operator, name, numbers in _own_numbers(graph):
        places.setdefault((numbers, _kind(operator, name, numbers)), []).append((operator, name))
    singles = sorted({abs(n[0]) for n, kind in places if kind == "float" and len(n) == 1})
    return [
        Constant(tuple(own), _stand_in(numbers, kind, seed, singles))
        for seed, ((numbers, kind), own) in enumerate(places.items())
    ]


def with_stand_ins(graph: Graph, constants: Collection[Constant]) -> Graph:
    stand_ins = {operator: dict(own) for operator, own in graph.stand_ins.items()}
    for constant in constants:
        for operator, name in constant.places:
            stand_ins.setdefault(operator, {})[name] = constant.stand_in
    return dataclasses.replace(graph, stand_ins=stand_ins)


def _own_numbers(graph: Graph) -> Iterator[tuple[Operator, str, Numbers]]:
    making_sizes = _making_sizes(graph)
    for operator in graph.all_operators:
        for name, numbers in graph.numbers_in(operator).items():
            is_data = _DATA.fullmatch(name) or any(isinstance(each, float) for each in numbers)
            is_size = (
                operator.name == "full_int_array"
                or (name == "scale" and "_interp" in operator.name)
                or (operator in making_sizes and _may_be_sizes(numbers))
            )
            if numbers and is_data and not is_size and not _is_usual(name, numbers):
                yield operator, name, numbers


def _is_usual(name: str, numbers: Numbers) -> bool:
    """A single number. A pattern of them, such as a mask, is the user's."""
    usual = (*_USUAL, _USUAL_EPSILON) if name == "epsilon" else _USUAL
    is_single = len(set(numbers)) == 1
    return is_single and any(math.isclose(numbers[0], each, rel_tol=3e-7) for each in usual)


def _may_be_sizes(numbers: Numbers) -> bool:
    return len(numbers) <= _MAX_RANK and all(float(each).is_integer() for each in numbers)


def _making_sizes(graph: Graph) -> set[Operator]:
    """The operators whose results serve only as shapes, axes or bounds."""
    found: set[Operator] = set()
    is_size = {value.name: False for value in graph.outputs}  # a block knows variables by name

    def note(value: Value, as_size: bool) -> None:
        is_size[value.name] = is_size.get(value.name, True) and as_size

    for operator in reversed(graph.all_operators):
        uses = [is_size[each.name] for each in operator.outputs if each.name in is_size]
        name = common_name(operator)
        if uses and all(uses) and (name in _PASSING_SIZES_ON or name == "full"):
            found.add(operator)
        for value in () if operator.inner else operator.inputs:
            note(value, operator in found or value in operator.sizes)
    return found


def _kind(operator: Operator, name: str, numbers: Numbers) -> str:
    if name == "epsilon":
        return name
    dtypes = [each.dtype for each in operator.outputs[:1] if each.dtype]
    is_counted = _DATA.fullmatch(name) and dtypes and not arrays.is_inexact(dtypes[0])
    is_inexact = not is_counted and any(isinstance(each, float) for each in numbers)
    return "float" if is_inexact else "integer"


def _stand_in(old: Numbers, kind: str, seed: int, singles: Sequence[float]) -> Numbers:
    if kind == "epsilon":  # kernels refuse a large one
        return (_USUAL_EPSILON,) * len(old)
    if kind == "integer":
        return tuple(arrays.seeded([len(old)], "int64", seed).tolist())
    if len(old) > 1 or math.isnan(old[0]):
        return tuple(arrays.seeded_like(np.array(old), "float64", seed).tolist())
    # Single numbers keep their signs and their order, as a lower and an upper bound have to.
    # A share stays below 1, and a whole number, such as an exponent, stays whole.
    size, fraction = abs(old[0]), float(arrays.seeded([1], "float64", seed)[0])
    rank = singles.index(size)
    if size < 1:
        new = (rank + 0.25 + fraction / 2) / len(singles)
    else:
        new = 2 + rank + (0 if size.is_integer() else fraction)
    return (math.copysign(new, old[0]),)
