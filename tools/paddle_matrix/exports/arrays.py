"""The arrays of a check: seeded or given inputs, expected outputs, and whether they can tell."""

import math
import re
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paddle_matrix.errors import UsageError, suggest
from paddle_matrix.exports.reading import Input

Array = NDArray[Any]

MAX_INPUT_VALUES = 2**30
GUESSED_DIMENSION = 32  # image models need a multiple of their strides

# Within this many tolerances, a wrong output could pass for the right one.
_TELLING_MARGIN = 10


def make_inputs(
    inputs: Sequence[Input], files: Sequence[str], shapes: Sequence[str]
) -> tuple[list[Array], list[str]]:
    """The arrays, and the `--shape` flag for each input of which a dimension had to be guessed."""
    given_files = _by_input("--input", files, inputs)
    given_shapes = _by_input("--shape", shapes, inputs)
    arrays, guesses = [], []
    for seed, each in enumerate(inputs):
        if each.name in given_files and each.name in given_shapes:
            raise UsageError(f"--shape: {each.name} has an --input already. Give one of the two.")
        if each.name in given_files:
            arrays.append(_given(each, Path(given_files[each.name])))
            continue
        if each.name in given_shapes:
            shape = _parse_shape(each, given_shapes[each.name])
        else:
            shape = tuple(
                size if size >= 0 else GUESSED_DIMENSION if axis else 1
                for axis, size in enumerate(each.shape)
            )
            if any(size < 0 for size in each.shape[1:]):
                guesses.append(f"--shape {each.name}={_spell(shape)}")
        arrays.append(_seeded(each, shape, seed))
    return arrays, guesses


def read_arrays(path: Path, flag: str) -> list[Array]:
    """The arrays of an .npz file in the order stored, or the one of an .npy file."""
    try:
        loaded = np.load(path, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            arrays = [loaded]
        else:
            with loaded:
                arrays = [loaded[name] for name in loaded.files]
    except OSError as error:
        raise UsageError(
            f"{flag}: {path} cannot be read ({error.strerror}). Check the path."
        ) from None
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error):
        arrays = []
    if not arrays or not all(isinstance(a, np.ndarray) and a.dtype.kind in "biufc" for a in arrays):
        raise UsageError(
            f"{flag}: {path} holds no numeric arrays, or is damaged. "
            "Write it with numpy.save or numpy.savez."
        )
    return [array.astype(array.dtype.newbyteorder("="), copy=False) for array in arrays]


def weaknesses(outputs: Sequence[Array], rtol: float, atol: float) -> list[str]:
    """The outputs on which a comparison would pass almost whatever the model computed."""
    found = []
    for number, output in enumerate(outputs):
        values = np.abs(output) if output.dtype.kind == "c" else output.astype(np.float64)
        values = values[np.isfinite(values)]
        inexact = output.dtype.kind in "fc"
        largest = float(np.abs(values).max(initial=0))
        if not values.size:
            found.append(f"output {number} holds no finite values")
        elif inexact and largest <= _TELLING_MARGIN * atol:
            found.append(f"output {number} is too near zero (at most {largest:.2g})")
        elif values.size > 1 and np.ptp(values) <= inexact * _TELLING_MARGIN * (
            atol + rtol * largest
        ):
            found.append(f"output {number} is almost constant (near {values[0]:.3g})")
    return found


def _by_input(flag: str, given: Sequence[str], inputs: Sequence[Input]) -> dict[str, str]:
    names = [each.name for each in inputs]
    values: dict[str, str] = {}
    for pair in given:
        name, equals, value = pair.partition("=")
        if not equals:
            raise UsageError(f"{flag} {pair}: write it as NAME=... The inputs: {', '.join(names)}.")
        if name not in names:
            raise UsageError(f"{flag}: the model has no input {name!r}. {suggest(name, names)}")
        if values.setdefault(name, value) != value:
            raise UsageError(f"{flag}: {name} is given twice. Remove one.")
    return values


def _parse_shape(each: Input, text: str) -> tuple[int, ...]:
    sizes = re.split(r"\s*[,x]\s*", text.strip("[]() ").rstrip(",")) if text.strip("[]() ") else []
    if not all(size.isdecimal() and len(size) < 12 and int(size) for size in sizes):
        raise UsageError(
            f"--shape {each.name}={text}: give whole numbers from 1, as in 1,3,48,192."
        )
    shape = tuple(map(int, sizes))
    _require_fit(each, shape, f"--shape {each.name}={text}")
    return shape


def _given(each: Input, path: Path) -> Array:
    array, *others = read_arrays(path, "--input")
    where = f"--input {each.name}={path}"
    if others:
        raise UsageError(f"{where}: holds several arrays. Save this input alone, as an .npy file.")
    _require_fit(each, array.shape, where)
    # Paddle takes bfloat16 as its bits.
    dtype = np.dtype("uint16") if each.dtype == "bfloat16" else _numpy_dtype(each)
    if np.can_cast(array.dtype, dtype, "same_kind"):
        converted = array.astype(dtype)
        if dtype.kind in "fc" or np.array_equal(converted, array):
            return converted
    raise UsageError(f"{where}: is {array.dtype}, but the model takes {dtype}. Save it as that.")


def _require_fit(each: Input, shape: tuple[int, ...], where: str) -> None:
    same_rank = len(shape) == len(each.shape)
    if not same_rank or any(
        0 <= fixed != size for fixed, size in zip(each.shape, shape, strict=True)
    ):
        raise UsageError(
            f"{where}: the shape {_spell(shape)} does not fit the model's {_spell(each.shape)} "
            "(-1 is any size). Give one that does."
        )


def _seeded(each: Input, shape: tuple[int, ...], seed: int) -> Array:
    if math.prod(shape) > MAX_INPUT_VALUES:
        raise UsageError(
            f"{each.name}: the shape {_spell(shape)} is over the limit of {MAX_INPUT_VALUES} "
            "values. Give a smaller --shape."
        )
    dtype, random = _numpy_dtype(each), np.random.RandomState(seed)
    if dtype.kind in "fc":
        return np.asarray(random.random_sample(shape), dtype)  # from 0 to 1: safe under a log
    # 0 and 1 are valid in every table of embeddings, as a mask and as a label. The first value is
    # 1, so that a single number is no length of zero, and no mask is all off.
    values = np.asarray(random.randint(0, 256 if each.dtype == "uint8" else 2, shape), dtype)
    values.flat[:1] = 1
    return values


def _numpy_dtype(each: Input) -> np.dtype[Any]:
    try:
        return np.dtype(each.dtype)
    except TypeError:
        raise UsageError(
            f"No values can be made for {each.name}, of {each.dtype}. "
            f"Pass --input {each.name}=FILE.npy."
        ) from None


def _spell(shape: Sequence[int]) -> str:
    return ",".join(map(str, shape))
