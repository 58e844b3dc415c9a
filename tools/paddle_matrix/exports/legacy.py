"""The `.pdmodel` format. The field numbers are those of Paddle's framework.proto."""

import dataclasses
import re
import struct
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from paddle_matrix.exports import legacy_numbers
from paddle_matrix.exports.graph import LEGACY, Graph, Numbers, Operator, Value, nested
from paddle_matrix.exports.protobuf import Message, decode, encode, rewritten, signed, without
from paddle_matrix.exports.weights import describe_tensor

_BLOCKS = 1  # of ProgramDesc
_VARIABLES, _OPERATORS = 3, 4  # of BlockDesc
_INPUTS, _OUTPUTS, _TYPE, _ATTRIBUTES = 1, 2, 3, 4  # of OpDesc
_BLOCK_ATTRIBUTES, _VARIABLE_ATTRIBUTES = (12, 14), (17, 18)  # of OpDesc.Attr
_DENSE_TENSOR, _FEED_LIST, _FETCH_LIST = 7, 9, 10  # of VarType.Type
_NEVER_SAVED = (_FEED_LIST, _FETCH_LIST, 15, 17)  # with readers, and raw handles


def _number(layout: str) -> Callable[[bytes], object]:
    return lambda data: struct.unpack(layout, data)[0]


def _text(data: bytes) -> str:
    return data.decode(errors="replace")


# By AttrType: the field that holds it, how to read that, and whether it is a list.
_ATTRIBUTE_TYPES: dict[int, tuple[int, Callable[[Any], object], bool]] = {
    0: (3, signed, False),
    1: (4, _number("<f"), False),
    2: (5, _text, False),
    3: (6, signed, True),
    4: (7, _number("<f"), True),
    5: (8, _text, True),
    6: (10, bool, False),
    7: (11, bool, True),
    9: (13, signed, False),
    11: (15, signed, True),
    12: (16, _number("<d"), True),
    15: (19, _number("<d"), False),
}
_SOURCE_LINES, _LAYER = "op_callstack", "op_namescope"
_BOOKKEEPING = (_SOURCE_LINES, "op_device", "op_role", "op_role_var", "with_quant_attr")
# The slots of the inputs that are shapes, axes, counts or bounds.
_SIZE_SLOT = re.compile(
    rb"(Shape|Axis|Axes|Starts|Ends|Steps|Strides|Sections|Shifts|Size)(Tensor(List)?)?"
    rb"|K|Num|OutSize|RepeatTimes|(expand_shapes|expand_times|repeat_times|depth)_tensor"
)


def read(data: bytes) -> Graph:
    program = _Program(data)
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
    return Graph(LEGACY, inputs, operators, outputs, parameters, program.encode, _numbers_in)


