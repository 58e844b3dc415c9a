"""Ordinary Python in `forward` that an export changes in silence, or refuses."""

import paddle
import pytest
from paddle import nn

from cellkit.exporting import (
    assert_close,
    assert_reproduces,
    convert,
    eager_samples,
    export,
    spec,
)
from cellkit.loading import load_jit
from cellkit.probe import Probe
from cellkit.tensors import call, normal

X = normal(3, 4)
SEQUENCES = [[normal(2, 3, 4)], [normal(1, 6, 4)]]


@pytest.fixture
def prefix(tmp_path):
    return tmp_path / "net"


def reload(layer, cell, prefix, input_spec, inputs):
    """Unlike `export`, lets the converted layer be wrong, so that the test can say how."""
    convert(layer, cell, inputs, input_spec=input_spec)
    paddle.jit.save(layer, str(prefix))
    return load_jit(prefix, cell)


# Writes to tensors that share their memory


def base_under_reshape(y):
    flat = y.reshape([-1])
    y[0, 0] = 50
    return flat * 1


def base_under_slice(y):
    top = y[:2]
    y[0, 0] = 50
    return top * 1


def through_row(y):
    row = y[0]
    row[1] = 50
    return y * 1


def through_reshape(y):
    flat = y.reshape([-1])
    flat[1] = 50
    return y * 1


def view_after_write(y):
    y[0, 0] = 50
    return y.reshape([-1]) * 1


def direct_write(y):
    y[0, 1] = 50
    return y * 1


@pytest.mark.parametrize(
    "body",
    [
        base_under_reshape,
        base_under_slice,
        through_row,
        through_reshape,
        view_after_write,
        direct_write,
    ],
)
def test_write_survives_export(body, cell, prefix):
    (expected,) = call(Probe(body), [X])
    (unwritten,) = call(Probe(nn.Identity()), [X])
    assert (expected == 50).sum() == 1, "eager mode lost the write"
    actual = reload(Probe(body), cell, prefix, [spec(3, 4)], [X])([X])
    try:
        assert_close(actual, [expected], cell)
    except AssertionError:
        # Any other wrong value is another fault, and is reported by this comparison.
        assert_close(actual, [unwritten.ravel()[: expected.size].reshape(expected.shape)], cell)
        raise AssertionError("the write was lost: the output is the tensor before it") from None


# Python values, which an export freezes


@paddle.jit.not_to_static
def times_python_length(y):
    return y * float(y.shape[1])


@paddle.jit.not_to_static
def times_tensor_length(y):
    return y * paddle.shape(y)[1].astype("float32")


def times_converted_length(y):
    return y * float(y.shape[1])


def test_unconverted_code_sees_a_dynamic_dimension_as_minus_one(cell, prefix):
    """A limit of export, pinned: the helper runs once, on a shape that is not known yet."""
    run = reload(Probe(times_python_length), cell, prefix, [spec(None, None, 4)], SEQUENCES[0])
    assert_reproduces(run, eager_samples(Probe(lambda y: y * -1), SEQUENCES), cell)


@pytest.mark.parametrize("body", [times_tensor_length, times_converted_length])
def test_length_of_a_dynamic_dimension(body, cell, prefix):
    samples = export(Probe(body), cell, prefix, [spec(None, None, 4)], SEQUENCES)
    assert_reproduces(load_jit(prefix, cell), samples, cell)


def test_dropout_without_a_training_argument_stays_on_in_eager_mode_alone(cell, prefix):
    """A limit, pinned: the function does not know its layer's mode, and a save switches it off."""
    layer, inputs = Probe(lambda y: nn.functional.dropout(y + 10, 0.5)), [normal(50, 4)]
    layer.eval()
    (in_eager_mode,) = call(layer, inputs)
    (exported,) = reload(layer, cell, prefix, [spec(None, 4)], inputs)(inputs)
    assert ((in_eager_mode == 0).any(), (exported == 0).any()) == (True, False)


# What `to_static` refuses


@pytest.mark.parametrize("attribute", ["main_program", "concrete_program", "code"])
def test_default_to_static_has_no_program(attribute):
    """By design: the default is `full_graph=False`, whatever the cell's own mode."""
    layer = paddle.jit.to_static(Probe(nn.ReLU()))
    with pytest.raises(RuntimeError, match=f"Can't call {attribute} when full_graph=False"):
        getattr(layer.forward, attribute)


def test_forward_must_call_its_first_parameter_self(cell):
    """A limit of export, pinned: under another name, it is counted as an input."""

    class Unusual(Probe):
        def forward(this, x):
            return this.fc(x)

    with pytest.raises(ValueError, match=r"`forward\(\)` requires `x` arguments"):
        convert(Unusual(None), cell, [X])
