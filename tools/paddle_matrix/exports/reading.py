"""Reads an export's inputs, and whether its files are whole, without Paddle.

So a bad file or a missing flag is reported before any wheel is installed, and the answer does
not depend on a release being able to load the model.
"""

import json
import math
import os
import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from paddle_matrix.errors import UsageError
from paddle_matrix.exports.finding import PARAMS_SUFFIX
from paddle_matrix.files import MIB, read_text

MAX_GRAPH_SIZE = 2048 * MIB  # protobuf's own limit

# VarType.Type in Paddle's framework.proto: the name, and the size in bytes.
_DTYPES = {
    0: ("bool", 1),
    1: ("int16", 2),
    2: ("int32", 4),
    3: ("int64", 8),
    4: ("float16", 2),
    5: ("float32", 4),
    6: ("float64", 8),
    20: ("uint8", 1),
    21: ("int8", 1),
    22: ("bfloat16", 2),
    23: ("complex64", 8),
    24: ("complex128", 16),
}
_DENSE_TENSOR = 7
_MALFORMED = (ValueError, KeyError, IndexError, TypeError, RecursionError, struct.error)

_Message = dict[int, list[Any]]


@dataclass(frozen=True)
class Input:
    name: str
    shape: tuple[int, ...]  # -1 where the model leaves it open
    dtype: str


def read_inputs(folder: Path, names: Mapping[str, str]) -> list[Input]:
    """The inputs of `folder/model.*`, in order. `names` are the files as the user knows them."""
    suffix = ".json" if ".json" in names else ".pdmodel"
    graph = folder / f"model{suffix}"
    if not 0 < graph.stat().st_size <= MAX_GRAPH_SIZE:
        problem = "over the limit of 2 GiB" if graph.stat().st_size else "empty"
        raise UsageError(f"{names[suffix]}: is {problem}. Export or fetch the model again.")
    try:
        inputs, parameters = _read_pir(graph) if suffix == ".json" else _read_legacy(graph)
    except (*_MALFORMED, UsageError):
        raise UsageError(
            f"{names[suffix]}: is truncated, or not a Paddle graph. Export or fetch it again."
        ) from None
    if parameters and PARAMS_SUFFIX not in names:
        raise UsageError(
            f"{names[suffix]}: has parameters, but its {PARAMS_SUFFIX} file is missing. "
            "Put that file beside it, under the same name."
        )
    if parameters and not _holds_tensors(folder / f"model{PARAMS_SUFFIX}", parameters):
        raise UsageError(
            f"{names[PARAMS_SUFFIX]}: is empty or truncated: it does not hold the model's "
            f"{parameters} parameters. Export or fetch it again."
        )
    return inputs


def _read_pir(graph: Path) -> tuple[list[Input], int]:
    text = read_text(graph, limit=MAX_GRAPH_SIZE)
    operators = json.loads(text)["program"]["regions"][0]["blocks"][0]["ops"]
    graph.write_text(text, "utf-8")  # our copy, as Paddle wrote it, if an editor has re-encoded it
    inputs = []
    for operator in operators:
        if operator["#"] in ("1.data", "1.feed"):
            given = {each["N"]: each["AT"]["D"] for each in operator["A"]}
            element, shape = operator["O"][0]["TT"]["D"][:2]
            dtype = given.get("dtype") or _pir_dtype(element["#"])
            inputs.append(Input(given["name"], tuple(map(int, shape)), dtype))
    return inputs, len({operator["A"][3] for operator in operators if operator["#"] == "p"})


def _pir_dtype(tag: str) -> str:
    short = tag.rpartition("t_")[2]
    kinds = {"bf": "bfloat", "ui": "uint", "f": "float", "i": "int", "c": "complex"}
    kind = short.rstrip("0123456789")
    return kinds.get(kind, kind) + short[len(kind) :]


def _read_legacy(graph: Path) -> tuple[list[Input], int]:
    """The field numbers are those of ProgramDesc, BlockDesc, VarDesc and OpDesc."""
    block = _message(_message(graph.read_bytes())[1][0])
    tensors, parameters = {}, 0
    for variable in map(_message, block[3]):
        kind = _message(variable[2][0])
        if kind[1] == [_DENSE_TENSOR] and 3 in kind:
            tensors[variable[1][0]] = _tensor(_message(kind[3][0])[1][0])
            parameters += variable.get(3) == [1]
    feeds = {}
    for operator in map(_message, block[4]):
        if operator[3] == [b"feed"]:
            name = _message(operator[2][0])[2][0]
            [column] = [each[3][0] for each in map(_message, operator[4]) if each[1] == [b"col"]]
            code, shape = tensors[name]
            feeds[column] = Input(name.decode(), shape, _DTYPES.get(code, (f"type {code}",))[0])
    return [feeds[column] for column in sorted(feeds)], parameters


def _holds_tensors(params: Path, count: int) -> bool:
    """The file is one tensor after another: a version, offsets, a description, the values."""
    size = params.stat().st_size
    try:
        with params.open("rb") as file:
            for _ in range(count):
                for _ in range(_unpack(file, "<IQ")):
                    file.seek(_unpack(file, "<Q"), os.SEEK_CUR)
                code, shape = _tensor(file.read(min(_unpack(file, "<II"), MIB)))
                if code not in _DTYPES:  # of a later release: the loaders will have to tell
                    return True
                if file.seek(math.prod(shape) * _DTYPES[code][1], os.SEEK_CUR) > size:
                    return False
    except (*_MALFORMED, OSError, OverflowError):
        return False
    return True


def _unpack(file: IO[bytes], layout: str) -> int:
    """The last number of a fixed header."""
    return int(struct.unpack(layout, file.read(struct.calcsize(layout)))[-1])


def _tensor(description: bytes) -> tuple[int, tuple[int, ...]]:
    fields = _message(description)
    return fields[1][0], tuple(n - (1 << 64) if n >> 63 else n for n in fields.get(2, []))


def _message(data: bytes) -> _Message:
    """One level of a protobuf message: for each field number, its values."""
    fields: _Message = {}
    for number, value in _fields(data):
        fields.setdefault(number, []).append(value)
    return fields


def _fields(data: bytes) -> Iterator[tuple[int, int | bytes]]:
    at = 0
    while at < len(data):
        key, at = _varint(data, at)
        if key & 7 == 0:
            number, at = _varint(data, at)
            yield key >> 3, number
            continue
        length, at = _varint(data, at) if key & 7 == 2 else ({1: 8, 5: 4}[key & 7], at)
        if at + length > len(data):
            raise ValueError("a field runs past the end")
        yield key >> 3, data[at : at + length]
        at += length


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for count in range(10):
        value |= (data[at + count] & 0x7F) << 7 * count
        if data[at + count] < 0x80:
            return value, at + count + 1
    raise ValueError("a number has no end")
