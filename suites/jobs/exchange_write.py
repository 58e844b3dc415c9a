"""The first half of `paddle-matrix exchange`: save every model, with what it has to compute."""

from pathlib import Path

import pytest

from cellkit.jobs import parameters, save_samples
from cellkit.models import MODELS, export_model


@pytest.mark.parametrize("model", MODELS)
def test_write(model, cell):
    folder = Path(parameters()["staging"], cell.id, model)
    folder.mkdir(parents=True)
    save_samples(folder, export_model(model, cell, folder / "model"))
    assert (folder / "model.pdiparams").stat().st_size > 0
