"""The graphs that are one move simpler than a graph. Only a run can say if they fail."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from cellkit.formula.inputs import BATCH, INPUTS, is_input
from cellkit.random_graphs.graph import MEMBER, OPERATOR, Graph, Step
from cellkit.random_graphs.substitute_inputs import inputs_like
from cellkit.random_graphs.watching import Value, Watch

_USUAL_INPUTS = ("scalar", "row", "x", "seq", "img", "vol")  # by rank
_PLAIN = Step("k0", "-x")


def simpler(graph: Graph) -> list[Graph]:
    """The simplest come first."""
    values = Watch(graph).values
    moves = (_parts, _cuts, _bypasses, _unshared, _usual_inputs, _other_settings)
    found = (each for move in moves for each in move(graph, values) if each.inputs)
    by_line = {each.line(): each for each in found if _cost(each) < _cost(graph)}
    return sorted(by_line.values(), key=_cost)


def without(graph: Graph, form: str) -> Graph:
    """With an input in the place of each step of that form, whose operands become outputs."""
    values = Watch(graph).values
    for name in [step.name for step in graph.steps if step.form == form]:
        step = next(each for each in graph.steps if each.name == name)
        used = [n for n in step.operands if n in values and values[n].dtype in ("float32", "bool")]
        members = {each.name for each in graph.steps if each.kind == MEMBER}
        outputs = [n for n in (*graph.outputs, *used) if n != name and n not in members]
        fresh = inputs_like(values[name], graph.inputs) if name in values else []
        if fresh:
            graph = graph.replacing({name: fresh[0]})
        graph = graph._replace(outputs=tuple(outputs))
    return graph.giving(graph.outputs)


def _cost(graph: Graph) -> tuple[int, ...]:
    """Every move lowers it, so shrinking ends."""
    operands = [name for step in graph.steps for name in step.operands]
    return (
        graph.size,
        len(graph.outputs),
        len(operands) - len(set(operands)),
        graph.fixed,
        sum(name not in INPUTS for name in graph.inputs),
        sum(name not in _USUAL_INPUTS for name in graph.inputs),
        "x" not in graph.inputs,
    )


def _parts(graph: Graph, values: Mapping[str, Value]) -> Iterator[Graph]:
    """What one step needs; all but one output; and in its place, its operands or the plainest."""
    computed = {step.name: step for step in graph.steps if step.kind != MEMBER}
    yield from (graph.giving([name]) for name in computed)
    for output in graph.outputs:
        others = [name for name in graph.outputs if name != output]
        yield graph.giving(others)
        if others:  # an empty output needs another, which follows the inputs
            yield graph._replace(steps=(*graph.steps, _PLAIN)).giving([*others, _PLAIN.name])
        if output in computed:
            yield graph.giving([*others, *(n for n in computed[output].operands if n in computed)])


def _cuts(graph: Graph, values: Mapping[str, Value]) -> Iterator[Graph]:
    """An input in a step's place. The export may not know a size that never changed."""
    for step in graph.steps:
        if step.kind != MEMBER and step.name in values:
            value = values[step.name]
            opened = value._replace(shape=(BATCH, *value.shape[1:]) if value.shape else ())
            for each in dict.fromkeys([value, opened]):
                for fresh in inputs_like(each, graph.inputs):
                    yield _replaced(graph, step, fresh)


def _bypasses(graph: Graph, values: Mapping[str, Value]) -> Iterator[Graph]:
    """In a step's place, an operand of the same shape."""
    for step in graph.steps:
        for operand in step.operands if step.kind == OPERATOR else ():
            if operand in values and values[operand] == values.get(step.name):
                yield _replaced(graph, step, operand)


def _unshared(graph: Graph, values: Mapping[str, Value]) -> Iterator[Graph]:
    """A weight or an input of its own, for a step that shared one with an earlier step."""
    members = {step.name: step for step in graph.steps if step.kind == MEMBER}
    seen: set[str] = set()
    for at, step in enumerate(graph.steps):
        before, after = graph.steps[:at], graph.steps[at + 1 :]
        for name in dict.fromkeys(each for each in step.operands if each in seen):
            if name in members:
                own = members[name]._replace(name="k0")
                yield graph._replace(steps=(*before, own, step.renamed({name: own.name}), *after))
            elif name in values:
                for fresh in inputs_like(values[name], graph.inputs):
                    yield graph._replace(steps=(*before, step.renamed({name: fresh}), *after))
        seen.update(step.operands)


def _usual_inputs(graph: Graph, values: Mapping[str, Value]) -> Iterator[Graph]:
    """So that one fault ends as one line, whichever shapes it was found with."""
    for name in filter(is_input, values):
        if values[name].dtype == "float32":
            rank = len(values[name].shape)
            matrix = ["x"] if len(graph.inputs) == 1 else []  # with more, their shapes have to fit
            for usual in (*matrix, *_USUAL_INPUTS[rank : rank + 1]):
                if usual not in values:
                    yield graph.renamed({name: usual})


def _other_settings(graph: Graph, values: Mapping[str, Value]) -> Iterator[Graph]:
    yield graph._replace(fixed=False)


def _replaced(graph: Graph, step: Step, name: str) -> Graph:
    rewired = graph.replacing({step.name: name})
    return rewired.giving(rewired.outputs)
