"""The `.pdmodel` format: blocks of operators, which read and write named variables."""

import copy
import dataclasses
import functools
import re
from collections.abc import Iterator

from paddle_matrix.exports import legacy_numbers, program_desc
from paddle_matrix.exports.graph import LEGACY, Graph, Numbers, Operator, Value, nested
from paddle_matrix.exports.program_desc import DENSE_TENSOR, FEED_LIST, FETCH_LIST, Message

_NEVER_SAVED = (FEED_LIST, FETCH_LIST, 15, 17)  # with readers, and raw handles
_SOURCE_LINES, _LAYER = "op_callstack", "op_namescope"
_BOOKKEEPING = (_SOURCE_LINES, "op_device", "op_role", "op_role_var", "with_quant_attr")
# The slots of the inputs that are shapes, axes, counts or bounds.
_SIZE_SLOT = re.compile(
    r"(Shape|Axis|Axes|Starts|Ends|Steps|Strides|Sections|Shifts|Size)(Tensor(List)?)?"
    r"|K|Num|OutSize|RepeatTimes|(expand_shapes|expand_times|repeat_times|depth)_tensor"
)


def read(data: bytes) -> Graph:
    document = program_desc.ProgramDesc.FromString(data)
    program = _Program(document)
    feeds, operators, fetches = {}, [], {}
    for operator in program.operators_of(0):
        if operator.name == "feed":
            feeds[int(str(operator.attributes["col"]))] = operator.outputs[0]
        elif operator.name == "fetch":
            fetches[int(str(operator.attributes["col"]))] = operator.inputs[0]
        else:
            operators.append(operator)
    inputs, outputs = ([each[column] for column in sorted(each)] for each in (feeds, fetches))
    parameters = [program.parameters[name] for name in sorted(program.parameters)]
    return Graph(
        *(LEGACY, inputs, operators, outputs, parameters),
        *(functools.partial(_encode, document), _numbers_in),
        document=document,
        version=document.version.version,
        output_names=[each.name for each in outputs],
    )


def value_of(variable: Message) -> Value:
    is_dense = variable.type.type == DENSE_TENSOR and variable.type.HasField("dense")
    dtype, shape = (
        program_desc.describe_tensor(variable.type.dense.tensor) if is_dense else ("", ())
    )
    return Value(str(variable.name), shape, dtype, variable, bool(variable.type.dense.lod_level))


def is_size_slot(slot: Message) -> bool:
    return bool(_SIZE_SLOT.fullmatch(slot.parameter))


class _Program:
    def __init__(self, document: Message) -> None:
        self._blocks = document.blocks
        # Of the outer block's variables.
        self._latest = {each.name: value_of(each) for each in self._blocks[0].vars}
        self.parameters = {
            name: value
            for name, value in self._latest.items()
            if value.raw.persistable and value.raw.type.type not in _NEVER_SAVED
        }

    def operators_of(self, block: int) -> Iterator[Operator]:
        for raw in self._blocks[block].ops:
            yield self._operator(raw, is_outer=not block)

    def _operator(self, raw: Message, *, is_outer: bool) -> Operator:
        inner = tuple(each for block in _blocks_of(raw) for each in self.operators_of(block))
        read, written = (self._variables(slots) for slots in (raw.inputs, raw.outputs))
        named = (name for each in raw.attrs for name in (each.var_name, *each.vars_name))
        read += (self._latest[name] for name in named if name in self._latest)
        read += (value for each in inner for value in each.inputs)
        written = list(dict.fromkeys([*written, *(v for each in inner for v in each.outputs)]))
        # A branch that is not taken, or a write into a list, leaves what was there.
        read += (value for value in written if inner or not value.dtype)
        outputs = [value for value in written if value.name not in self.parameters]
        if is_outer:
            outputs = [dataclasses.replace(old) for old in outputs]
            self._latest |= {value.name: value for value in outputs}
        attributes = dict(_attributes(raw))
        layer, name = str(attributes.pop(_LAYER, "")).rstrip("/"), str(raw.type)
        data = {each for slot in raw.inputs if not is_size_slot(slot) for each in slot.arguments}
        sizes = frozenset(v for v in read if not inner and (name == "range" or v.name not in data))
        return Operator(name, tuple(read), tuple(outputs), attributes, layer, inner, raw, sizes)

    def _variables(self, slots: Message) -> list[Value]:
        names = (name for slot in slots for name in slot.arguments)
        return [self._latest[name] for name in names if name in self._latest]


def _blocks_of(operator: Message) -> Iterator[int]:
    for each in operator.attrs:
        yield from [each.block_idx] if each.HasField("block_idx") else each.blocks_idx


def _attributes(operator: Message) -> Iterator[tuple[str, object]]:
    for each in operator.attrs:
        field = program_desc.ATTRIBUTE_FIELDS.get(each.type)
        if field and each.name not in _BOOKKEEPING:
            value = getattr(each, field)
            yield each.name, value if isinstance(value, int | float | str | bytes) else list(value)


def _numbers_in(operator: Operator) -> dict[str, Numbers]:
    return legacy_numbers.read(operator.raw)


def _encode(document: Message, graph: Graph) -> bytes:
    written = copy.deepcopy(document)
    touched = (v for each in graph.operators for v in (*each.inputs, *each.outputs))
    variables = {v.name: v.raw for v in (*graph.inputs, *touched, *graph.parameters)}
    variables["feed"] = program_desc.new_list("feed", FEED_LIST)
    variables["fetch"] = program_desc.new_list("fetch", FETCH_LIST)
    names = ([value.name for value in each] for each in (graph.inputs, graph.outputs))
    feeds, fetches = program_desc.feed_and_fetch(*names)
    # Operators refer to blocks by their position, so the others stay, but empty.
    in_use = {block for each in nested(graph.operators) for block in _blocks_of(each.raw)}
    for at, block in enumerate(written.blocks):
        del block.ops[:]
        if at not in in_use:
            del block.vars[:]
    written.blocks[0].vars.extend(variables.values())
    written.blocks[0].ops.extend([*feeds, *(_written(e, graph) for e in graph.operators), *fetches])
    for operator in nested(graph.operators):
        inner = iter(operator.inner)
        for at in _blocks_of(operator.raw):
            own = [_written(next(inner), graph) for _ in document.blocks[at].ops]
            del written.blocks[at].ops[:]
            written.blocks[at].ops.extend(own)
    return bytes(written.SerializeToString())


def _written(operator: Operator, graph: Graph) -> Message:
    """Without its source lines, which hold the paths and the code of whoever saved the model."""
    raw = copy.deepcopy(operator.raw)
    for attribute in [each for each in raw.attrs if each.name == _SOURCE_LINES]:
        raw.attrs.remove(attribute)
    legacy_numbers.write(raw, graph.stand_ins.get(operator, {}))
    return raw
