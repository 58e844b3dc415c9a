"""How far each output may be from the expected one, where that is not left to measuring."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from paddle_matrix import resources
from paddle_matrix.errors import UsageError
from paddle_matrix.exports.arrays import Array
from paddle_matrix.exports.dataflow import following
from paddle_matrix.exports.graph import Graph, Value
from paddle_matrix.text import plural

RTOL, ATOL = 1e-4, 1e-5  # the one that is left out, where the other is given

HALF_PRECISION = ("float16", "bfloat16")  # the coarser comes last
_COMPARE = resources.cell_module("compare")


class Limit(NamedTuple):
    rtol: float
    atol: float | Array  # one number, or one for each value
    scaled: bool = False  # `atol` is a share of the output's largest value
    floor: float = 0  # an error of up to this is always allowed

    def __str__(self) -> str:
        if not self.scaled:
            return f"rtol {self.rtol:g} and atol {self.atol:g}"
        return f"rtol {self.rtol:.3g} and {self.atol * 100:.2g}% of the largest value"


@dataclass(frozen=True, eq=False)
class Tolerance:
    """By default it sets no limit for float32, so that the measured rounding decides."""

    general: Limit | None = None
    own: Mapping[Value, Limit] = field(default_factory=dict)

    @classmethod
    def asked(cls, rtol: Sequence[str], atol: Sequence[str], graph: Graph) -> "Tolerance":
        rtols, atols = _parse("--rtol", rtol, graph), _parse("--atol", atol, graph)

        def limit(place: int | None) -> Limit:
            relative = rtols.get(place, rtols.get(None, RTOL))
            return Limit(relative, atols.get(place, atols.get(None, ATOL)))

        places = {*rtols, *atols}
        own = {graph.outputs[place]: limit(place) for place in places if place is not None}
        return cls(limit(None) if None in places else None, own)

    @classmethod
    def of_a_test(cls, graph: Graph, of_float32: tuple[float, float]) -> "Tolerance":
        """What the suites hold a case to: the tolerance of the coarsest dtype in it."""
        dtypes = {"float32", *(value.dtype for value in (*graph.inputs, *graph.producer))}
        rtol, atol = max((_COMPARE.tolerance_for(each, [], of_float32) for each in dtypes), key=sum)
        return cls(Limit(rtol, atol, scaled=True))

    def limits(self, graph: Graph) -> list[Limit | None]:
        """For each output. One that went through half precision has that type's."""
        values = [*graph.inputs, *graph.parameters, *graph.producer]
        of_dtype: dict[Value, Limit] = {}
        for dtype in HALF_PRECISION:
            rtol, atol = _COMPARE.tolerance_for(dtype, [], (0, 0))
            reached = following(graph, (each for each in values if each.dtype == dtype))
            of_dtype |= dict.fromkeys(reached, Limit(rtol, atol, scaled=True))
        return [self.own.get(each) or self.general or of_dtype.get(each) for each in graph.outputs]

    def in_words(self, graph: Graph) -> str:
        measured = "each value may differ by its estimated rounding error"
        said = [str(each or measured) for each in self.limits(graph)]
        if len(set(said)) == 1:
            return said[0]
        return "; ".join(f"for output {place}, {each}" for place, each in enumerate(said))


def _parse(flag: str, texts: Sequence[str], graph: Graph) -> dict[int | None, float]:
    found: dict[int | None, float] = {}
    for text in texts:
        place, equals, number = text.rpartition("=")
        try:
            key, value = int(place) if equals else None, float(number)
        except ValueError:
            key, value = None, math.nan
        if not 0 <= value < math.inf:
            raise UsageError(
                f"{flag} {text}: give a number from 0 up, such as 1e-4, "
                "or 1=1e-4 for output 1 alone."
            )
        if key is not None and not 0 <= key < len(graph.outputs):
            raise UsageError(
                f"{flag} {text}: the model has {plural(len(graph.outputs), 'output')}. "
                "Count them from 0."
            )
        found[key] = value
    return found
