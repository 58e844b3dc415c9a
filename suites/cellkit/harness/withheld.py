"""Sees when the user's code looks for a variable that the runner kept out of the cell.

A test that skips after that may have run under plain pytest.
"""

from __future__ import annotations

import ast
import inspect
import os
import re
import sys
import textwrap
from collections.abc import Callable, Collection, Generator, Iterator
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

import pytest

from cellkit.harness.hooks import hook

_EVERY_TEST = ""
_NAME = re.compile(r"[A-Z][A-Z0-9_]+")
_OF_THE_MACHINE = {"sys", "platform", "paddle"}  # all that a condition may use
_OF_PYTHON = (
    "os",
    "collections.abc",
    "_collections_abc",
    "posixpath",
    "ntpath",
    "cellkit.harness.hooks",
)


class WithheldWatch:
    """`packages` are the top-level names of the user's installed packages."""

    def __init__(self, names: Collection[str], project: str, packages: Collection[str]) -> None:
        self._names, self._project, self._packages = set(names), project, packages
        # Who looked: a test or a test module by its id, or a fixture by its name.
        self._looked_for: dict[str, set[str]] = {}
        self._by_reason: dict[str, set[str]] = {}  # pytest and `functools.cache` repeat a skip
        self._askers = [_EVERY_TEST]
        self._test_module = ""
        hook(type(os.environ), "__getitem__", self._look_up)
        hook(type(os.environ), "__iter__", self._look_through)

    def behind_skip(self, item: pytest.Item, reason: str) -> list[str]:
        if _is_skipped_whatever_the_variables(item, reason):
            return []
        askers = [_EVERY_TEST, *(node.nodeid for node in item.listchain())]
        askers += getattr(item, "fixturenames", ())
        found = self.behind_module_skip(askers, reason)
        self._by_reason.setdefault(reason, set()).update(self._looked_for.get(item.nodeid, ()))
        return sorted({*found, *self._by_reason[reason]})

    def behind_module_skip(self, askers: Collection[str], reason: str) -> list[str]:
        """A reason that names a variable counts too, as not every look-up can be seen."""
        found = self._names.intersection(re.findall(r"\w{2,}", reason))
        for asker in (_EVERY_TEST, *askers):
            found |= self._looked_for.get(asker, set())
        return sorted(found)

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        self._test_module = str(collector.path)
        return (yield from self._as(collector.nodeid))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, Any]:
        self._test_module = ""
        return (yield from self._as(item.nodeid))

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(
        self, fixturedef: pytest.FixtureDef[object]
    ) -> Generator[None, Any, Any]:
        is_shared = fixturedef.scope != "function"
        return (yield from self._as(fixturedef.argname if is_shared else self._askers[-1]))

    def _as(self, asker: str) -> Generator[None, Any, Any]:
        self._askers.append(asker)
        try:
            return (yield)
        finally:
            self._askers.pop()

    def _look_up(self, real: Callable[..., str], environ: object, name: str) -> str:
        __tracebackhide__ = True
        try:
            return real(environ, name)
        except KeyError:
            if name in self._names and (frame := self._users_frame(sys._getframe(1), name)):
                self._looked_for.setdefault(self._asker_in(frame), set()).add(name)
            raise

    def _look_through(self, real: Callable[..., Any], environ: object) -> Any:
        """Code that copies or searches the variables spells the names, or their start, itself."""
        frame = _outside_python(sys._getframe(1))
        if frame is not None and self._is_users(frame):
            starts = tuple(each for each in _texts_in(frame.f_code) if _NAME.fullmatch(each))
            found = {name for name in self._names if name.startswith(starts)}
            self._looked_for.setdefault(self._asker_in(frame), set()).update(found)
        return real(environ)

    def _users_frame(self, frame: FrameType | None, name: str) -> FrameType | None:
        """The user's code that asks: itself, or through a library to which it gave the name."""
        caller = frame = _outside_python(frame)
        while frame is not None:
            if self._is_users(frame) and (frame is caller or name in frame.f_code.co_consts):
                return frame
            frame = frame.f_back
        return None

    def _is_users(self, frame: FrameType) -> bool:
        file = frame.f_code.co_filename
        if str(frame.f_globals.get("__name__")).partition(".")[0] in self._packages:
            return True
        in_project = Path(file).is_relative_to(self._project) and "site-packages" not in file
        return in_project or file.endswith(" condition>")  # a `skipif` that is given as text

    def _asker_in(self, frame: FrameType | None) -> str:
        """A helper is imported once, and any test may then skip on what it found."""
        while frame is not None:
            code = frame.f_code
            is_import = code.co_name == "<module>" and not code.co_filename.startswith("<")
            if is_import and self._is_users(frame):
                return self._askers[-1] if code.co_filename == self._test_module else _EVERY_TEST
            frame = frame.f_back
        return self._askers[-1]


def _outside_python(frame: FrameType | None) -> FrameType | None:
    while frame is not None and frame.f_globals.get("__name__") in _OF_PYTHON:
        frame = frame.f_back
    return frame


def _texts_in(code: CodeType) -> Iterator[str]:
    for each in code.co_consts:
        if isinstance(each, str):
            yield each
        elif isinstance(each, CodeType) and each.co_name.startswith("<"):  # a comprehension
            yield from _texts_in(each)


def _is_skipped_whatever_the_variables(item: pytest.Item, reason: str) -> bool:
    """By a decorator that gives this reason, and has no condition or one about the machine."""
    try:
        function = ast.parse(textwrap.dedent(inspect.getsource(vars(item)["_obj"]))).body[0]
    except (KeyError, OSError, SyntaxError, TypeError):
        return False
    for call in getattr(function, "decorator_list", ()):
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute):
            given = [*call.args, *(each.value for each in call.keywords)]
            parts = [part for each in given for part in ast.walk(each)]
            texts = [each.value for each in given if isinstance(each, ast.Constant)]
            names = {part.id for part in parts if isinstance(part, ast.Name)}
            if texts == [reason] and names <= _OF_THE_MACHINE:
                return True
    return False
