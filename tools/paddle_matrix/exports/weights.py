"""A parameter file: one tensor after another, each a version, offsets, a description, values."""

import math
import os
import struct
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from paddle_matrix.exports.program_desc import DTYPES, DecodeError, TensorDesc, describe_tensor
from paddle_matrix.files import MIB

SIZES = dict(DTYPES.values())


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


def tensors_in(path: Path) -> list[Stored] | None:
    """None if it is truncated, or no parameter file."""
    tensors, size = [], path.stat().st_size
    try:
        with path.open("rb") as file:
            while (start := file.tell()) < size:
                for _ in range(_last_number(file, "<IQ")):
                    file.seek(_last_number(file, "<Q"), os.SEEK_CUR)
                description = file.read(min(_last_number(file, "<II"), MIB))
                dtype, shape = describe_tensor(TensorDesc.FromString(description))
                values_start = file.tell()
                end = file.seek(math.prod(shape) * SIZES[dtype], os.SEEK_CUR)
                if not values_start <= end <= size:
                    return None
                tensors.append(Stored(dtype, shape, path, start, values_start, end))
    except (ValueError, KeyError, OSError, OverflowError, struct.error, DecodeError):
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
