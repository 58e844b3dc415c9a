"""The first half of `paddle-matrix exchange`: save every model, with what it has to compute."""

import pytest

from cellkit import compat
from cellkit.cases import CASES
from cellkit.cases.case import EXCHANGE, each_case
from cellkit.exchange import folder_to_write
from cellkit.jobs import save_samples
from cellkit.saving.exchanged_checkpoints import write_carried
from cellkit.saving.recipes import CHECKPOINTS


@each_case(CASES, EXCHANGE)
def test_write(case, cell):
    folder = folder_to_write(case)
    save_samples(folder, CASES[case].export(cell, folder / "model"))
    assert compat.graph_file(folder / "model", cell).stat().st_size > 0


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=pytest.mark.about(case=name)) for name in CHECKPOINTS]
)
def test_write_checkpoint(name):
    write_carried(name, folder_to_write(name))
