"""Reads a TOML file into msgspec structs, with errors that name the file, the key and the fix."""

import datetime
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

_KIND_NAMES: dict[Any, str] = {
    str: "text in quotes",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    list: "a list",
    dict: "a table",
    datetime.date: "a date",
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
def _fields(shape: type[msgspec.Struct]) -> dict[str, msgspec.structs.FieldInfo]:
    return {field.name: field for field in msgspec.structs.fields(shape)}


def _convert(value: Any, shape: Any, key: Key) -> Any:
    """Walk tables and lists by hand: msgspec's own errors leave out the names of a table's keys."""
    bare, meta = _unwrap(shape)
    origin, arguments = typing.get_origin(bare), typing.get_args(bare)
    if origin in (types.UnionType, typing.Union):
        options = [option for option in arguments if option is not type(None)]
        fitting = [option for option in options if isinstance(value, _kind(option))]
        return _convert(value, (fitting or options)[0], key)
    kind = _kind(bare)
    if kind in (list, dict):
        if not isinstance(value, kind):
            raise Mistake(key, _wrong_kind(value, kind, meta))
        if meta and meta.min_length and not value:
            raise Mistake(key, f"is empty. Give at least one entry.{_example(meta)}")
    if origin is list:
        return [_convert(item, arguments[0], (*key, at)) for at, item in enumerate(value)]
    if origin is dict:
        return {
            _convert(name, arguments[0], (*key, name)): _convert(item, arguments[1], (*key, name))
            for name, item in value.items()
        }
    if kind is dict:
        return _convert_table(value, bare, key)
    return _convert_scalar(value, shape, key)


def _convert_table(table: dict[str, Any], shape: type[msgspec.Struct], key: Key) -> Any:
    fields = _fields(shape)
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
            meta = _unwrap(field.type)[1]
            about = f" {meta.description}" if meta and meta.description else ""
            raise Mistake((*key, name), f"is missing. Add it.{about}{_example(meta)}")
    return shape(**converted)


def _convert_scalar(value: Any, shape: Any, key: Key) -> Any:
    bare, meta = _unwrap(shape)
    if typing.get_origin(bare) is Literal:
        choices = {str(choice).lower(): choice for choice in typing.get_args(bare)}
        if str(value).lower() not in choices:
            raise Mistake(key, f"{value!r} is not allowed. {suggest(str(value), choices)}")
        return choices[str(value).lower()]
    try:
        # JSON Schema's `$` would let a final newline through in Python.
        if isinstance(value, str) and ("\0" in value or (meta and meta.pattern and "\n" in value)):
            raise msgspec.ValidationError
        return msgspec.convert(value, shape)
    except msgspec.ValidationError:
        if not isinstance(value, bare) and not (bare is float and type(value) is int):
            raise Mistake(key, _wrong_kind(value, bare, meta)) from None
        about = f" {meta.description}" if meta and meta.description else ""
        raise Mistake(key, f"{value!r} is not allowed.{about}{_example(meta)}") from None


def _unwrap(shape: Any) -> tuple[Any, msgspec.Meta | None]:
    if typing.get_origin(shape) is Annotated:
        bare, meta, *_ = typing.get_args(shape)
        return bare, meta
    return shape, None


def _kind(shape: Any) -> Any:
    """The Python type that TOML gives for a value of this shape."""
    bare = _unwrap(shape)[0]
    kind = typing.get_origin(bare) or bare
    if not isinstance(kind, type) or kind is types.UnionType:
        return object
    return dict if issubclass(kind, msgspec.Struct) else kind


def _wrong_kind(value: Any, wanted: type, meta: msgspec.Meta | None) -> str:
    problem = f"must be {_KIND_NAMES[wanted]}, but is {_KIND_NAMES.get(type(value), 'a time')}"
    if wanted is str and type(value) in (int, float):
        return f'{problem} ({value}). Put quotes round it, as in "3.10": TOML reads 3.10 as 3.1.'
    if wanted is list and isinstance(value, dict):
        return f"{problem}. Write its heading with double brackets, [[like this]]."
    if wanted is list:
        return f"{problem}. Put square brackets round it.{_example(meta)}"
    if isinstance(value, str) and wanted in (int, float, bool):
        return f"{problem}. Write it without quotes.{_example(meta)}"
    return f"{problem}. Change it.{_example(meta)}"


def _example(meta: msgspec.Meta | None) -> str:
    return f" For example: {json.dumps(meta.examples[0])}" if meta and meta.examples else ""
