"""`paddle.save` and `paddle.load`: weights, optimizer state, and training that resumes."""

import io
import pickle

import numpy as np
import paddle
import pytest
from paddle import nn

from cellkit.compare import assert_outputs_match
from cellkit.exporting import export, spec
from cellkit.fresh import run_fresh
from cellkit.probe import Probe
from cellkit.resume import OPTIMIZERS, resume, resume_all, train_through_checkpoint
from cellkit.tensors import normal, to_arrays


def assert_bit_equal(actual, expected):
    __tracebackhide__ = True
    assert_outputs_match(actual, expected, rtol=0, atol=0)


def weights(state):
    return to_arrays(list(state.values()))


@pytest.fixture
def reloaded(tmp_path):
    def save_and_load(value, **options):
        path = str(tmp_path / "checkpoint.pdparams")
        paddle.save(value, path)
        return paddle.load(path, **options)

    return save_and_load


# Resuming


@pytest.fixture(scope="module")
def second_halves(tmp_path_factory):
    folder = tmp_path_factory.mktemp("resume")
    uninterrupted = {name: train_through_checkpoint(name, folder) for name in OPTIMIZERS}
    return run_fresh(resume_all, folder), uninterrupted


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_resume_in_a_fresh_process(optimizer, second_halves):
    resumed, uninterrupted = second_halves
    assert_bit_equal(resumed[optimizer], uninterrupted[optimizer])


@pytest.mark.parametrize("optimizer", ["adam", "momentum"])
def test_resume_in_the_same_process(optimizer, tmp_path):
    uninterrupted = train_through_checkpoint(optimizer, tmp_path)
    with paddle.utils.unique_name.guard():
        # Stands for the first net, wherever this process's own counters happen to be.
        nn.Linear(1, 1), nn.Linear(1, 1), nn.BatchNorm1D(1)
        assert_bit_equal(resume(optimizer, tmp_path), uninterrupted)


# What a file holds


@pytest.mark.parametrize(
    "dtype", ["float16", "bfloat16", "float32", "float64", "int8", "int32", "int64", "bool"]
)
def test_dtype_is_kept(dtype, reloaded):
    tensor = paddle.to_tensor(normal(3, 4) * 10).astype(dtype)
    loaded = reloaded({"weight": tensor})["weight"]
    assert_bit_equal(to_arrays(loaded), to_arrays(tensor))
    assert loaded.dtype == tensor.dtype  # numpy sees bfloat16 as uint16


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_half_precision_does_not_go_into_a_float32_layer(dtype, reloaded):
    """By design: the weights have to be cast first."""
    layer = nn.Linear(4, 3)
    state = reloaded({name: value.astype(dtype) for name, value in layer.state_dict().items()})
    with pytest.raises(AssertionError, match="dtype not match"):
        layer.set_state_dict(state)


@pytest.mark.parametrize("shape", [(), (1,), (0, 3)], ids=["scalar", "one", "empty"])
def test_shape_is_kept(shape, reloaded):
    array = np.full(shape, 2.5, "float32")
    assert_bit_equal(to_arrays(reloaded({"t": paddle.to_tensor(array)})["t"]), [array])


def test_view_is_saved_by_value(reloaded):
    array = normal(3, 4)
    transposed = paddle.to_tensor(array).transpose([1, 0])[1:]
    assert_bit_equal(to_arrays(reloaded({"t": transposed})["t"]), [array.T[1:]])


def test_nested_checkpoint(reloaded):
    state = Probe(nn.ReLU()).state_dict()
    loaded = reloaded({"model": state, "epoch": 7, "history": [0.5, 0.25], "note": "best"})
    assert_bit_equal(weights(loaded.pop("model")), weights(state))
    assert loaded == {"epoch": 7, "history": [0.5, 0.25], "note": "best"}


def test_load_as_numpy(reloaded):
    state = Probe(nn.ReLU()).state_dict()
    loaded = reloaded(state, return_numpy=True)
    assert {name: type(value) for name, value in loaded.items()} == dict.fromkeys(state, np.ndarray)
    assert_bit_equal(list(loaded.values()), weights(state))


def test_checkpoint_in_memory():
    state, buffer = Probe(nn.ReLU()).state_dict(), io.BytesIO()
    paddle.save(state, buffer)
    buffer.seek(0)
    assert_bit_equal(weights(paddle.load(buffer)), weights(state))


@pytest.mark.parametrize("shape", [(), (1,)], ids=["scalar", "one"])
@pytest.mark.parametrize("convert", [int, float, paddle.Tensor.item], ids=["int", "float", "item"])
def test_loaded_counter_becomes_a_number(convert, shape, reloaded):
    step = paddle.to_tensor(np.full(shape, 7, "float32"))
    assert convert(reloaded({"step": step})["step"]) == 7


# Weights out of an export


@pytest.fixture
def exported_state(cell, tmp_path):
    layer = Probe(nn.ReLU())
    export(layer, cell, tmp_path / "net", [spec(None, 4)], [[normal(3, 4)]])
    return str(tmp_path / "net"), layer.state_dict()


def test_paddle_load_reads_an_export(exported_state):
    prefix, state = exported_state
    loaded = paddle.load(prefix)
    assert_bit_equal(to_arrays([loaded[name] for name in state]), weights(state))


def test_jit_load_gives_the_weights_of_an_export(exported_state):
    """The names are generated ones; the shapes tell these weights apart."""
    prefix, state = exported_state
    loaded = weights(paddle.jit.load(prefix).state_dict())
    assert_bit_equal(sorted(loaded, key=np.shape), sorted(weights(state), key=np.shape))


def test_keys_that_do_not_fit_only_give_a_warning():
    """A limit, pinned: an export after this has the initial weights."""
    layer = nn.Linear(4, 2)
    initial = weights(layer.state_dict())
    with pytest.warns(UserWarning, match="is not found"):
        layer.set_state_dict({f"net.{key}": each + 1 for key, each in layer.state_dict().items()})
    assert_bit_equal(weights(layer.state_dict()), initial)


def test_checkpoint_that_was_saved_beside_numpy_2(tmp_path):
    """The file names the module of numpy that makes an array, and numpy 2 has moved that."""
    stored = pickle.dumps({"weight": normal(3)}, protocol=2).replace(b"numpy.core", b"numpy._core")
    (tmp_path / "net.pdparams").write_bytes(stored)
    assert_bit_equal(weights(paddle.load(str(tmp_path / "net.pdparams"))), [normal(3)])
