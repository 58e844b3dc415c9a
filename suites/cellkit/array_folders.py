"""The arrays of one run, as a folder of .npy files. They are mapped, so a large one is not copied.

The tool reads this file too, so it imports only numpy.
"""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from cellkit.compare import Array

_NUDGE = 1e-6  # about ten steps of a float32
_PATTERN = 65_521  # a prime, so that no row of a tensor is nudged like the next


def save(folder: Path, arrays: Iterable[Array]) -> Path:
    """The folder is there only once it is whole."""
    partial = folder.with_name(f"partial-{folder.name}")
    partial.mkdir()
    for number, array in enumerate(arrays):
        with (partial / f"{number}.npy").open("wb") as file:
            np.save(file, array)
    return partial.rename(folder)


def load(folder: Path) -> list[Array]:
    """Writing to them leaves the files as they are."""
    files = sorted(folder.glob("*.npy"), key=lambda file: int(file.stem))
    if os.name == "nt":  # where nobody can delete a file while it is mapped
        return [np.load(file) for file in files]
    return [np.asarray(np.load(file, mmap_mode="c")) for file in files]


def nudged(array: Array, seed: int) -> Array:
    """With each value moved by up to a millionth of itself, as rounding might have."""
    if array.dtype.name not in ("float32", "float64", "complex64", "complex128") or not array.size:
        return array
    factors = np.random.RandomState(seed).uniform(1 - _NUDGE, 1 + _NUDGE, min(array.size, _PATTERN))
    moved = array.flatten()
    for start in range(0, moved.size, _PATTERN):
        piece = moved[start : start + _PATTERN]
        piece *= factors[: piece.size]
    return moved.reshape(array.shape)
