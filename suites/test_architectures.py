"""Real networks: eager and static training agree, and so do all ways to load the result."""

import pytest

from cellkit.architectures import ARCHITECTURES, onednn, predicting, training
from cellkit.cell import current_cell
from cellkit.exporting import assert_reproduces
from cellkit.loaders import FILE_LOADERS, applies
from cellkit.loading import load_state_dict
from cellkit.marks import each_loader

cpu_only = pytest.mark.skipif(
    not applies("predictor-onednn", current_cell()), reason="this cell has no oneDNN"
)


@pytest.fixture(scope="module", params=ARCHITECTURES)
def architecture(request):
    return ARCHITECTURES[request.param]


@pytest.fixture(scope="module")
def trained(architecture, cell):
    return training.train_static(architecture, cell)


@pytest.fixture(scope="module")
def exported(architecture, trained, cell, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("architecture") / "model"
    return prefix, predicting.export(architecture, trained, cell, prefix)


def assert_matches_eager_training(architecture, record, cell):
    eager = training.train_eager(architecture).record
    training.assert_trained_alike(architecture, record, eager, cell)


def test_static_training_matches_eager(architecture, trained, cell):
    assert_matches_eager_training(architecture, trained.record, cell)


def test_state_dict_predicts_alike(architecture, trained, cell, tmp_path):
    predicting.save_state_dict(trained, tmp_path / "model")
    run = load_state_dict(architecture.build(), tmp_path / "model", cell)
    assert_reproduces(run, predicting.expected_predictions(architecture, trained), cell)


@each_loader()
def test_export_predicts_alike(exported, loader, cell):
    prefix, samples = exported
    assert_reproduces(FILE_LOADERS[loader](prefix, cell), samples, cell)


@cpu_only
def test_resnet_predicts_alike_with_onednn():
    onednn.assert_predicts_with_onednn("resnet")


@cpu_only
def test_resnet_trains_alike_with_onednn(cell):
    assert_matches_eager_training(ARCHITECTURES["resnet"], onednn.train_with_onednn("resnet"), cell)
