"""Runs those of the collected tests that the runner gives this worker, and no more."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from cellkit.harness.channel import Channel
from cellkit.harness.forking import continue_in_forks


class Schedule:
    def __init__(self, channel: Channel, orders: dict[str, Any]) -> None:
        self._channel = channel
        self._file = Path(orders["schedule_file"])
        self._forks = orders["fork"] == "collected"
        self._tainting: set[str] = set()
        self._is_tainted = False

    def narrow(self, items: list[pytest.Item]) -> None:
        """For when the runner has been told what was collected."""
        if self._forks:
            continue_in_forks(self._channel)
        self._channel.send("ready")
        self._channel.wait_for("run")
        schedule = json.loads(self._file.read_bytes())
        left, self._tainting = Counter(schedule["tests"]), set(schedule["tainting"])
        kept = []
        for item in reversed(items):  # of several tests with one id, the first have run
            if left[item.nodeid]:
                left[item.nodeid] -= 1
                kept.append(item)
        items[:] = reversed(kept)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, Any]:
        result = yield
        if item.nodeid in self._tainting:
            self._is_tainted = True
            item.session.shouldstop = "that test may have corrupted memory, so this worker ends"
        return result

    @pytest.hookimpl(tryfirst=True)
    def pytest_unconfigure(self) -> None:
        if self._is_tainted:  # its fixtures are torn down, and the rest is slow and tells nothing
            os._exit(0)
