"""Watches whether a test runs under the IR mode, device and graph mode of its cell's label."""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

import paddle
from paddle.jit.dy2static import program_translator

from cellkit import compat, fallbacks
from cellkit.cell import Cell
from cellkit.harness import proof
from cellkit.harness.hooks import hook

# The parts of Paddle through which a test switches. Any other part switches for its own ends.
_SWITCHING_MODULES = ("paddle.pir_utils", "paddle.device", "paddle.utils.decorator_utils")
_SWITCHING_FUNCTIONS = ("set_flags", "flag_guard", "enable_to_static")


@dataclass
class Conduct:
    """What a test or a fixture did."""

    departures: dict[str, str] = field(default_factory=dict)  # in words, by what was left
    excused: set[str] = field(default_factory=set)  # those that other work has made up for
    fell_back: list[str] = field(default_factory=list)  # operators


def off_label(conducts: Sequence[Conduct]) -> str:
    """How a test, with its fixtures, was off its label; "" if it was not."""
    excused = {name for each in conducts for name in each.excused}
    departures = {name: words for each in conducts for name, words in each.departures.items()}
    said = [words for name, words in departures.items() if name not in excused]
    said.append(fallbacks.in_words(name for each in conducts for name in each.fell_back))
    return " and ".join(filter(None, said))


class LabelWatch:
    """It hooks into the switches, since a unittest's `tearDown` undoes what its `setUp` did."""

    def __init__(self, cell: Cell) -> None:
        self._cell = cell
        self._get_device = paddle.get_device  # now, as a test may mock it
        self._device = paddle.get_device()
        self._conducts = [Conduct()]
        self._depth = 0
        self._asked_for_sot: set[Any] = set()
        # A release outside the matrix may have moved these. Both ends of a test are still seen.
        for install in (self._watch_switches, self._watch_conversions):
            with contextlib.suppress(AttributeError):
                install()

    @contextlib.contextmanager
    def recording(self) -> Iterator[Conduct]:
        with fallbacks.recording() as fell_back:
            self._conducts.append(Conduct(fell_back=fell_back))
            try:
                yield self._conducts[-1]
            finally:
                self._conducts.pop()

    def look(self) -> None:
        departures = self._conducts[-1].departures
        if {proof.pir_is_on(), compat.builds_pir()} != {self._cell.pir}:
            departures["ir"] = f"with PIR {'off' if self._cell.pir else 'on'}"
        if (device := self._get_device()) != self._device:
            departures["device"] = f"on {device}"
        if not compat.to_static_enabled():
            departures["conversion"] = "with to_static switched off"

    def _watch_switches(self) -> None:
        def switch(real: Callable[..., Any], *args: Any, **kwargs: Any) -> None:
            real(*args, **kwargs)
            if not _paddle_is_the_caller(sys._getframe(2)):
                self.look()

        hook(type(paddle.base.core.globals()), "__setitem__", switch)
        hook(program_translator.ProgramTranslator, "enable", switch)
        for module in (paddle.base.framework, paddle.framework):
            hook(module, "_set_expected_place", switch)

    def _watch_conversions(self) -> None:
        for name, mode in proof.GRAPH_MODES.items():
            call = functools.partial(self._call, mode)
            hook(getattr(program_translator, name), "_perform_call", call)
        # `jit.save` comes this way, and uses the AST translator whatever the cell.
        hook(
            program_translator.ASTStaticFunction, "concrete_program_specify_input_spec", self._save
        )
        if self._cell.full_graph:
            hook(paddle.jit, "to_static", self._to_static)

    def _call(self, mode: str, real: Any, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        conduct = self._conducts[-1]
        conduct.excused.add("conversion")  # tests switch it off to get their eager reference
        if self._depth == 0:  # SOT runs what it compiles through the AST translator
            if mode == self._cell.graph:
                conduct.excused.add("graph")
            # A plain `to_static` is SOT, but it names no mode, and so departs from none.
            elif mode == "ast" or _code_of(function) in self._asked_for_sot:
                conduct.departures["graph"] = f"with full_graph={mode == 'ast'}"
        self._depth += 1
        try:
            return real(function, *args, **kwargs)
        finally:
            self._depth -= 1

    def _save(self, real: Any, /, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        if compat.to_static_enabled():
            self._conducts[-1].excused.add("conversion")
        return real(*args, **kwargs)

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
