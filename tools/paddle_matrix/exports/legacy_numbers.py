"""The numbers in the attributes of a `.pdmodel`'s operator: reading them, and writing others."""

import contextlib
from collections.abc import Iterator, Mapping

from paddle_matrix.exports.graph import Numbers
from paddle_matrix.exports.program_desc import Message

_NOT_NUMBERS = ("name", "type", "s", "strings", "block_idx", "blocks_idx", "var_name", "vars_name")
_VALUE, _VALUE_AS_TEXT = "value", "str_value"  # `fill_constant` has both, and goes by the text


def read(operator: Message) -> dict[str, Numbers]:
    found = {each.name: tuple(_leaves(each)) for each in operator.attrs}
    text = "".join(str(each.s) for each in operator.attrs if each.name == _VALUE_AS_TEXT)
    with contextlib.suppress(ValueError):
        number = complex(text)
        is_complex = number.imag or len(found.get(_VALUE, ())) == 2
        found[_VALUE] = (number.real, number.imag) if is_complex else (number.real,)
    return found


def write(operator: Message, numbers: Mapping[str, Numbers]) -> None:
    for attribute in operator.attrs:
        if attribute.name == _VALUE_AS_TEXT and attribute.s and _VALUE in numbers:
            attribute.s = f"{numbers[_VALUE][0]:.17g}"
        elif attribute.name in numbers:
            _set_leaves(attribute, iter(numbers[attribute.name]))


def _leaves(message: Message) -> Iterator[float]:
    for field, value in message.ListFields():
        if field.name not in _NOT_NUMBERS:
            for each in value if field.is_repeated else [value]:
                yield from _leaves(each) if field.message_type else [each]


def _set_leaves(message: Message, numbers: Iterator[float]) -> None:
    for field, value in message.ListFields():
        if field.name in _NOT_NUMBERS:
            continue
        if field.message_type:
            for each in value if field.is_repeated else [value]:
                _set_leaves(each, numbers)
        elif field.is_repeated:
            value[:] = [type(each)(next(numbers)) for each in value]
        else:
            setattr(message, field.name, type(value)(next(numbers)))
