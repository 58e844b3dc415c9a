"""Grows a random graph by joining the census's cases, as far as eager mode accepts them."""

from __future__ import annotations

import contextlib
import functools
import random
import re
from collections.abc import Mapping, Sequence

from cellkit.cases import CASES
from cellkit.cases.formula import Formula
from cellkit.formula.home import WRITTEN_FOR
from cellkit.random_graphs.graph import MEMBER, OPERATOR, PART, Graph, Step, graph_of
from cellkit.random_graphs.substitute_inputs import inputs_like
from cellkit.random_graphs.watching import Unusable, Value, Watch, value_of_input

MIN_OPERATORS, MAX_OPERATORS = 2, 8

_TRIES = 80
# The chance of each choice.
_FIXED = 0.25  # the batch size, as some passes match no other
_AGAIN = 0.1  # a case with weights that the graph already has
_SHARE = 0.8  # a weight or a layer, where there is one like it
_BRANCH = 0.25  # from another value than the last
_JOIN = 0.7  # a value of the graph, in place of a new input
_EXTRA_OUTPUT = 0.25  # an inner value
# No other values would do for these: a kernel may trust an index, or a box's corners.
_KEPT = {"small", "idx", "pick", "pick2", "label", "src", "dst", "boxes", "boxes2", "batch_boxes"}
# Given a 0-d tensor, these read outside it in eager mode, so a graph would be drawn by chance.
_NEEDS_AN_AXIS = re.compile(r"\b(vector_norm|norm|normalize|pairwise_distance|label_smooth)\(")


@functools.cache
def pieces(listed: frozenset[str]) -> list[Graph]:
    """The float32 formulas that can be taken apart, less the cases that known issues list."""
    found = []
    for name, case in sorted(CASES.items()):
        if isinstance(case, Formula) and name not in listed:
            is_plain = (case.dtype, case.home) == ("float32", WRITTEN_FOR) and not case.fixed
            with contextlib.suppress(ValueError):
                found += [graph_of(case.line)] if is_plain else []
    return [each for each in found if each.inputs and 0 < each.size <= MAX_OPERATORS]


def grow(seed: str, listed: frozenset[str]) -> Graph:
    """It depends on nothing but its arguments, the census and eager mode."""
    rng = random.Random(seed)
    while True:
        graph = _Grower(rng, pieces(listed)).grow()
        if graph.size >= MIN_OPERATORS:
            return graph


class _Grower:
    def __init__(self, rng: random.Random, pieces: Sequence[Graph]) -> None:
        self._rng, self._pieces = rng, pieces
        self._graph = Graph(fixed=rng.random() < _FIXED)
        self._values: Mapping[str, Value] = {}
        self._used: list[Graph] = []

    def grow(self) -> Graph:
        rng = self._rng
        size = rng.randint(MIN_OPERATORS, MAX_OPERATORS)
        for _ in range(_TRIES):
            if self._graph.size == size:
                break
            weighted = [p for p in self._used if any(step.kind == MEMBER for step in p.steps)]
            piece = rng.choice(weighted if weighted and self._chance(_AGAIN) else self._pieces)
            # A case by itself is the census's work.
            room = size - self._graph.size if self._used else size - 1
            if piece.size <= room and self._accept(self._joined(piece)):
                self._used.append(piece)
        if len(self._used) < 2:
            return Graph()
        graph = self._graph
        inner = [s.name for s in graph.steps if s.kind == OPERATOR and s.name not in graph.outputs]
        if inner and self._chance(_EXTRA_OUTPUT):
            self._accept(graph._replace(outputs=(*graph.outputs, rng.choice(inner))))
        return self._graph

    def _accept(self, graph: Graph | None) -> bool:
        if graph is None:
            return False
        try:
            watch = Watch(graph)
            watch.require_steady()
        except Unusable:
            return False
        self._graph, self._values = graph, watch.values
        return True

    def _joined(self, piece: Graph) -> Graph | None:
        steps = list(self._graph.steps)
        lists = [name for name in self._graph.tips if self._values.get(name, Value((), "")).parts]
        if lists and self._chance(_JOIN):  # so that one of its tensors can be used next
            part = f"{lists[-1]}[{self._rng.randrange(self._values[lists[-1]].parts)}]"
            steps.append(Step(f"k{len(steps) + 1}", part, PART))
            grown = self._graph._replace(steps=tuple(steps))
            self._accept(grown._replace(outputs=grown.tips))
            steps = list(self._graph.steps)
        names = self._operands_for(piece) if steps else {}
        if names is None:
            return None
        members = {step.value: step.name for step in steps if step.kind == MEMBER}
        for step in piece.steps:
            if step.value in members and self._chance(_SHARE):
                names[step.name] = members[step.value]
            else:
                names[step.name] = f"k{len(steps) + 1}"
                steps.append(step.renamed(names))
        graph = self._graph._replace(steps=tuple(steps))
        return graph._replace(outputs=graph.tips)

    def _operands_for(self, piece: Graph) -> dict[str, str] | None:
        """What takes the place of each input. None if the graph has nothing for any of them."""
        slots = {name: value_of_input(name) for name in piece.inputs if name not in _KEPT}
        usable = {
            name: value
            for name, value in self._values.items()
            if not value.parts and 0 not in value.shape and name not in _KEPT
        }
        if not slots:
            return None
        first = self._rng.choice(list(slots))
        chosen = self._first_operand([n for n in usable if _fits(usable[n], slots[first], piece)])
        if chosen is None:
            return None
        names = {first: chosen}
        for name, value in slots.items():
            if name != first:
                follows = value.shape == slots[first].shape
                wanted = value._replace(shape=usable[chosen].shape) if follows else value
                fitting = [each for each, own in usable.items() if own == wanted]
                fresh = [name] if wanted == value else inputs_like(wanted, self._values)[:1]
                joins = fitting and (self._chance(_JOIN) or not fresh)
                names[name] = self._rng.choice(fitting if joins else fresh or [name])
        return names

    def _first_operand(self, fitting: Sequence[str]) -> str | None:
        """As a rule the graph's last value. Any other makes a branch."""
        if not self._chance(_BRANCH):
            tips = self._graph.tips
            fitting = [name for name in fitting if name in tips][-1:]
        return self._rng.choice(fitting) if fitting else None

    def _chance(self, share: float) -> bool:
        return self._rng.random() < share


def _fits(value: Value, slot: Value, piece: Graph) -> bool:
    """Whether it is worth asking eager mode to take the value in place of an input."""
    if value == slot:
        return True
    # Indices and constants were written for the case's own shapes.
    if not _KEPT.isdisjoint(piece.inputs) or any(s.value.startswith("t(") for s in piece.steps):
        return False
    if not value.shape and any(_NEEDS_AN_AXIS.search(step.value) for step in piece.steps):
        return False
    # What takes any shape, the census gives a matrix.
    return value.dtype == slot.dtype and len(slot.shape) in (len(value.shape), 2)
