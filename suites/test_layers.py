"""One layer or operator at a time through every loader, since they break one at a time."""

import pytest

from cellkit import compat
from cellkit.cases import CASES
from cellkit.cases.case import each_case
from cellkit.cases.census.quick import QUICK, WITHOUT_AVX512
from cellkit.cases.layers import LAYERS
from cellkit.cases.variants import quick_variants
from cellkit.loaders import FILE_LOADERS
from cellkit.marks import each_loader
from cellkit.tolerances import assert_runs_alike

FAULTY = {name: CASES[name] for name in QUICK} | quick_variants()


@each_loader()
@each_case(LAYERS)
def test_layer(case, loader, check_case):
    check_case(case, loader)


@pytest.fixture(scope="module")
def exports(cell):
    if not cell.full_graph:
        pytest.skip("these faults lie in the export and its loaders, which SOT has no part in")
    return {}


@each_loader()
@each_case(FAULTY)
def test_operator_faults(case, loader, cell, exports, tmp_path):
    """One small case of each silent fault and each crash that the census has found."""
    if case in WITHOUT_AVX512 and compat.has_avx512():
        pytest.skip("this fault shows only on a processor without AVX-512")
    if case not in exports:
        exports[case] = tmp_path / "model", FAULTY[case].export(cell, tmp_path / "model")
    prefix, samples = exports[case]
    run = FILE_LOADERS[loader](prefix, cell)
    assert_runs_alike(run, samples, FAULTY[case].dtype, (cell.rtol, cell.atol))
