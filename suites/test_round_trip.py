"""Every model, saved once, through every loader."""

import pytest

from cellkit.exporting import assert_reproduces
from cellkit.loaders import FILE_LOADERS, STATE_DICT, load_state_dict
from cellkit.marks import each_loader
from cellkit.models import MODELS, export_model, save_state_dict


@pytest.fixture(scope="module", params=MODELS)
def model(request):
    return request.param


@pytest.fixture(scope="module")
def exported(model, cell, tmp_path_factory):
    prefix = tmp_path_factory.mktemp(model) / "model.v1"
    return prefix, export_model(model, cell, prefix)


@each_loader(STATE_DICT, *FILE_LOADERS)
def test_round_trip(model, loader, cell, request, tmp_path):
    if loader == STATE_DICT:
        samples = save_state_dict(model, tmp_path / "model")
        run = load_state_dict(MODELS[model].build(), tmp_path / "model", cell)
    else:
        # Asked for here, so that a model that cannot be exported still has its state_dict tested.
        prefix, samples = request.getfixturevalue("exported")
        run = FILE_LOADERS[loader](prefix, cell)
    assert_reproduces(run, samples, cell)
