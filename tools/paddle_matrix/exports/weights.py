"""A parameter file: one tensor after another, each a version, offsets, a description, values."""

import math
import os
import struct
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from paddle_matrix.exports.protobuf import decode, signed
from paddle_matrix.files import MIB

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
SIZES = dict(_DTYPES.values())


@dataclass(frozen=True)
class Stored:
    """Where one tensor is."""

    dtype: str
    shape: tuple[int, ...]
    file: Path
    start: int
    values_start: int
    end: int
    # Each takes the values and their dtype, and gives those that stand in their place.
    changes: tuple[Callable[[bytes, str], bytes], ...] = field(default=(), repr=False)

    def values(self) -> bytes:
        with self.file.open("rb") as file:
            file.seek(self.values_start)
            values = file.read(self.end - self.values_start)
        for change in self.changes:
            values = change(values, self.dtype)
        return values


def describe_tensor(description: bytes) -> tuple[str, tuple[int, ...]]:
    fields = decode(description)
    code = fields[1][0]
    return _DTYPES.get(code, (f"type {code}",))[0], tuple(map(signed, fields.get(2, [])))


def tensors_in(path: Path) -> list[Stored] | None:
    """None if it is truncated, or no parameter file."""
    tensors, size = [], path.stat().st_size
    try:
        with path.open("rb") as file:
            while (start := file.tell()) < size:
                for _ in range(_last_number(file, "<IQ")):
                    file.seek(_last_number(file, "<Q"), os.SEEK_CUR)
                dtype, shape = describe_tensor(file.read(min(_last_number(file, "<II"), MIB)))
                values_start = file.tell()
                end = file.seek(math.prod(shape) * SIZES[dtype], os.SEEK_CUR)
                if not values_start <= end <= size:
                    return None
                tensors.append(Stored(dtype, shape, path, start, values_start, end))
    except (ValueError, KeyError, IndexError, TypeError, OSError, OverflowError, struct.error):
        return None
    return tensors


def write_tensors(path: Path, tensors: Iterable[Stored]) -> None:
    with path.open("wb") as target:
        for each in tensors:
            with each.file.open("rb") as source:
                source.seek(each.start)
                target.write(source.read(each.values_start - each.start))
            target.write(each.values())


def _last_number(file: IO[bytes], layout: str) -> int:
    return int(struct.unpack(layout, file.read(struct.calcsize(layout)))[-1])
