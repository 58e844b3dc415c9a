"""The arrays and shapes that `--input` and `--shape` give."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from paddle_matrix.errors import UsageError, suggest
from paddle_matrix.exports import arrays
from paddle_matrix.exports.arrays import BFLOAT16, Array
from paddle_matrix.exports.graph import Value

Shape = tuple[int, ...]


class Given(NamedTuple):
    input: Value
    source: Array | Shape
    cast_from: str = ""  # the dtype of the user's file, if it is another


def parse_input(text: str, inputs: Sequence[Value]) -> list[Given]:
    """NAME=FILE.npy, or FILE.npz with an array for each input, by name or in order."""
    if text.lower().endswith(".npz") and ("=" not in text or Path(text).is_file()):
        named = arrays.read_named_arrays(Path(text), "--input")
        if list(named) == [f"arr_{at}" for at in range(len(inputs))]:
            named = {each.name: array for each, array in zip(inputs, named.values(), strict=True)}
        where = f"--input {text}"
        return [
            _given(_input_named(n, inputs, where), a, f"{where}: {n}") for n, a in named.items()
        ]
    each, path = _split("--input", text, inputs)
    array, *others = arrays.read_named_arrays(Path(path), "--input").values()
    if others:
        raise UsageError(
            f"--input {text}: holds several arrays. Save this input alone as an .npy file, "
            f"or give the whole sample as --input {path}."
        )
    return [_given(each, array, f"--input {text}")]


def parse_shape(text: str, inputs: Sequence[Value]) -> list[Given]:
    each, sizes = _split("--shape", text, inputs)
    bare = sizes.strip("[]() ")
    words = re.split(r"\s*[,x]\s*", bare.rstrip(",")) if bare else []
    if not all(size.isdecimal() and len(size) < 12 and int(size) for size in words):
        raise UsageError(f"--shape {text}: give whole numbers from 1, as in 1,3,48,192.")
    shape = tuple(map(int, words))
    require_fit(each, shape, f"--shape {text}")
    return [Given(each, shape)]


def _split(flag: str, text: str, inputs: Sequence[Value]) -> tuple[Value, str]:
    name, equals, rest = text.partition("=")
    if not equals:
        names = ", ".join(each.name for each in inputs)
        raise UsageError(f"{flag} {text}: write it as NAME=... The inputs: {names}.")
    return _input_named(name, inputs, flag), rest


def _input_named(name: str, inputs: Sequence[Value], where: str) -> Value:
    by_name = {each.name: each for each in inputs}
    if name not in by_name:
        raise UsageError(f"{where}: the model has no input {name!r}. {suggest(name, by_name)}")
    return by_name[name]


def _given(each: Value, array: Array, where: str) -> Given:
    require_fit(each, array.shape, where)
    dtype = dtype_of(each)
    if each.dtype == BFLOAT16:
        if array.dtype == dtype:
            return Given(each, array)
        if array.dtype.kind == "f":
            return Given(each, arrays.stored_as(array, BFLOAT16), array.dtype.name)
    elif np.can_cast(array.dtype, dtype, "same_kind"):
        converted = array.astype(dtype, copy=False)
        if dtype.kind in "fc" or np.array_equal(converted, array):
            return Given(each, converted, "" if array.dtype == dtype else array.dtype.name)
    raise UsageError(
        f"{where}: is {array.dtype}, but the model takes {each.dtype}. Save it as "
        + ("float32, which is rounded for you." if each.dtype == BFLOAT16 else "that.")
    )


def require_fit(each: Value, shape: Shape, where: str) -> None:
    if not each.admits(shape) or min(shape, default=0) < 0:
        raise UsageError(
            f"{where}: the shape {spell(shape)} does not fit the model's {spell(each.shape)} "
            "(-1 is any size). Give one that does."
        )


def dtype_of(each: Value) -> np.dtype[np.generic]:
    dtype = arrays.numpy_dtype(each.dtype) if each.dtype else None
    if dtype is None:
        raise UsageError(
            f"The input {each.name} is {each.dtype or 'no dense tensor'}, which this tool cannot "
            "feed. That is no fault of the model. To check it, export it with an input of a type "
            "that numpy has, and convert that inside."
        )
    return dtype


def spell(shape: Sequence[int]) -> str:
    return ",".join(map(str, shape))
