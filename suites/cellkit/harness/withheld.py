"""Sees when the user's code looks for a variable that the runner kept out of the cell.

A test that skips after that may have run under plain pytest.
"""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Collection, Generator
from pathlib import Path
from types import FrameType
from typing import Any

import pytest

from cellkit.harness.hooks import hook

_EVERY_TEST = ""
_OF_PYTHON = ("os", "collections.abc", "_collections_abc", "cellkit.harness.hooks")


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

    def behind_skip(self, item: pytest.Item, reason: str) -> list[str]:
        askers = [_EVERY_TEST, *(node.nodeid for node in item.listchain())]
        askers += getattr(item, "fixturenames", ())
        found = self.behind_module_skip(askers, reason)
        self._by_reason.setdefault(reason, set()).update(self._looked_for.get(item.nodeid, ()))
        return sorted({*found, *self._by_reason[reason]})

    def behind_module_skip(self, askers: Collection[str], reason: str) -> list[str]:
        """A reason that names a variable counts too, since a copy of `os.environ` is not seen."""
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

    def _users_frame(self, frame: FrameType | None, name: str) -> FrameType | None:
        """The user's code that asks: itself, or through a library to which it gave the name."""
        while frame is not None and frame.f_globals.get("__name__") in _OF_PYTHON:
            frame = frame.f_back
        caller = frame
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
