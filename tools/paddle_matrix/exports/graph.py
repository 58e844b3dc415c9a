"""An export's graph, the same for both formats."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

PIR, LEGACY = ".json", ".pdmodel"

Numbers = tuple[float, ...]  # as the file has them: floats, integers or booleans


@dataclass(frozen=True, eq=False)
class Value:
    """What one operator hands to others. A variable that is written twice is two values."""

    name: str
    shape: tuple[int, ...] = ()  # -1 where the model leaves it open
    dtype: str = ""  # "" for anything but a dense tensor
    raw: Any = field(default=None, repr=False)  # as its format has it
    has_lod: bool = False  # it is a batch of sequences, whose lengths travel with it

    def admits(self, shape: Sequence[int]) -> bool:
        return len(shape) == len(self.shape) and all(
            fixed < 0 or fixed == size for fixed, size in zip(self.shape, shape, strict=True)
        )

    @property
    def description(self) -> str:
        return f"{self.dtype} {list(self.shape)}"


@dataclass(frozen=True, eq=False)
class Operator:
    name: str  # without PIR's dialect, or its mark for working in place
    inputs: tuple[Value, ...]  # with those that its blocks take from outside
    outputs: tuple[Value, ...]
    attributes: Mapping[str, object]
    layer: str = ""  # such as /Sequential/AvgPool2D/
    inner: tuple["Operator", ...] = ()  # of its blocks of control flow
    raw: Any = field(default=None, repr=False)
    sizes: frozenset[Value] = frozenset()  # the inputs that it takes only as a shape, axis or bound


@dataclass(frozen=True, eq=False)
class Graph:
    suffix: str
    inputs: Sequence[Value]
    operators: Sequence[Operator]  # in the order in which they run
    outputs: Sequence[Value]
    parameters: Sequence[Value]  # in the order of the parameter file
    encode: Callable[["Graph"], bytes] = field(repr=False)  # this graph, or a part of it
    numbers_in: Callable[[Operator], Mapping[str, Numbers]] = field(repr=False)  # by attribute
    # What `encode` writes in place of those.
    stand_ins: Mapping[Operator, Mapping[str, Numbers]] = field(default_factory=dict, repr=False)
    document: Any = field(default=None, repr=False)  # the whole file, which `raw` is a part of
    version: int = 0  # of the .json format; or of the release that wrote a .pdmodel, as in 2006002
    output_names: Sequence[str] = ()

    @property
    def ir(self) -> str:
        return "pir" if self.suffix == PIR else "legacy"

    @functools.cached_property
    def producer(self) -> dict[Value, Operator]:
        return {value: each for each in self.operators for value in each.outputs}

    @functools.cached_property
    def consumers(self) -> dict[Value, list[Operator]]:
        found: dict[Value, list[Operator]] = {}
        for operator in self.operators:
            for value in dict.fromkeys(operator.inputs):
                found.setdefault(value, []).append(operator)
        return found

    @functools.cached_property
    def all_operators(self) -> list[Operator]:
        """With those inside blocks of control flow."""
        return list(nested(self.operators))


def nested(operators: Sequence[Operator]) -> Iterator[Operator]:
    for operator in operators:
        yield operator
        yield from nested(operator.inner)
