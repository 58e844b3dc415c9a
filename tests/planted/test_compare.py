"""The comparison that every suite relies on, at its edges."""

import numpy as np
import pytest

from cellkit.compare import assert_outputs_match as match
from cellkit.compare import compare_outputs

INF, NAN = float("inf"), float("nan")


def floats(*values):
    return [np.array(values, "float32")]


@pytest.mark.parametrize(
    ("actual", "expected", "cause"),
    [
        ([], [], "no expected outputs"),
        (floats(1) * 2, floats(1), "got 2 outputs, expected 1"),
        (floats(1), floats(1, 1), r"shape \[1\], expected \[2\]"),
        ([np.float32(1)], floats(1), r"shape \[\], expected \[1\]"),
        ([np.array([1.0])], floats(1), "dtype float64, expected float32"),
        (floats(NAN), floats(1), "output 0 holds NaN"),
        (floats(NAN), floats(NAN), "expected value of output 0 holds NaN"),
        (floats(1), floats(INF), "off by up to inf"),
        (floats(-INF), floats(INF), "off by up to inf"),
        (floats(1, 2.5, 3.25), floats(1, 2, 3), "off by up to 0.5 in 2 of 3 values"),
        (floats(1) + floats(2), floats(1) + floats(3), "output 1 is off"),
        ([np.array([2**60 + 1])], [np.array([2**60])], "must be equal"),
        ([np.array([True])], [np.array([False])], "must be equal"),
    ],
)
def test_refuses(actual, expected, cause):
    with pytest.raises(AssertionError, match=cause):
        match(actual, expected, rtol=1e-2, atol=1e-3)


def test_returns_the_largest_error_within_the_tolerances():
    actual, expected = floats(100.5, INF) + floats(2**-11), floats(100, INF) + floats(0)
    assert match(actual, expected, rtol=1e-2, atol=1e-3) == 0.5


@pytest.mark.parametrize(("actual", "expected"), [(1 + 2**-23, 1), (-0.0, 0.0)])
def test_no_tolerance_means_every_bit(actual, expected):
    assert match(floats(expected), floats(expected), rtol=0, atol=0) == 0
    with pytest.raises(AssertionError, match="must be bit-equal"):
        match(floats(actual), floats(expected), rtol=0, atol=0)


def test_a_bare_array_is_not_a_list_of_outputs():
    with pytest.raises(TypeError, match="list of arrays, not ndarray"):
        match(np.ones((2, 2)), [np.ones(2)] * 2, rtol=0, atol=0)


def bfloat16(*values):
    return [(np.array(values, "float32").view("uint32") >> 16).astype("uint16")]


def test_uint16_is_bfloat16():
    assert match(bfloat16(-1 - 2**-7, 0.0), bfloat16(-1, -0.0), rtol=1e-2, atol=0) == 2**-7
    assert compare_outputs(bfloat16(NAN), bfloat16(NAN), rtol=1, atol=1).mismatch == "nan"
    assert compare_outputs(bfloat16(2), bfloat16(1), rtol=1e-2, atol=0)[:2] == (1, "values")
    assert match([bfloat16(3)[0].reshape(())], [bfloat16(3)[0].reshape(())], rtol=0, atol=0) == 0


def test_small_integers_in_uint16_still_have_to_be_equal():
    with pytest.raises(AssertionError, match="must be equal"):
        match([np.uint16([1, 1000])], [np.uint16([1, 1001])], rtol=1e-2, atol=1e-3)
    mixed = compare_outputs([np.uint16([30000, 5])], [np.uint16([30000, 9000])], rtol=0.01, atol=1)
    assert mixed.mismatch == "values"
    assert match(bfloat16(0.005, 0.002), bfloat16(0.005, 0.003), rtol=0, atol=1e-2) < 2e-3
