"""The formats of a file of tensors. Each saves a flat dict of them, and returns what it loads."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import paddle

from cellkit.compare import assert_outputs_match
from cellkit.fresh import run_fresh
from cellkit.saving import compat
from cellkit.stages import COMPARE, EXPORT, LOAD, stage
from cellkit.tensors import to_arrays

State = dict[str, Any]


def _load(path: Path, **options: Any) -> Any:
    with stage(LOAD):
        return paddle.load(str(path), **options)


def _pickled(state: State, path: Path, protocol: int) -> Any:
    paddle.save(state, str(path), protocol)
    assert path.read_bytes()[:2] == bytes([0x80, protocol]), "the file has another protocol"
    return _load(path)


def _nested(state: State, path: Path) -> Any:
    """Whatever is not a plain `state_dict` goes through other code."""
    paddle.save([state], str(path))
    return _load(path)[0]


def _binary(state: State, path: Path) -> Any:
    """A file holds one tensor."""
    for name, tensor in state.items():
        paddle.save(tensor, str(path / name), use_binary_format=True)
        assert (path / name).read_bytes()[:1] != b"\x80", "the file is a pickle"
    return {name: _load(path / name) for name in state}


def _safetensors(state: State, path: Path) -> Any:
    compat.require_save_options("safetensors")
    paddle.save(state, str(path), safetensors=True)
    return _load(path, safetensors=True)


def _in_the_background(state: State, path: Path) -> Any:
    paddle.async_save(state, str(path))
    paddle.clear_async_save_task_queue()
    return _load(path)


def _distributed(state: State, path: Path) -> Any:
    """In one process. It loads into tensors that exist."""
    paddle.distributed.save_state_dict(state, str(path))
    kinds = {name: (each.shape, compat.dtype_name(each)) for name, each in state.items()}
    with stage(LOAD):
        if compat.exits_for_want_of_a_gpu():  # only another process can report that exit's cause
            run_fresh(_try_distributed_load, kinds, path)
        return _load_distributed(kinds, path)


def _load_distributed(kinds: dict[str, tuple[list[int], str]], path: Path) -> State:
    state = {
        name: paddle.zeros(shape).astype(getattr(paddle, dtype))
        for name, (shape, dtype) in kinds.items()
    }
    paddle.distributed.load_state_dict(state, str(path))
    return state


def _try_distributed_load(kinds: dict[str, tuple[list[int], str]], path: Path) -> None:
    _load_distributed(kinds, path)


FORMATS: dict[str, Callable[[State, Path], State]] = {
    **{f"protocol_{number}": partial(_pickled, protocol=number) for number in (2, 3, 4)},
    "nested": _nested,
    "use_binary_format": _binary,
    "safetensors": _safetensors,
    "async_save": _in_the_background,
    "distributed": _distributed,
}


def reloaded(state: State, format_name: str, folder: Path) -> State:
    with stage(EXPORT):
        return FORMATS[format_name](dict(state), folder / "saved")


def assert_kept(state: State, format_name: str, folder: Path) -> None:
    """Require the same names, dtypes, shapes and bits after a round trip."""
    __tracebackhide__ = True
    dtypes, expected = {name: each.dtype for name, each in state.items()}, _values(state, state)
    loaded = reloaded(state, format_name, folder)
    with stage(COMPARE):
        if loaded.keys() != state.keys():
            raise AssertionError(f"saved {[*state]}, but loaded {[*loaded]}")
        # numpy has no bfloat16 or float8, so the arrays alone would not show their loss.
        for name, dtype in dtypes.items():
            if loaded[name].dtype != dtype:
                raise AssertionError(
                    f"{name} was {dtype.name}, and loads as {loaded[name].dtype.name}"
                )
        assert_outputs_match(_values(loaded, state), expected, rtol=0, atol=0)


def _values(state: State, order: State) -> list[Any]:
    tensors = [state[name] for name in order]
    return to_arrays([each.to_dense() if each.is_sparse() else each for each in tensors])
