"""Watches how pytest's session ends: who fails it, and what keeps the process alive after it."""

from __future__ import annotations

import sys
import threading
from collections.abc import Generator
from typing import Any

import pytest

from cellkit.harness.channel import Channel


class _Untouched(int):
    """An exit status that shows, by its identity, whether a hook has set another."""


class SessionEnding:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._failures_of_tests = 0  # of those that pytest has counted
        self._has_failed = False
        self._starters: dict[object, str] = {}  # the test that left each thread or process

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._failures_of_tests = session.testsfailed
        self._note_leftovers("the import of a test module")

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._has_failed |= report.failed

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, Any]:
        before, self._has_failed = item.session.testsfailed, False
        try:
            return (yield)
        finally:
            if self._has_failed:
                self._failures_of_tests += item.session.testsfailed - before
            self._note_leftovers(item.nodeid)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None]:
        """A plug-in's own verdict, as on coverage, must not hide behind a failure that is known."""
        status = session.exitstatus = _Untouched(session.exitstatus)
        # Each trace is in the log already, and pytest takes quadratic time to list them again.
        session.config.option.tbstyle = "no"
        yield
        was_set = session.exitstatus is not status and bool(session.exitstatus)
        was_counted = session.testsfailed > self._failures_of_tests
        self._note_leftovers("a plug-in or conftest")
        self._channel.send(
            "finished",
            failed_as_a_whole=was_set or (was_counted and bool(session.exitstatus)),
            leftovers=[f"{self._starters[e]} left {words} running" for e, words in _leftovers()],
        )

    def _note_leftovers(self, starter: str) -> None:
        for each, _ in _leftovers():
            self._starters.setdefault(each, starter)


def _leftovers() -> list[tuple[object, str]]:
    """What Python waits for before it exits."""
    threads = (each for each in threading.enumerate() if each is not threading.main_thread())
    found: list[tuple[object, str]] = [
        (each, f"the thread {each.name!r}") for each in threads if not each.daemon
    ]
    if multiprocessing := sys.modules.get("multiprocessing"):
        children = multiprocessing.active_children()
        found += [(each, f"the process {each.name!r}") for each in children if not each.daemon]
    return found
