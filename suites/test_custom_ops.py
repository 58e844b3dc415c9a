"""A C++ operator, on the cell's own device and on a device plug-in.

Each test requires the right numbers, and that the operator's kernels ran on the right device.
"""

from functools import partial

import paddle
import pytest

from cellkit import loaders
from cellkit.compare import assert_outputs_match
from cellkit.marks import each_loader
from cellkit.native import build, host_device, saved_model
from cellkit.native.batch import Batch
from cellkit.native.operators import load_operators
from cellkit.native.scenarios import DTYPES, SCENARIOS, fetch, signed_values
from cellkit.tensors import call

# oneDNN is a library for the CPU.
PLUGIN_LOADERS = [name for name in loaders.FILE_LOADERS if name != "predictor-onednn"]

each_scenario = pytest.mark.parametrize("scenario", SCENARIOS)
each_dtype = pytest.mark.parametrize("dtype", DTYPES)


def build_or_skip(library, cell):
    try:
        return build.build(library, cell.cache_dir)
    except build.NoToolchain as reason:
        pytest.skip(str(reason))


@pytest.fixture(scope="module")
def library(cell):
    return build_or_skip(build.OPERATORS, cell)


@pytest.fixture(scope="module")
def operators(library):
    return load_operators(library)


@pytest.fixture(scope="module")
def plugin(cell):
    return build_or_skip(build.HOST_DEVICE, cell)


@pytest.fixture(scope="module")
def batch_on_plugin(library, plugin, tmp_path_factory):
    env = host_device.plugin_environment(plugin, tmp_path_factory.mktemp("plugins"))
    return partial(Batch, library=library, place=host_device.PLACE, env=env)


@pytest.fixture(scope="module")
def plugin_prefix(tmp_path_factory):
    return tmp_path_factory.mktemp("saved_on_plugin") / "model"


@pytest.fixture(scope="module")
def on_plugin(batch_on_plugin, plugin, plugin_prefix):
    checks = {"save": partial(saved_model.save, prefix=plugin_prefix)}
    for dtype in DTYPES:
        for name, scenario in SCENARIOS.items():
            checks[name, dtype] = partial(scenario.observe, dtype=dtype)
        checks["stream", dtype] = partial(host_device.relu_on_streams, dtype=dtype, plugin=plugin)
    return batch_on_plugin(checks)


def loading(prefix, names):
    return {name: partial(saved_model.load_and_run, prefix=prefix, loader=name) for name in names}


@pytest.fixture(scope="module")
def loaded_on_plugin(batch_on_plugin, plugin_prefix):
    return batch_on_plugin(loading(plugin_prefix, PLUGIN_LOADERS))


@pytest.fixture(scope="module")
def loaded_on_own_device(library, operators, cell, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("saved_on_own_device") / "model"
    saved_model.save(operators, cell, prefix)
    names = [name for name in loaders.FILE_LOADERS if loaders.applies(name, cell)]
    return Batch(loading(prefix, names), library, cell.place)


def assert_computed(observed, expected, place, kernels=("forward",), rtol=0, atol=0):
    assert_outputs_match(observed.outputs, expected, rtol=rtol, atol=atol)
    wanted = sorted(f"{kernel} Place({place})" for kernel in kernels)
    assert sorted(observed.launches) == wanted, f"launched {sorted(observed.launches)}"


def assert_model_computed(observed, place, cell):
    expected = saved_model.expected_outputs()
    assert_computed(observed, expected, place, rtol=cell.rtol, atol=cell.atol)


def paddles_relu(dtype):
    return call(paddle.nn.functional.relu, [signed_values(dtype)])


@each_dtype
@each_scenario
def test_relu_on_own_device(cell, operators, scenario, dtype):
    use = SCENARIOS[scenario]
    observed = use.observe(operators, cell, dtype)
    assert_computed(observed, use.expected(cell, dtype), cell.place, use.kernels)


@each_dtype
def test_relu_composed_of_the_devices_kernels(cell, operators, dtype):
    x = paddle.to_tensor(signed_values(dtype))
    observed = operators.observe(lambda: fetch(cell, operators.composed_relu(x)))
    assert_computed(observed, paddles_relu(dtype), cell.place)


@each_loader()
def test_saved_model_on_own_device(cell, loaded_on_own_device, loader):
    assert_model_computed(loaded_on_own_device.result(loader), cell.place, cell)


@each_dtype
@each_scenario
def test_relu_on_plugin(cell, on_plugin, scenario, dtype):
    use = SCENARIOS[scenario]
    observed = on_plugin.result((scenario, dtype))
    assert_computed(observed, use.expected(cell, dtype), host_device.PLACE, use.kernels)


@each_dtype
def test_relu_on_the_plugins_streams(on_plugin, dtype):
    once_for_each_stream = paddles_relu(dtype) * 2
    assert_computed(on_plugin.result(("stream", dtype)), once_for_each_stream, host_device.PLACE)


@pytest.mark.parametrize("loader", PLUGIN_LOADERS)
def test_saved_model_on_plugin(cell, on_plugin, loaded_on_plugin, loader):
    on_plugin.result("save")
    assert_model_computed(loaded_on_plugin.result(loader), host_device.PLACE, cell)


def test_plugin_stays_out_of_the_other_tests(on_plugin):
    on_plugin.result("save")
    assert host_device.DEVICE_TYPE not in (paddle.device.get_all_custom_device_type() or [])
