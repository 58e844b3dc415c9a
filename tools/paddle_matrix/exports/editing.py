"""Edits a graph's own document, in either format. What is not edited stays as it was.

An editor's `graph` describes the document as it was read. Save it to see the edits.
"""

import abc
import dataclasses
import functools
from collections.abc import Sequence
from pathlib import Path

from paddle_matrix.exports.graph import Graph, Operator, Value
from paddle_matrix.exports.staging import Export, with_graph


class Editor(abc.ABC):
    """New operators go in at a cursor, which `before` and `after` put beside an old one."""

    graph: Graph

    @abc.abstractmethod
    def before(self, operator: Operator) -> None: ...

    @abc.abstractmethod
    def after(self, operator: Operator) -> None: ...

    @abc.abstractmethod
    def new_value(self, like: Value) -> Value: ...

    @abc.abstractmethod
    def add(self, name: str, inputs: Sequence[Value], output: Value, **attributes: object) -> Value:
        """An operator by its PIR name, which writes `output`. That is returned."""

    @abc.abstractmethod
    def replace_input(self, operator: Operator, old: Value, new: Value) -> None: ...

    @abc.abstractmethod
    def replace_output(self, operator: Operator, old: Value, new: Value) -> None:
        """Something else then has to write `old`."""

    @abc.abstractmethod
    def set_attribute(self, operator: Operator, name: str, value: object) -> None:
        """One that it has, which keeps its type."""

    @abc.abstractmethod
    def remove(self, operator: Operator) -> None: ...

    @abc.abstractmethod
    def encode(self) -> bytes: ...

    def apply(self, name: str, *inputs: Value, **attributes: object) -> Value:
        """An operator whose result is like its first input."""
        return self.add(name, inputs, self.new_value(inputs[0]), **attributes)

    def can_edit(self, operator: Operator) -> bool:
        return not operator.inner

    def is_read(self, value: Value) -> bool:
        return value in self._read

    @functools.cached_property
    def _read(self) -> set[Value]:
        return {*self.graph.outputs, *(v for each in self.graph.all_operators for v in each.inputs)}

    def main_tensors(self, operator: Operator) -> tuple[Value, Value]:
        """The operand that it works on, and its result."""
        return operator.inputs[0], operator.outputs[0]

    def redirect_after(self, operator: Operator, old: Value, new: Value) -> None:
        later = self.graph.all_operators[self.graph.all_operators.index(operator) + 1 :]
        for each in later:
            self.replace_input(each, old, new)

    # A value may be a list of tensors in these four.

    def dtype_of(self, value: Value) -> str:
        return value.dtype

    def retyped(self, value: Value, dtype: str) -> Value:
        return self.new_value(dataclasses.replace(value, dtype=dtype))

    def cast_into(self, value: Value, output: Value) -> Value:
        return self.add("cast", [value], output)

    def cast(self, value: Value, dtype: str) -> Value:
        return self.cast_into(value, self.retyped(value, dtype))

    def save(self, like: Export, folder: Path) -> Export:
        return with_graph(like, self.graph.suffix, self.encode(), folder)
