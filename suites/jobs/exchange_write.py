"""The first half of `paddle-matrix exchange`: save every model, with what it has to compute."""

from pathlib import Path

import pytest

from cellkit import compat
from cellkit.cases import CASES
from cellkit.cases.case import EXCHANGE, each_case
from cellkit.jobs import parameters, save_samples
from cellkit.saving.carrying import write_carried
from cellkit.saving.recipes import CHECKPOINTS


@each_case(CASES, EXCHANGE)
def test_write(case, cell):
    folder = Path(parameters()["staging"], cell.id, case)
    folder.mkdir(parents=True)
    save_samples(folder, CASES[case].export(cell, folder / "model"))
    assert compat.graph_file(folder / "model", cell).stat().st_size > 0


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=pytest.mark.about(case=name)) for name in CHECKPOINTS]
)
def test_write_checkpoint(name, cell):
    folder = Path(parameters()["staging"], cell.id, name)
    folder.mkdir(parents=True)
    write_carried(name, folder)
