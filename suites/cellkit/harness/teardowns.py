"""Tells the runner of the shared fixtures that have a teardown, since a crash would lose it."""

from __future__ import annotations

import pytest


class SharedTeardowns:
    def __init__(self) -> None:
        self._pending: dict[pytest.FixtureDef[object], str] = {}
        self._used: set[str] = set()
        self._finished: list[str] = []

    def add(self, fixture: pytest.FixtureDef[object], request: pytest.FixtureRequest) -> None:
        """For when the fixture registers a finalizer."""
        if fixture.scope != "function" and fixture not in self._pending:
            self._pending[fixture] = f"{request.node.nodeid}::{fixture.argname}"
            fixture.addfinalizer(lambda: self._finished.append(self._pending.pop(fixture)))

    def note_use(self, item: pytest.Item) -> None:
        if self._pending:
            used = getattr(getattr(item, "_request", None), "_fixture_defs", {}).values()
            self._used.update(self._pending[each] for each in used if each in self._pending)

    def since_last_test(self) -> dict[str, list[str]]:
        told = {"fixtures_used": sorted(self._used), "fixtures_finished": self._finished}
        self._used, self._finished = set(), []
        return told
