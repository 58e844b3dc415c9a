"""Turns a project's suite into the two halves of an exchange.

To write, each `@saved` function becomes a test. To read, each test that uses one runs for each
writer. The suite's other tests take no part.
"""

from __future__ import annotations

from collections.abc import Generator, Iterator
from typing import Any

import pytest

from cellkit.exchange import WRITER_PARAMETER, Saved, folder_to_write, written_by_all
from cellkit.harness.selection import Selection

WRITE, READ = "write", "read"


class Exchanging:
    """`half` is "" outside an exchange."""

    def __init__(self, half: str, selection: Selection) -> None:
        self._half, self._selection = half, selection

    def pytest_configure(self, config: pytest.Config) -> None:
        vars(config)["cellkit_is_reading"] = self._half == READ

    @pytest.hookimpl(trylast=True)
    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if self._half != READ:
            return
        names = [each.name(metafunc.config.rootpath) for each in _saved_in(metafunc.definition)]
        if not names:
            return
        about = {"case": names[0], "saved": " ".join(names)}
        reads = [
            pytest.param(e, id=f"@{e.name}", marks=pytest.mark.about(writer=e.name, **about))
            for e in written_by_all("own")
            # An earlier version of the library owes nothing that it never knew.
            if not e.is_earlier or all(name in e.folders for name in names)
        ]
        metafunc.fixturenames.append(WRITER_PARAMETER)
        metafunc.parametrize(WRITER_PARAMETER, reads)

    @pytest.hookimpl(wrapper=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> Generator[None]:
        for item in items:
            file = item.nodeid.partition("::")[0]
            self._selection.elsewhere |= {f"{file}::{e.function.__name__}" for e in _saved_in(item)}
        if self._half:
            self._replace(items, [item for item in items if _saved_in(item)])
        # An id names a write itself. Other selections name the tests, and so what those need.
        is_by_id = bool(config.getoption("--only-test"))
        if self._half == WRITE and is_by_id:
            self._replace(items, list(_writes(items)))
        yield
        if self._half == WRITE and not is_by_id:
            self._replace(items, list(_writes(items)))

    def _replace(self, items: list[pytest.Item], new: list[pytest.Item]) -> None:
        for item in items:
            self._selection.defined.pop(item.nodeid, None)
        self._selection.defined.update(dict.fromkeys(item.nodeid for item in new))
        items[:] = new


def _saved_in(item: pytest.Item) -> list[Saved]:
    """Directly, or through other fixtures."""
    by_name = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {})
    found = []
    for name, definitions in by_name.items():
        for definition in reversed(definitions):
            found.append(getattr(definition.func, "cellkit_saved", None))
            if name not in definition.argnames:  # else it builds on the one that it overrides
                break
    return list(filter(None, found))


def _writes(items: list[pytest.Item]) -> Iterator[pytest.Item]:
    """Each stands in the module of the first test that uses it, and so has the same fixtures."""
    users = {recipe: item for item in reversed(items) for recipe in _saved_in(item)}
    for recipe, user in reversed(users.items()):
        name = recipe.name(user.config.rootpath)
        write = pytest.Function.from_parent(
            user.getparent(pytest.Module),
            name=recipe.function.__name__,
            callobj=_body(recipe, name),
        )
        write.add_marker(pytest.mark.about(case=name, saved=name))
        yield write


def _body(recipe: Saved, name: str) -> Any:
    def write(request: pytest.FixtureRequest) -> None:
        __tracebackhide__ = True
        recipe.write(folder_to_write(name), request)

    return write
