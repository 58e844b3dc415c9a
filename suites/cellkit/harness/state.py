"""The process-wide switches that a test can leave behind, and how to put them back."""

from __future__ import annotations

import contextlib
import inspect
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from types import FrameType
from typing import Any, Callable

import paddle

from cellkit import compat

Key = tuple[str, str]
State = dict[Key, Any]

# The cell's IR mode and device. Importing a test module may not change them for its tests.
LABEL = {
    ("flag", "FLAGS_enable_pir_api"),
    ("env", "FLAGS_enable_pir_api"),
    ("switch", "ir"),
    ("switch", "device"),
}
CONVERSION = ("switch", "to_static")

_FLAGS = paddle.base.core.globals()
_FLAG_NAMES = [name for name in _FLAGS.keys() if _FLAGS.is_public(name)]  # noqa: SIM118
_FLAG_KEYS = [("flag", name) for name in _FLAG_NAMES]


def _set_dynamic(dynamic: bool) -> None:
    if dynamic:
        paddle.disable_static()
    else:
        paddle.enable_static()


# In the order in which they are restored: the mode first, as the others depend on it.
_SWITCHES: dict[str, tuple[Callable[[], Any], Callable[[Any], Any]]] = {
    "dynamic": (paddle.in_dynamic_mode, _set_dynamic),
    "ir": (compat.builds_pir, compat.build_pir),
    "device": (paddle.get_device, paddle.set_device),
    "dtype": (paddle.get_default_dtype, paddle.set_default_dtype),
    "grad": (paddle.is_grad_enabled, paddle.set_grad_enabled),
    "to_static": (compat.to_static_enabled, paddle.jit.enable_to_static),
    "directory": (lambda: _directory(), os.chdir),
}


def _directory() -> Path | None:
    try:
        return Path.cwd()
    except FileNotFoundError:  # a test removed the folder that it had moved into
        return None


def snapshot() -> State:
    state: State = dict(zip(_FLAG_KEYS, map(_FLAGS.__getitem__, _FLAG_NAMES)))
    state.update({("switch", name): read() for name, (read, _) in _SWITCHES.items()})
    state.update({("env", name): value for name, value in os.environ.items()})
    state.pop(("env", "PYTEST_CURRENT_TEST"), None)  # pytest's own, which it expects to find
    return state


def changes(before: State, after: State) -> State:
    """What to apply to get from `before` to `after`. None removes a variable."""
    if before == after:  # as after most tests, and far quicker to find out
        return {}
    return {key: after.get(key) for key in {**before, **after} if before.get(key) != after.get(key)}


def apply(wanted: State) -> None:
    for (kind, name), value in wanted.items():
        if kind == "flag":
            paddle.set_flags({name: value})
        elif kind == "switch":
            _SWITCHES[name][1](value)
        elif value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


@contextlib.contextmanager
def watching_setters(*, enabled: bool) -> Iterator[set[Key]]:
    """Yields what the block sets, even to the value that it had. It slows the block down."""
    was_set: set[Key] = set()
    if not enabled or sys.getprofile():
        yield was_set
        return
    switches = {_code_of(setter): name for name, (_, setter) in _SWITCHES.items()}
    switches |= dict.fromkeys(
        map(_code_of, (paddle.enable_static, paddle.disable_static)), "dynamic"
    )
    of_flags = _code_of(paddle.set_flags)
    of_variables = _code_of(os.environ.__setitem__), _code_of(os.environ.__delitem__)

    def on_event(frame: FrameType, event: str, function: object) -> None:
        if event == "c_call" and function is os.chdir:
            was_set.add(("switch", "directory"))
        elif event == "call" and frame.f_code in switches:
            was_set.add(("switch", switches[frame.f_code]))
        elif event == "call" and frame.f_code is of_flags:
            was_set.update(("flag", name) for name in frame.f_locals["flags"])
        elif event == "call" and frame.f_code in of_variables:
            was_set.add(("env", frame.f_locals["key"]))

    sys.setprofile(on_event)
    try:
        yield was_set
    finally:
        sys.setprofile(None)


def _code_of(setter: Any) -> object:
    function = inspect.unwrap(
        vars(setter).get("__init__", setter) if isinstance(setter, type) else setter
    )
    return getattr(function, "__code__", None)
