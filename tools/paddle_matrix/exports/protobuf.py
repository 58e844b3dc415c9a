"""The wire format of protocol buffers, one level at a time.

Fields that Paddle adds in a later release pass through untouched, as no schema is involved.
"""

from collections.abc import Callable, Iterator
from typing import Any

Message = dict[int, list[Any]]  # by field number: ints, or bytes

_VARINT, _DELIMITED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}


def decode(data: bytes) -> Message:
    fields: Message = {}
    for number, value, _ in _fields(data):
        fields.setdefault(number, []).append(value)
    return fields


def encode(*fields: tuple[int, int | str | bytes]) -> bytes:
    parts = []
    for number, value in fields:
        if isinstance(value, int):
            parts += [_varint(number << 3 | _VARINT), _varint(value)]
        else:
            content = value.encode() if isinstance(value, str) else value
            parts += [_varint(number << 3 | _DELIMITED), _varint(len(content)), content]
    return b"".join(parts)


def without(data: bytes, *numbers: int) -> bytes:
    return b"".join(whole for number, _, whole in _fields(data) if number not in numbers)


def rewritten(data: bytes, change: Callable[[int, Any], int | bytes]) -> bytes:
    """With each field's value put through `change`, which also gets the field's number."""
    parts = []
    for number, value, whole in _fields(data):
        new = change(number, value)
        if isinstance(new, bytes) and whole[0] & 7 in _FIXED_SIZES:
            parts.append(whole[: -len(new)] + new)
        else:
            parts.append(encode((number, new)))
    return b"".join(parts)


def signed(number: int) -> int:
    return number - (1 << 64) if number >> 63 else number


def _fields(data: bytes) -> Iterator[tuple[int, int | bytes, bytes]]:
    """Each field's number, its value, and all its bytes."""
    at = 0
    while at < len(data):
        start = at
        key, at = _read_varint(data, at)
        value: int | bytes
        if key & 7 == _VARINT:
            value, at = _read_varint(data, at)
        else:
            is_delimited = key & 7 == _DELIMITED
            length, at = _read_varint(data, at) if is_delimited else (_FIXED_SIZES[key & 7], at)
            if at + length > len(data):
                raise ValueError("a field runs past the end")
            value, at = data[at : at + length], at + length
        yield key >> 3, value, data[start:at]


def _read_varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for count in range(10):
        value |= (data[at + count] & 0x7F) << 7 * count
        if data[at + count] < 0x80:
            return value, at + count + 1
    raise ValueError("a number has no end")


def _varint(number: int) -> bytes:
    number &= (1 << 64) - 1
    digits = bytearray()
    while number >= 0x80:
        digits.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*digits, number])
