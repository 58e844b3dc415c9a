"""Every model, saved once, through every loader."""

import pytest

from cellkit.exporting import assert_reproduces
from cellkit.loaders import FILE_LOADERS, STATE_DICT, load_state_dict
from cellkit.marks import each_loader
from cellkit.models import MODELS, export_model, save_state_dict
from cellkit.shared_export import shared_export


@shared_export
def check_model(model, cell, prefix):
    return export_model(model, cell, prefix)


@each_loader(STATE_DICT, *FILE_LOADERS)
@pytest.mark.parametrize("model", MODELS)
def test_round_trip(model, loader, check_model, cell, tmp_path):
    if loader == STATE_DICT:
        samples = save_state_dict(model, tmp_path / "model")
        run = load_state_dict(MODELS[model].build(), tmp_path / "model", cell)
        assert_reproduces(run, samples, cell)
    else:
        check_model(model, loader)
