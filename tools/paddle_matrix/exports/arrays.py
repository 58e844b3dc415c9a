"""Arrays on disk, seeded ones, and the dtypes that numpy lacks."""

import filecmp
import math
import zipfile
import zlib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paddle_matrix import resources
from paddle_matrix.errors import MatrixError, UsageError
from paddle_matrix.files import refuse_lfs_pointer

Array = NDArray[Any]

BFLOAT16 = "bfloat16"  # Paddle hands it to numpy as its bits, in a uint16
GUESSED_DIMENSION = 32  # image models need a multiple of their strides

_CHUNK = 2**22
_ENOUGH_FOR_STATISTICS = 2**16

_FOLDERS = resources.cell_module("array_folders")
# Of the folders of arrays that this tool and the cells write.
load_arrays: Callable[[Path], list[Array]] = _FOLDERS.load
nudged: Callable[[Array, int], Array] = _FOLDERS.nudged


def read_named_arrays(path: Path, flag: str) -> dict[str, Array]:
    """The arrays of an .npz file in the order stored, or the one of an .npy file."""
    try:
        refuse_lfs_pointer(path, path)
        loaded = np.load(path, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            arrays = {"arr_0": loaded}
        else:
            with loaded:
                arrays = {name: loaded[name] for name in loaded.files}
    except OSError as error:
        raise UsageError(
            f"{flag}: {path} cannot be read ({error.strerror}). Check the path."
        ) from None
    except MemoryError:
        raise UsageError(f"{flag}: {path} does not fit in memory. Give a smaller one.") from None
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error):
        arrays = {}
    numeric = (isinstance(a, np.ndarray) and a.dtype.kind in "biufc" for a in arrays.values())
    if not arrays or not all(numeric):
        raise UsageError(
            f"{flag}: {path} holds no numeric arrays, or is damaged. "
            "Write it with numpy.save or numpy.savez."
        )
    return {name: a.astype(a.dtype.newbyteorder("="), copy=False) for name, a in arrays.items()}


def save_arrays(folder: Path, arrays: Iterable[Array]) -> Path:
    try:
        return Path(_FOLDERS.save(folder, arrays))
    except OSError as error:
        raise no_room(folder, error.strerror) from None


def are_same_bytes(one: Path, other: Path) -> bool:
    names, others = (sorted(file.name for file in each.glob("*.npy")) for each in (one, other))
    return names == others and filecmp.cmpfiles(one, other, names, shallow=False)[0] == names


def no_room(folder: Path, cause: str | None) -> MatrixError:
    return MatrixError(
        f"{folder.parent}: the temporary folder cannot be written "
        f"({cause or 'No space left on device'}), so no model was judged. "
        "Free some space there, or set TMPDIR to a folder that has more."
    )


def numpy_dtype(dtype: str) -> np.dtype[Any] | None:
    try:
        return np.dtype("uint16" if dtype == BFLOAT16 else dtype)
    except TypeError:
        return None


def is_inexact(dtype: str) -> bool:
    return dtype.startswith(("float", BFLOAT16, "complex"))


def stored_as(numbers: Array, dtype: str) -> Array:
    if dtype != BFLOAT16:
        return np.asarray(numbers, dtype)
    bits = np.asarray(numbers, np.float32).view(np.uint32).astype(np.uint64)
    return np.asarray((bits + 0x7FFF + (bits >> 16 & 1)) >> 16, np.uint16)  # ties to even


def numbers_of(array: Array) -> Array:
    if array.dtype != np.uint16:
        return array
    return np.asarray(array.astype(np.uint32) << np.uint32(16)).view(np.float32)


def spread_places(size: int) -> Array:
    """Enough places among so many values for their statistics, in every column alike."""
    if size <= _ENOUGH_FOR_STATISTICS:
        return np.arange(size)
    return np.sort(np.random.RandomState(0).randint(0, size, _ENOUGH_FOR_STATISTICS, np.int64))


def guessed_shape(shape: Sequence[int]) -> tuple[int, ...]:
    """The first dimension is taken for the batch."""
    return tuple(n if n >= 0 else GUESSED_DIMENSION if axis else 1 for axis, n in enumerate(shape))


def seeded(shape: Sequence[int], dtype: str, seed: int) -> Array:
    """Made piece by piece, so that it needs no more memory than its own."""
    values, random = np.empty(math.prod(shape), numpy_dtype(dtype)), np.random.RandomState(seed)
    for piece in (values[at : at + _CHUNK] for at in range(0, values.size, _CHUNK)):
        if is_inexact(dtype):  # from 0 to 1: safe under a log
            piece[:] = stored_as(random.random_sample(piece.size), dtype)
        else:  # 0 and 1 are valid in every table of embeddings, as a mask and as a label
            piece[:] = random.randint(0, 256 if dtype == "uint8" else 2, piece.size)
    if not is_inexact(dtype):  # so that a single number is no length of zero, and no mask all off
        values[:1] = 1
    return values.reshape(shape)


def seeded_like(old: Array, dtype: str, seed: int) -> Array:
    """Of the old values only one thing shows: whether any was negative. A variance must not be."""
    values = seeded(old.shape, dtype, seed)
    if not is_inexact(dtype):
        return values
    is_signed = bool((numbers_of(old).real < 0).any())
    numbers = numbers_of(values)
    return stored_as(numbers * 2 - 1 if is_signed else numbers + 0.5, dtype)
