"""`paddle-matrix census --random`: each graph through every loader."""

import pytest

from cellkit.cases.formula import formula
from cellkit.cases.last_export import LastExport
from cellkit.cell import current_cell
from cellkit.jobs import parameters
from cellkit.loaders import applies
from cellkit.random_graphs.probes import assert_loads

CELL = current_cell()
LINES = parameters()["graphs"]
LOADERS = [name for name in parameters()["loaders"] if applies(name, CELL)]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("random")
    return LastExport(folder, lambda name, prefix: formula(LINES[name]).export(CELL, prefix))


@pytest.mark.parametrize("loader", LOADERS)
@pytest.mark.parametrize(
    "graph", [pytest.param(name, marks=pytest.mark.about(case=name)) for name in LINES]
)
def test_graph(graph, loader, exported):
    print(LINES[graph])
    assert_loads(*exported(graph), loader)
