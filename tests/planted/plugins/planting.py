"""A pytest plug-in for the cell: runs the tests of the plan, each with its fault in place."""

import json
import os
import pkgutil
from pathlib import Path

import pytest

PLAN = json.loads(Path(os.environ["PLANTED_FAULTS"]).read_text())


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if item.nodeid in PLAN]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    with pytest.MonkeyPatch.context() as patch:
        if PLAN[item.nodeid]:
            pkgutil.resolve_name(PLAN[item.nodeid])(patch)
        return (yield)
