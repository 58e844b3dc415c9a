"""Cuts a graph down to some of its operators, and writes that as an export of its own."""

import dataclasses
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from paddle_matrix.exports.finding import PARAMS_SUFFIX
from paddle_matrix.exports.graph import PIR, Graph, Operator, Value
from paddle_matrix.exports.staging import Export
from paddle_matrix.exports.weights import Stored, write_tensors


class Cutter:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._variable = set(graph.inputs)  # the values that follow the inputs
        # The others only make constants, and go wherever those are needed.
        self.steps: list[Operator] = []
        for operator in graph.operators:
            is_read = any(value in graph.consumers for value in operator.outputs)
            if not is_read or not self._variable.isdisjoint(operator.inputs):
                self._variable.update(operator.outputs)
                if operator.inner:  # its blocks may write to the lists that it is given
                    self._variable.update(each for each in operator.inputs if not each.dtype)
                self.steps.append(operator)

    def cut(self, steps: Collection[Operator], outputs: Sequence[Value] | None = None) -> Graph:
        """What they took from the others are its inputs, and what they gave them its outputs."""
        graph = self.graph
        kept = self._with_producers(steps, fed=self._variable)
        operators = [each for each in graph.operators if each in kept]
        made = {value for each in operators for value in each.outputs}
        read = dict.fromkeys(value for each in operators for value in each.inputs)
        inputs = [v for v in read if v in self._variable and v not in made and v.dtype]
        if outputs is None:
            # A value that others read too stays an output, as it keeps passes from fusing it away.
            outputs = [
                value
                for each in operators
                for value in each.outputs
                if value.dtype and (value in graph.outputs or self._is_read_outside(value, kept))
            ]
        names = {value.name for value in read}  # PIR may have two values for one parameter
        parameters = [each for each in graph.parameters if each.name in names]
        if not parameters and graph.suffix == PIR:  # before 3.1 the Predictor needs one
            parameters = sorted(graph.parameters, key=lambda each: math.prod(each.shape))[:1]
        return dataclasses.replace(
            graph, inputs=inputs, operators=operators, outputs=outputs, parameters=parameters
        )

    def up_to(self, values: Sequence[Value]) -> Graph:
        """All that it takes to compute these from the whole graph's inputs."""
        last = max(self.graph.operators.index(self.graph.producer[value]) for value in values)
        earlier = set(self.graph.operators[: last + 1])
        needed = self._with_producers({self.graph.producer[v] for v in values}, fed=())
        # A block, or an operator whose result nobody reads, is there for what it writes.
        writing = (s for s in self.steps if s in earlier and (s.inner or not self._is_used(s)))
        return self.cut(self._with_producers({*needed, *writing}, fed=()), values)

    def with_readers(self, steps: Collection[Operator]) -> list[Operator]:
        """With those that take their results, up to the next ones that give a tensor."""
        found, waiting = set(steps), list(steps)
        while waiting:
            for value in waiting.pop().outputs:
                for reader in set(self.graph.consumers.get(value, ())) - found:
                    found.add(reader)
                    if not any(each.dtype for each in reader.outputs):
                        waiting.append(reader)
        return [each for each in self.steps if each in found]

    def _is_used(self, operator: Operator) -> bool:
        return any(v in self.graph.consumers or v in self.graph.outputs for v in operator.outputs)

    def _is_read_outside(self, value: Value, kept: Collection[Operator]) -> bool:
        readers = self.graph.consumers.get(value, ())
        return value in self._variable and any(each not in kept for each in readers)

    def _with_producers(
        self, operators: Iterable[Operator], fed: Collection[Value]
    ) -> set[Operator]:
        """Only a dense tensor can be fed, so lists and the like bring their producers along."""
        kept, waiting = set(), list(operators)
        while waiting:
            if (operator := waiting.pop()) not in kept:
                kept.add(operator)
                needed = (v for v in operator.inputs if not (v.dtype and v in fed))
                waiting += filter(None, map(self.graph.producer.get, needed))
        return kept


def write_export(graph: Graph, tensors: Mapping[str, Stored], folder: Path) -> Export:
    export = Export(folder, graph, {each.name: tensors[each.name] for each in graph.parameters})
    (folder / f"model{graph.suffix}").write_bytes(graph.encode(graph))
    if export.tensors:
        write_tensors(folder / f"model{PARAMS_SUFFIX}", export.tensors.values())
    return export
