"""Puts Paddle's state back with regard to who changed it.

What a test changes ends with the test. What a fixture changes lasts while pytest holds the
fixture. What a test module changes on import holds for its own tests. Any other module is
imported only once, so what it changes stays.
"""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Generator, Iterator
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from cellkit import compat
from cellkit.harness import state
from cellkit.harness.hooks import hook
from cellkit.harness.state import State

_SCOPES = ("function", "class", "module", "package", "session")
# A conftest or a helper that changes these takes only the tests that use it along.
_NEVER_FOR_ALL = {*state.LABEL, state.CONVERSION}


class StateOwners:
    """A test runs on the base state, under the layers of its module and of the held fixtures."""

    def __init__(self, as_labelled: State) -> None:
        self._as_labelled = as_labelled
        self._of_conftests: dict[Path, State] = {}  # by folder
        self._of_modules: dict[Path, State] = {}
        self._of_fixtures: dict[pytest.FixtureDef[object], State] = {}  # in the order of set-up
        self._module_layer: State = {}
        self._base: State | None = None  # while a test runs, or a test module is imported
        self._covered: State = {}  # the base's values that lie under the layers
        self._collecting = ""
        self._is_importing = False
        hook(SourceFileLoader, "exec_module", self._import)

    def pytest_plugin_registered(self, plugin: object) -> None:
        file = Path(getattr(plugin, "__file__", None) or "")
        if file.name == "conftest.py":
            changed = state.changes(self._as_labelled, state.snapshot())
            effects = {key: value for key, value in changed.items() if key in _NEVER_FOR_ALL}
            self._of_conftests.setdefault(file.parent, effects)
            state.apply({key: self._as_labelled.get(key) for key in effects})

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        if not isinstance(collector, pytest.Module):
            return (yield)
        base = self._base = state.snapshot()
        self._collecting = str(collector.path)
        try:
            return (yield)
        finally:
            self._base, now = None, state.snapshot()
            effects = state.changes(base, now)
            own = self._of_modules.setdefault(collector.path, {})
            own.update({key: value for key, value in effects.items() if key not in state.LABEL})
            state.apply(state.changes(now, base))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None]:
        now = state.snapshot()
        self._base = now | self._covered
        self._module_layer = {}
        for folder in reversed(item.path.parents):
            self._module_layer |= self._of_conftests.get(folder, {})
        self._module_layer |= self._of_modules.get(item.path, {})
        self._settle(now)
        # It reaches into Paddle's internals, which a release outside the matrix may have moved.
        with contextlib.suppress(AttributeError, ImportError):
            compat.forget_conversions()
        yield

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_teardown(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> Generator[None]:
        try:
            yield
        finally:
            if nextitem is None or nextitem.path != item.path:
                self._module_layer = {}
            self._settle(state.snapshot())
            self._base = None

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(
        self, fixturedef: pytest.FixtureDef[object], request: pytest.FixtureRequest
    ) -> Generator[None, Any, Any]:
        if fixturedef.scope == "function":
            return (yield)
        fixturedef.addfinalizer(lambda: self._of_fixtures.pop(fixturedef, None))
        with self._recording(fixturedef):
            return (yield)

    @contextlib.contextmanager
    def _recording(self, fixture: pytest.FixtureDef[object]) -> Iterator[None]:
        before = state.snapshot()
        # Setting what is already set changes nothing now. It does once the other owner has gone.
        borrowed = state.changes(self._outlasting(fixture), before) if self._base else {}
        with state.watching_setters(enabled=bool(borrowed)) as was_set:
            try:
                yield
            finally:
                after = state.snapshot()
                repeated = {key: after.get(key) for key in was_set if key in borrowed}
                self._of_fixtures[fixture] = state.changes(before, after) | repeated

    def _outlasting(self, fixture: pytest.FixtureDef[object]) -> State:
        """The state that is sure to hold for as long as the fixture does."""
        rank = _SCOPES.index(fixture.scope)
        lasting = dict(self._base or {})
        if rank <= _SCOPES.index("module"):
            lasting |= self._module_layer
        for other, layer in self._of_fixtures.items():
            if _SCOPES.index(other.scope) >= rank:
                lasting |= layer
        return lasting

    def _settle(self, now: State) -> None:
        if self._base is None:
            return
        layers = dict(self._module_layer)
        for layer in self._of_fixtures.values():
            layers |= layer
        self._covered = {key: self._base.get(key) for key in layers}
        state.apply(state.changes(now, self._base | layers))

    def _import(self, real: Callable[..., None], loader: Any, module: ModuleType) -> None:
        __tracebackhide__ = True
        base = self._base
        is_main_thread = threading.current_thread() is threading.main_thread()
        is_test_module = getattr(module, "__file__", None) == self._collecting
        if base is None or self._is_importing or is_test_module or not is_main_thread:
            return real(loader, module)
        self._is_importing = True
        try:
            before = state.snapshot()
            real(loader, module)
            effects = state.changes(before, state.snapshot())
        finally:
            self._is_importing = False
        base.update({key: value for key, value in effects.items() if key not in _NEVER_FOR_ALL})
        return None
