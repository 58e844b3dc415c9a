import pytest

from check.warm_cells import kept_running


@pytest.fixture(scope="package", autouse=True)
def _warm_cells():
    with kept_running():
        yield
