"""Reads a TOML file into msgspec structs, with errors that name the file, the key and the fix."""

import functools
import json
import re
import tomllib
import types
import typing
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec

from paddle_matrix.errors import UsageError, suggest
from paddle_matrix.files import MIB, read_text

MAX_FILE_SIZE = MIB
FORMAT_VERSION = 1

T = TypeVar("T")
Key = tuple[str | int, ...]
_Fields = dict[str, msgspec.structs.FieldInfo]

# By what was written, and what is wanted.
_FIXES: dict[tuple[object, object], str] = {
    (int, str): " Put quotes round it.",
    (float, str): ' Put quotes round it, as in "3.10": TOML reads 3.10 as 3.1.',
    (str, float): " Write it without quotes.",
    (str, bool): " Write true or false, without quotes.",
    (str, list): " Put square brackets round it.",
    (dict, list): " Write its heading with double brackets, [[like this]].",
    (list, list): " Give at least one entry.",
    (dict, dict): " Give at least one entry.",
}


class Mistake(Exception):
    """A mistake at one key. `in_file` turns it into the error that the user sees."""

    def __init__(self, key: Key, problem: str) -> None:
        super().__init__(problem)
        self.key = key

    def in_file(self, path: Path) -> UsageError:
        return UsageError(f"{path}: {spell(self.key)}: {self}")


def spell(key: Key) -> str:
    """A key as it is written in TOML. Entries of a list count from 1."""
    spelled = ""
    for part in key:
        if isinstance(part, int):
            spelled += f"[{part + 1}]"
        else:
            spelled += "." + (part if re.fullmatch(r"[\w-]+", part) else json.dumps(part))
    return spelled.removeprefix(".") or "top level"


def read_toml(path: Path, shape: type[T]) -> T:
    text = read_text(path, limit=MAX_FILE_SIZE)
    # tomllib takes quadratic time on a key of many parts, and recurses on brackets.
    if re.search(r"(?m)^[\s\[]{0,8}(?:[\w\"'-]{1,99}\.){100}", text):
        raise UsageError(f"{path}: a key is nested more than 100 deep. Check the file.")
    try:
        document = tomllib.loads(text)
    except RecursionError:
        raise UsageError(f"{path}: values are nested too deep. Check the file.") from None
    except ValueError as error:
        raise UsageError(f"{path}: not valid TOML: {error}.{_syntax_hint(text, error)}") from None
    try:
        version = document.get("schema")
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise Mistake(
                ("schema",),
                f"format {version} is newer than this tool reads ({FORMAT_VERSION}). "
                "Upgrade paddle-matrix.",
            )
        return typing.cast(T, _convert(document, shape, ()))
    except Mistake as mistake:
        raise mistake.in_file(path) from None


def _syntax_hint(text: str, error: ValueError) -> str:
    found = re.search(r"at line (\d+)", str(error))
    if not found:
        return " Close the bracket or quote that is still open."
    line = text.split("\n")[int(found[1]) - 1].strip()
    if re.search("[\u2018\u2019\u201c\u201d]", line):
        fix = "Replace the curly quotes with straight ones"
    elif "\u00a0" in text.split("\n")[int(found[1]) - 1]:
        fix = "Replace the no-break spaces with plain ones"
    elif re.search(r"[=\[,]\s*\d+\.\d+\.\d", line):
        fix = "Put quotes round the version"
    else:
        fix = "Correct that line"
    return f" {fix}: {line[:120]!r}"


@functools.cache
def _fields(shape: Any) -> _Fields:
    return {field.encode_name: field for field in msgspec.structs.fields(shape)}


def _convert(value: Any, shape: Any, key: Key) -> Any:
    """msgspec checks everything, but from the inside out: its errors omit the keys of a table."""
    if typing.get_origin(shape) in (types.UnionType, typing.Union):
        options = [each for each in typing.get_args(shape) if each is not types.NoneType]
        shape = options[-1 if isinstance(value, list) else 0]  # one of something, or a list of it
        if isinstance(value, str) and typing.get_origin(options[-1]) is Literal:  # or a word for it
            shape = options[-1]
    bare, meta = _unwrap(shape)
    origin, inner = typing.get_origin(bare), typing.get_args(bare)
    if origin is list and isinstance(value, list):
        value = [_convert(item, inner[0], (*key, at)) for at, item in enumerate(value)]
    elif origin is dict and isinstance(value, dict):
        value = {
            _convert(name, inner[0], (*key, name)): _convert(item, inner[1], (*key, name))
            for name, item in value.items()
        }
    elif isinstance(value, dict) and isinstance(bare, type) and issubclass(bare, msgspec.Struct):
        value = _convert_fields(value, _fields(bare), key)
    elif origin is Literal:
        choices = {str(choice).lower(): choice for choice in inner}
        if str(value).lower() not in choices:
            raise Mistake(key, f"{value!r} is not allowed. {suggest(str(value), choices)}")
        return choices[str(value).lower()]
    try:
        # JSON Schema's `$` would let a final newline through in Python.
        if isinstance(value, str) and ("\0" in value or (meta and meta.pattern and "\n" in value)):
            raise msgspec.ValidationError("It holds a control character")
        return msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        rule = "" if "regex" in str(error) else f" {error}."  # the description says it better
        fix = _FIXES.get((type(value), origin or bare), "" if meta else " Change it.")
        shown = "this" if isinstance(value, list | dict) else repr(value)
        raise Mistake(key, f"{shown} is not allowed.{rule}{fix}{_about(meta)}") from None


def _convert_fields(table: dict[str, Any], fields: _Fields, key: Key) -> dict[str, Any]:
    """A field's name may have any letter case, and dashes for underscores."""
    converted: dict[str, Any] = {}
    for written, value in table.items():
        name = written.lower().replace("-", "_")
        if name not in fields:
            dotted = "Put quotes round a name with a dot in it. " if written[:1].isdigit() else ""
            raise Mistake((*key, written), f"unknown key. {dotted}{suggest(name, fields)}")
        if name in converted:
            raise Mistake((*key, written), f"{name!r} is given twice. Remove one of them.")
        converted[name] = _convert(value, fields[name].type, (*key, written))
    for name, field in fields.items():
        if field.required and name not in converted:
            raise Mistake((*key, name), f"is missing. Add it.{_about(_unwrap(field.type)[1])}")
    return converted


def _unwrap(shape: Any) -> tuple[Any, msgspec.Meta | None]:
    return typing.get_args(shape)[:2] if typing.get_origin(shape) is Annotated else (shape, None)


def _about(meta: msgspec.Meta | None) -> str:
    about = f" {meta.description}" if meta and meta.description else ""
    return about + (
        f" For example: {json.dumps(meta.examples[0])}" if meta and meta.examples else ""
    )
