"""The Predictor's settings, which are where deployments differ from a plain load."""

import paddle
import pytest
from paddle import nn

from cellkit import compat
from cellkit.exporting import assert_reproduces, export, spec
from cellkit.loading import place_predictor, predictor_config, predictor_runner
from cellkit.probe import Probe
from cellkit.tensors import normal


@pytest.fixture(scope="module")
def exported(cell, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("predictor") / "net"
    batches = [[normal(size, 4)] for size in (3, 1, 5)]
    return prefix, export(Probe(nn.ReLU()), cell, prefix, [spec(None, 4)], batches)


SETTINGS = {
    "defaults": lambda config: None,
    "memory_optim": lambda config: config.enable_memory_optim(),
    "no_ir_optim": lambda config: config.switch_ir_optim(False),
    "two_threads": lambda config: config.set_cpu_math_library_num_threads(2),
    "new_executor": lambda config: config.enable_new_executor(),
}


@pytest.mark.parametrize("setting", SETTINGS)
def test_setting(setting, exported, cell):
    prefix, samples = exported
    config = predictor_config(prefix, cell)
    SETTINGS[setting](config)
    assert_reproduces(predictor_runner(paddle.inference.create_predictor(config)), samples, cell)


def test_clone(exported, cell):
    prefix, samples = exported
    predictor = paddle.inference.create_predictor(predictor_config(prefix, cell))
    for each in (predictor.clone(), predictor):
        assert_reproduces(predictor_runner(each), samples, cell)


def test_model_from_memory(exported, cell):
    """How a model that is shipped encrypted has to be loaded."""
    prefix, samples = exported
    graph = compat.graph_file(prefix, cell).read_bytes()
    params = compat.with_suffix(prefix, compat.PARAMS_SUFFIX).read_bytes()
    config = paddle.inference.Config()
    config.set_model_buffer(graph, len(graph), params, len(params))
    place_predictor(config, cell)
    assert_reproduces(predictor_runner(paddle.inference.create_predictor(config)), samples, cell)


@pytest.mark.parametrize(
    "resize",
    [{"scale_factor": 2}, {"scale_factor": 2, "mode": "bilinear"}, {"size": [12, 12]}],
    ids=["nearest", "bilinear", "to_size"],
)
def test_upsample_with_default_settings(resize, cell, tmp_path):
    """oneDNN can be on by default, so its faults reach users who never asked for it."""
    paddle.seed(0)
    layer = nn.Sequential(nn.Conv2D(3, 4, 3), nn.Upsample(**resize))
    batches = [[normal(size, 3, 8, 8) / 4] for size in (2, 1)]
    samples = export(layer, cell, tmp_path / "net", [spec(None, 3, 8, 8)], batches)
    predictor = paddle.inference.create_predictor(predictor_config(tmp_path / "net", cell))
    assert_reproduces(predictor_runner(predictor), samples, cell)
