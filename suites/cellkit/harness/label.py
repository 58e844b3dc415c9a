"""Watches whether a test runs under the IR mode, device and graph mode of its cell's label."""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

import paddle
from paddle.jit.dy2static import program_translator

from cellkit import compat
from cellkit.cell import Cell
from cellkit.harness import proof

# The parts of Paddle through which a test switches. Any other part switches for its own ends.
_SWITCHING_MODULES = ("paddle.pir_utils", "paddle.device", "paddle.utils.decorator_utils")
_SWITCHING_FUNCTIONS = ("set_flags", "flag_guard", "enable_to_static")


class LabelWatch:
    """It hooks into the switches, since a unittest's `tearDown` undoes what its `setUp` did."""

    def __init__(self, cell: Cell) -> None:
        self._cell = cell
        self._device = paddle.get_device()
        self._departures: dict[str, str] = {}
        self._converted_as_labelled = False
        self._depth = 0
        self._asked_for_sot: set[Any] = set()
        # A release outside the matrix may have moved these. Both ends of a test are still seen.
        for install in (self._watch_switches, self._watch_conversions):
            with contextlib.suppress(AttributeError):
                install()

    def begin(self) -> None:
        self._departures.clear()
        self._converted_as_labelled = False
        self._look()

    def end(self) -> str:
        """How the test was off its label since `begin`, or "" if it was not."""
        self._look()
        # Tests switch conversion off to get their reference, so one conversion is enough.
        if self._converted_as_labelled:
            self._departures.pop("graph", None)
        return " and ".join(self._departures.values())

    def _look(self) -> None:
        if {proof.pir_is_on(), compat.builds_pir()} != {self._cell.pir}:
            self._departures["ir"] = f"with PIR {'off' if self._cell.pir else 'on'}"
        if paddle.get_device() != self._device:
            self._departures["device"] = f"on {paddle.get_device()}"
        if not compat.to_static_enabled():
            self._departures["graph"] = "with to_static switched off"

    def _watch_switches(self) -> None:
        def switch(real: Callable[..., Any], *args: Any, **kwargs: Any) -> None:
            real(*args, **kwargs)
            if not _paddle_is_the_caller(sys._getframe(2)):
                self._look()

        _hook(type(paddle.base.core.globals()), "__setitem__", switch)
        _hook(program_translator.ProgramTranslator, "enable", switch)
        for module in (paddle.base.framework, paddle.framework):
            _hook(module, "_set_expected_place", switch)

    def _watch_conversions(self) -> None:
        for name, mode in proof.GRAPH_MODES.items():
            call = functools.partial(self._call, mode)
            _hook(getattr(program_translator, name), "_perform_call", call)
        if self._cell.full_graph:
            _hook(paddle.jit, "to_static", self._to_static)

    def _call(self, mode: str, real: Any, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        if self._depth == 0:  # SOT runs what it compiles through the AST translator
            if mode == self._cell.graph:
                self._converted_as_labelled = True
            # A plain `to_static` is SOT, but it names no mode, and so departs from none.
            elif mode == "ast" or _code_of(function) in self._asked_for_sot:
                self._departures["graph"] = f"with full_graph={mode == 'ast'}"
        self._depth += 1
        try:
            return real(function, *args, **kwargs)
        finally:
            self._depth -= 1

    def _to_static(self, real: Any, /, function: Any = None, *args: Any, **options: Any) -> Any:
        __tracebackhide__ = True
        if function is None:
            return lambda decorated: self._to_static(real, decorated, *args, **options)
        converted = real(function, *args, **options)
        code = _code_of(getattr(converted, "forward", converted))
        if options.get("full_graph") is False:
            self._asked_for_sot.add(code)
        else:
            self._asked_for_sot.discard(code)
        return converted


def _hook(owner: Any, name: str, around: Callable[..., Any]) -> None:
    """Call `around(real, ...)` in place of `owner.name(...)`."""
    real = getattr(owner, name)

    @functools.wraps(real)
    def hooked(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        return around(real, *args, **kwargs)

    setattr(owner, name, hooked)


def _code_of(static_function: Any) -> Any:
    return getattr(getattr(static_function, "dygraph_function", None), "__code__", None)


def _paddle_is_the_caller(frame: FrameType | None) -> bool:
    while frame is not None:
        module = frame.f_globals.get("__name__", "")
        if module.partition(".")[0] not in ("paddle", "contextlib"):
            return False
        switching = module in _SWITCHING_MODULES or frame.f_code.co_name in _SWITCHING_FUNCTIONS
        if not switching and module != "contextlib":
            return True
        frame = frame.f_back
    return False
