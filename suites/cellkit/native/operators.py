"""The compiled operators as Python functions, and the record of where their kernels ran."""

from __future__ import annotations

import ctypes
import functools
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import paddle
from paddle.utils.cpp_extension import extension_utils

from cellkit.cell import current_cell
from cellkit.compare import Array


@dataclass(frozen=True)
class Observed:
    outputs: list[Array]
    launches: set[str]  # such as "gradient Place(cpu)"


class Operators:
    def __init__(self, library: Path) -> None:
        names = extension_utils.load_op_meta_info_and_register_op(str(library))
        # Paddle writes the wrappers to a file, which `to_static` reads again later. Its name is
        # not unique between processes, so it cannot go in the cache.
        self._folder = tempfile.TemporaryDirectory()
        module = extension_utils._generate_python_module("operators", names, self._folder.name)
        self.relu = module.matrix_relu
        self.composed_relu = module.matrix_composed_relu
        self.stream_relu = module.matrix_stream_relu
        self._take_launches = ctypes.CDLL(str(library)).TakeLaunches
        self._take_launches.restype = ctypes.c_char_p

    def observe(self, compute: Callable[..., list[Array]], *args: Any) -> Observed:
        """The result of `compute(*args)`, with the kernels that it launched."""
        self._take_launches()
        outputs = compute(*args)
        return Observed(outputs, set(self._take_launches().decode().splitlines()))


@functools.cache
def load_operators(library: Path) -> Operators:
    """Paddle registers an operator once in a process."""
    return Operators(library)


def run_on(place: str, library: Path, check: Callable[..., Any], **arguments: Any) -> Any:
    """`check(operators, cell, ...)` with the cell moved to that place. For a child process."""
    paddle.set_device(place)
    return check(load_operators(library), replace(current_cell(), place=place), **arguments)
