"""One small case of each silent fault and each crash that the census has found."""

import pytest

from cellkit.cases import CASES
from cellkit.cases.case import each_case
from cellkit.cases.census.quick import QUICK
from cellkit.loaders import FILE_LOADERS
from cellkit.marks import each_loader
from cellkit.tolerances import assert_runs_alike


@pytest.fixture(scope="module")
def exports(cell):
    if not cell.full_graph:
        pytest.skip("these lie in the export and its loaders, which are the same under SOT")
    return {}


@each_loader()
@each_case({name: CASES[name] for name in QUICK})
def test_operator(case, loader, cell, exports, tmp_path):
    if case not in exports:
        exports[case] = tmp_path / "model", CASES[case].export(cell, tmp_path / "model")
    prefix, samples = exports[case]
    run = FILE_LOADERS[loader](prefix, cell)
    assert_runs_alike(run, samples, CASES[case].dtype, (cell.rtol, cell.atol))
