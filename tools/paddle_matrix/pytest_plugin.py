"""For plain pytest, as editors run it: `cellkit` imports, and `cell` is the installed Paddle.

pytest loads this wherever the tool is installed, so it does nothing until a test asks.
"""

import importlib
import importlib.machinery

import pytest

from paddle_matrix import resources

resources.let_cellkit_import()


@pytest.fixture(scope="session")
def cell() -> object:
    """The cell that the test runs in: its graph mode, place and tolerances."""
    return importlib.import_module("cellkit.cell").current_cell()


@pytest.fixture
def writer(request: pytest.FixtureRequest) -> object:
    """The cell that saved the test's `@saved` folders."""
    return importlib.import_module("cellkit.exchange").writer_of(request)
