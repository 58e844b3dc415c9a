"""The numbers in the attributes of a `.pdmodel`'s operator: reading them, and writing others."""

import contextlib
import struct
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from paddle_matrix.exports.graph import Numbers
from paddle_matrix.exports.protobuf import decode, rewritten, signed

# A message's fields that hold numbers: an integer, a layout for `struct`, or a further message.
_Layout = Mapping[int, Any]
_COMPLEX: _Layout = {1: "<d", 2: "<d"}
_SCALAR: _Layout = {2: int, 3: int, 4: "<d", 5: _COMPLEX}
_ATTRIBUTE: _Layout = {
    **dict.fromkeys((3, 6, 10, 11, 13, 15), int),
    **{4: "<f", 7: "<f", 16: "<d", 19: "<d", 20: _SCALAR, 21: _SCALAR},
}
_NAME, _TEXT = 1, 5  # of OpDesc.Attr
_VALUE, _VALUE_AS_TEXT = "value", "str_value"  # `fill_constant` has both, and goes by the text


def read(attributes: Iterable[bytes]) -> dict[str, Numbers]:
    found, text = {}, b""
    for attribute in attributes:
        fields = decode(attribute)
        name = fields[_NAME][0].decode()
        found[name] = tuple(_leaves(attribute, _ATTRIBUTE))
        if name == _VALUE_AS_TEXT:
            text = b"".join(fields.get(_TEXT, ()))
    with contextlib.suppress(ValueError):
        number = complex(text.decode())
        is_complex = number.imag or len(found.get(_VALUE, ())) == 2
        found[_VALUE] = (number.real, number.imag) if is_complex else (number.real,)
    return found


def write(attribute: bytes, numbers: Mapping[str, Numbers]) -> bytes:
    name = decode(attribute)[_NAME][0].decode()
    if name == _VALUE_AS_TEXT and _VALUE in numbers:
        text = f"{numbers[_VALUE][0]:.17g}".encode()
        return rewritten(attribute, lambda at, old: text if at == _TEXT and old else old)
    if name not in numbers:
        return attribute
    return _with_leaves(attribute, _ATTRIBUTE, iter(numbers[name]))


def _leaves(message: bytes, layout: _Layout) -> Iterator[float]:
    for at, values in decode(message).items():
        for value in values if at in layout else ():
            if layout[at] is int:
                yield signed(value)
            elif isinstance(layout[at], str):
                yield from struct.unpack(layout[at], value)
            else:
                yield from _leaves(value, layout[at])


def _with_leaves(message: bytes, layout: _Layout, numbers: Iterator[float]) -> bytes:
    def change(at: int, old: int | bytes) -> int | bytes:
        if at not in layout:
            return old
        if isinstance(old, int):
            return int(next(numbers))
        if isinstance(layout[at], str):
            return struct.pack(layout[at], next(numbers))
        return _with_leaves(old, layout[at], numbers)

    return rewritten(message, change)
