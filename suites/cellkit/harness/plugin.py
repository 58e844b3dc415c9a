"""The pytest plug-in: the `cell` fixture, `--only-test`, and a clean Paddle for every test.

PYTEST_DONT_REWRITE: `cellkit.plugin` imports this first, and a project may make the warning fatal.
"""

from __future__ import annotations

import pytest

from cellkit.cell import Cell, current_cell
from cellkit.exchange import Writer, writer_of
from cellkit.harness import state
from cellkit.harness.decorators import is_imported_decorator
from cellkit.harness.ownership import StateOwners


@pytest.fixture(scope="session")
def cell() -> Cell:
    """The cell that the test runs in: its graph mode, place and tolerances."""
    return current_cell()


@pytest.fixture
def writer(request: pytest.FixtureRequest) -> Writer:
    """The cell that saved the test's `@saved` folders."""
    return writer_of(request)


def pytest_addoption(parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager) -> None:
    parser.addoption("--only-test", action="append", metavar="ID", help="run the test of this id")
    pluginmanager.register(StateOwners(state.snapshot()))  # now, before any conftest is imported


def pytest_configure(config: pytest.Config) -> None:
    about = "about(case, loader, dtype, writer): what the test is about, for its result"
    config.addinivalue_line("markers", about)
    if config.getoption("--only-test"):  # which asks for that test, whatever else would drop it
        vars(config.option).update(keyword="", markexpr="", deselect=[], ignore=[], ignore_glob=[])


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makeitem(
    collector: pytest.Module | pytest.Class, name: str, obj: object
) -> list[pytest.Item] | None:
    return [] if collector.funcnamefilter(name) and is_imported_decorator(collector, obj) else None


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if wanted := config.getoption("--only-test"):
        items[:] = [item for item in items if item.nodeid in wanted]
