"""Which ways of saving a release has. A test of one that it lacks is skipped, with that reason."""

from __future__ import annotations

import inspect
from typing import Any

import paddle
import pytest

from cellkit.cell import current_cell


def _skip(lacking: str) -> None:
    pytest.skip(f"Paddle {paddle.__version__} has no {lacking}")


def member(module: Any, name: str) -> Any:
    if not hasattr(module, name):
        _skip(f"{module.__name__}.{name}")
    return getattr(module, name)


def dtype(name: str) -> Any:
    """Under the legacy IR, uint16 has a name, but nothing can be cast to it."""
    found = member(paddle, name)
    if name == "uint16" and not current_cell().pir:
        _skip(f"tensors of {name} under the legacy IR")
    return found


def require_arguments(function: Any, *names: str) -> None:
    for name in names:
        if name not in inspect.signature(function).parameters:
            _skip(f"{function.__name__}({name}=...)")


def require_save_options(*names: str) -> None:
    _require_options("paddle.save", paddle.framework.io._parse_save_config, names)


def require_export_options(*names: str) -> None:
    _require_options("jit.save", paddle.jit.api._parse_save_configs, names)


def _require_options(function: str, parse: Any, names: tuple[str, ...]) -> None:
    """These functions take `**configs`, so only their parsers know the names."""
    for name in names:
        try:
            parse({name: True})
        except ValueError as error:
            if "is not supported" not in str(error):
                raise
            _skip(f"{function}({name}=...)")


def dtype_name(tensor: Any) -> str:
    """Paddle's own name for it. `convert_dtype` would call bfloat16 uint16."""
    return str(tensor.dtype).rpartition(".")[2]


def exits_for_want_of_a_gpu() -> bool:
    """Before 3.1, a CPU wheel that is asked for a GPU ends the process, where later ones raise."""
    release = int(paddle.version.major), int(paddle.version.minor)
    return (0, 0) < release < (3, 1) and not paddle.is_compiled_with_cuda()
