"""Every model, saved once, through every loader."""

from cellkit.cases.case import each_case
from cellkit.cases.models import MODELS, save_state_dict
from cellkit.exporting import assert_reproduces
from cellkit.loaders import FILE_LOADERS, STATE_DICT
from cellkit.loading import load_state_dict
from cellkit.marks import each_loader


@each_loader(STATE_DICT, *FILE_LOADERS)
@each_case(MODELS)
def test_round_trip(case, loader, check_case, cell, tmp_path):
    if loader == STATE_DICT:
        samples = save_state_dict(case, tmp_path / "model")
        run = load_state_dict(MODELS[case].build(), tmp_path / "model", cell)
        assert_reproduces(run, samples, cell)
    else:
        check_case(case, loader)