class _Program:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._blocks: list[bytes] = decode(data)[_BLOCKS]
        self._latest: dict[str, Value] = {}  # of the outer block's variables
        self.parameters: dict[str, Value] = {}
        for raw in decode(self._blocks[0])[_VARIABLES]:
            fields = decode(raw)
            kind, name = decode(fields[2][0]), fields[1][0].decode()
            is_dense = kind[1] == [_DENSE_TENSOR] and 3 in kind
            dtype, shape = describe_tensor(decode(kind[3][0])[1][0]) if is_dense else ("", ())
            has_lod = is_dense and any(decode(kind[3][0]).get(2, ()))
            self._latest[name] = Value(name, shape, dtype, raw, has_lod)
            if fields.get(3) == [1] and kind[1][0] not in _NEVER_SAVED:
                self.parameters[name] = self._latest[name]

    def operators_of(self, block: int) -> Iterator[Operator]:
        for raw in decode(self._blocks[block]).get(_OPERATORS, ()):
            yield self._operator(raw, is_outer=not block)

    def _operator(self, raw: bytes, *, is_outer: bool) -> Operator:
        fields = decode(raw)
        described = list(map(decode, fields.get(_ATTRIBUTES, ())))
        inner = tuple(op for block in _blocks_of(described) for op in self.operators_of(block))
        read, written = (self._variables(fields, side) for side in (_INPUTS, _OUTPUTS))
        named = (n.decode() for a in described for f in _VARIABLE_ATTRIBUTES for n in a.get(f, ()))
        read += (self._latest[name] for name in named if name in self._latest)
        read += (value for each in inner for value in each.inputs)
        written = list(dict.fromkeys([*written, *(v for each in inner for v in each.outputs)]))
        # A branch that is not taken, or a write into a list, leaves what was there.
        read += (value for value in written if inner or not value.dtype)
        outputs = [value for value in written if value.name not in self.parameters]
        if is_outer:
            outputs = [dataclasses.replace(old) for old in outputs]
            self._latest |= {value.name: value for value in outputs}
        attributes = dict(_attributes(described))
        layer = str(attributes.pop(_LAYER, "")).rstrip("/")
        name = fields[_TYPE][0].decode()
        slots = map(decode, fields.get(_INPUTS, ()))
        others = (slot for slot in slots if not _SIZE_SLOT.fullmatch(slot[1][0]))
        data = {each.decode() for slot in others for each in slot.get(2, ())}
        sizes = frozenset(v for v in read if not inner and (name == "range" or v.name not in data))
        return Operator(name, tuple(read), tuple(outputs), attributes, layer, inner, raw, sizes)

    def _variables(self, fields: Message, side: int) -> list[Value]:
        names = (name.decode() for slot in fields.get(side, ()) for name in decode(slot).get(2, ()))
        return [self._latest[name] for name in names if name in self._latest]

    def encode(self, graph: Graph) -> bytes:
        touched = (v for each in graph.operators for v in (*each.inputs, *each.outputs))
        variables = {v.name: v.raw for v in (*graph.inputs, *touched, *graph.parameters)}
        variables |= {"feed": _list("feed", _FEED_LIST), "fetch": _list("fetch", _FETCH_LIST)}
        operators = [
            # `jit.load` goes by their order, and expects the last input first.
            *reversed([_transfer("feed", "feed", v.name, n) for n, v in enumerate(graph.inputs)]),
            *(each.raw for each in graph.operators),
            *(_transfer("fetch", v.name, "fetch", at) for at, v in enumerate(graph.outputs)),
        ]
        described = (decode(each.raw).get(_ATTRIBUTES, ()) for each in nested(graph.operators))
        in_use = {block for each in described for block in _blocks_of(list(map(decode, each)))}
        changed = {each.raw: _with_numbers(each.raw, own) for each, own in graph.stand_ins.items()}
        # Operators refer to blocks by their position, so the others stay, but empty.
        blocks = [
            _filled(block, decode(block) if at in in_use else {}, changed)
            for at, block in enumerate(self._blocks)
        ]
        outer = {_VARIABLES: [*variables.values()], _OPERATORS: operators}
        blocks[0] = _filled(blocks[0], outer, changed)
        return encode(*((_BLOCKS, block) for block in blocks)) + without(self._data, _BLOCKS)


def _blocks_of(attributes: list[Message]) -> list[int]:
    return [block for each in attributes for at in _BLOCK_ATTRIBUTES for block in each.get(at, ())]


def _attributes(described: list[Message]) -> Iterator[tuple[str, object]]:
    for each in described:
        name, kind = each[1][0].decode(), each[2][0]
        if kind in _ATTRIBUTE_TYPES and name not in _BOOKKEEPING:
            field, convert, is_list = _ATTRIBUTE_TYPES[kind]
            values = list(map(convert, each.get(field, ())))
            yield name, values if is_list else next(iter(values), None)


def _numbers_in(operator: Operator) -> dict[str, Numbers]:
    return legacy_numbers.read(decode(operator.raw).get(_ATTRIBUTES, ()))


def _with_numbers(operator: bytes, numbers: Mapping[str, Numbers]) -> bytes:
    return rewritten(
        operator, lambda at, old: legacy_numbers.write(old, numbers) if at == _ATTRIBUTES else old
    )


def _filled(block: bytes, content: Message, changed: Mapping[bytes, bytes]) -> bytes:
    variables = ((_VARIABLES, each) for each in content.get(_VARIABLES, ()))
    written = (changed.get(each, each) for each in content.get(_OPERATORS, ()))
    operators = ((_OPERATORS, _without_source_lines(each)) for each in written)
    return without(block, _VARIABLES, _OPERATORS) + encode(*variables, *operators)


def _without_source_lines(operator: bytes) -> bytes:
    """They hold the paths and the code of whoever saved the model."""
    attributes = decode(operator).get(_ATTRIBUTES, ())
    kept = (each for each in attributes if decode(each)[1] != [_SOURCE_LINES.encode()])
    return without(operator, _ATTRIBUTES) + encode(*((_ATTRIBUTES, each) for each in kept))


def _list(name: str, kind: int) -> bytes:
    return encode((1, name), (2, encode((1, kind))), (3, True))


def _transfer(kind: str, source: str, target: str, column: int) -> bytes:
    return encode(
        (_INPUTS, encode((1, "X"), (2, source))),
        (_OUTPUTS, encode((1, "Out"), (2, target))),
        (_TYPE, kind),
        (_ATTRIBUTES, encode((1, "col"), (2, 0), (3, column))),
    )
