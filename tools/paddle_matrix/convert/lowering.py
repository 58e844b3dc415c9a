"""Writes the operators of a `.json` graph into a `.pdmodel`'s block, one adapter at a time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from paddle_matrix.exports import pir, program_desc
from paddle_matrix.exports.graph import Graph, Operator, Value
from paddle_matrix.exports.program_desc import DTYPE_CODES, FEED_LIST, FETCH_LIST, Message

_NOT_OF_THE_KERNEL = ("place", "stop_gradient", "op_callstack", "is_persistable")


class Unsupported(Exception):
    """Of one operator, with why."""


@dataclass
class Call:
    """One legacy operator, as its adapter puts it together."""

    kind: str
    inputs: dict[str, list[str]] = field(default_factory=dict)
    outputs: dict[str, list[str]] = field(default_factory=dict)
    attributes: dict[str, Any] = field(default_factory=dict)


Adapter = Callable[["Lowering", Operator], None]


class Lowering:
    """A value is known by its number. A list has a variable for each of its tensors."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._variables: dict[str, Message] = {}
        self._operators: list[Message] = []
        self._names: dict[int, list[str]] = {}
        self._postponed: dict[int, Callable[[], None]] = {}
        self.constants: dict[int, Any] = {}
        # An output is written straight into the variable of its name, where it can be.
        self._wanted = {
            v.raw["%"]: n for v, n in zip(graph.outputs, graph.output_names, strict=True)
        }
        stored = {each.name for each in graph.parameters}
        for raw in pir.outer_block(graph.document)["ops"]:
            if raw["#"] == "p":
                name, [tensor] = raw["A"][3], pir.tensors_of(raw["O"])
                is_stored = name in stored
                self._declare(name, tensor, persistable=is_stored, is_parameter=is_stored)
                self._names[raw["O"]["%"]] = [name]
        for value in graph.inputs:
            self._names[value.raw["%"]] = [self._declare(value.name, value, need_check_feed=True)]

    def operand(self, operator: Operator, place: int) -> list[str]:
        number = operator.raw["I"][place]["%"]
        if make := self._postponed.pop(number, None):
            make()
        return self._names.get(number, [])

    def result(self, operator: Operator, place: int) -> list[str]:
        raw = operator.raw["O"][place]
        tensors = pir.tensors_of(raw) if raw["%"] else []
        names = [f"value_{raw['%']}_{at}.tmp" for at in range(len(tensors))]
        if raw["%"] in self._wanted and self._wanted[raw["%"]] not in self._variables:
            names = [self._wanted[raw["%"]]]
        self._names[raw["%"]] = [*map(self._declare, names, tensors)]
        return names

    def spare(self, dtype: str, shape: Sequence[int] = ()) -> list[str]:
        return [self._declare(f"spare_{len(self._variables)}.tmp", Value("", tuple(shape), dtype))]

    def alias(self, operator: Operator, place: int, names: list[str]) -> None:
        self._names[operator.raw["O"][place]["%"]] = names

    def postpone(self, operator: Operator, constant: Any, make: Callable[[], None]) -> None:
        """A constant becomes an operator only if one takes it as a tensor."""
        number = operator.raw["O"][0]["%"]
        self.constants[number], self._postponed[number] = constant, make

    def emit(self, call: Call) -> None:
        inputs, outputs = (
            {s: n for s, n in each.items() if n} for each in (call.inputs, call.outputs)
        )
        self._operators.append(
            program_desc.new_operator(call.kind, inputs, outputs, call.attributes)
        )

    def finish(self) -> bytes:
        graph = self.graph
        for value, name in zip(graph.outputs, graph.output_names, strict=True):
            if make := self._postponed.pop(value.raw["%"], None):
                make()
            if self._names[value.raw["%"]] != [name]:
                source = self._names[value.raw["%"]]
                self.emit(Call("assign", {"X": source}, {"Out": [self._declare(name, value)]}))
        feeds, fetches = program_desc.feed_and_fetch(
            [each.name for each in graph.inputs], list(graph.output_names)
        )
        lists = [
            program_desc.new_list("feed", FEED_LIST),
            program_desc.new_list("fetch", FETCH_LIST),
        ]
        program = program_desc.ProgramDesc()
        block = program.blocks.add(idx=0, parent_idx=-1)
        block.vars.extend([*lists, *self._variables.values()])
        block.ops.extend([*feeds, *self._operators, *fetches])
        return bytes(program.SerializeToString())

    def _declare(self, name: str, tensor: Value, **flags: bool) -> str:
        if tensor.dtype not in DTYPE_CODES:
            raise Unsupported(f"a .pdmodel cannot hold its {tensor.dtype or 'list'}")
        self._variables[name] = program_desc.new_variable(name, tensor.dtype, tensor.shape, **flags)
        return name


@dataclass(frozen=True)
class Plain:
    """The adapter of an operator that has a legacy twin. Operands and results go by their order.

    An operand is a slot, as `X`; or `-`, to leave it out; or `name:type|Slot|ListSlot`, where a
    constant becomes the attribute of that name, and a tensor or a list of them goes to those slots.
    A result with a `+` is one that only the twin has.
    """

    kind: str
    operands: str = "X"
    results: str = "Out"
    renamed: Mapping[str, str] = field(default_factory=dict)  # attributes; to "" drops one
    fixed: Mapping[str, Any] = field(default_factory=dict)
    finish: Callable[[Call, Operator], None] | None = None

    def __call__(self, lowering: Lowering, operator: Operator) -> None:
        call = Call(self.kind, attributes=dict(self.fixed))
        for name, value in operator.attributes.items():
            if (own := self.renamed.get(name, name)) and name not in _NOT_OF_THE_KERNEL:
                call.attributes[own] = DTYPE_CODES.get(str(value), -1) if name == "dtype" else value
        for place, word in enumerate(self.operands.split()):
            if ":" in word:
                _constant_or_tensor(lowering, operator, place, word, call)
            elif word != "-":
                call.inputs[word] = lowering.operand(operator, place)
        for place, word in enumerate(self.results.split()):
            if word.startswith("+"):
                call.outputs[word[1:]] = lowering.spare(operator.outputs[0].dtype)
            elif word != "-":
                call.outputs[word] = lowering.result(operator, place)
        if self.finish:
            self.finish(call, operator)
        lowering.emit(call)


def _constant_or_tensor(
    lowering: Lowering, operator: Operator, place: int, word: str, call: Call
) -> None:
    name, _, rest = word.partition(":")
    kind, *slots = rest.split("|")
    number = operator.raw["I"][place]["%"]
    if number in lowering.constants:
        value = lowering.constants[number]
        values = value if isinstance(value, list) else [value]
        numbers = [float(each) if kind == "float" else int(each) for each in values]
        call.attributes[name] = numbers if kind == "ints" else numbers[0]
        return
    is_list = any(not each.dtype for each in operator.inputs if each.raw["%"] == number)
    if len(slots) <= is_list:
        raise Unsupported(f"its `{name}` is computed, and Paddle 2.6 needs a constant")
    call.inputs[slots[is_list]] = lowering.operand(operator, place)
