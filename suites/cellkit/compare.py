"""The one comparison that decides whether numbers are right."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]


def assert_outputs_match(
    actual: Sequence[ArrayLike], expected: Sequence[ArrayLike], *, rtol: float, atol: float
) -> float:
    """Require `|actual - expected| <= atol + rtol * |expected|`, and return the largest error.

    Counts, shapes and dtypes must be equal, and NaN is refused on either side. Integers and
    booleans are always compared exactly. With both tolerances 0, every bit must be equal.
    """
    __tracebackhide__ = True
    for outputs in (actual, expected):
        # A bare array would be compared row by row, as if each were an output.
        if not isinstance(outputs, (list, tuple)):
            raise TypeError(f"outputs must be a list of arrays, not {type(outputs).__name__}")
    if not expected:
        raise AssertionError("there are no expected outputs, so nothing would be compared")
    if len(actual) != len(expected):
        raise AssertionError(f"got {len(actual)} outputs, expected {len(expected)}")
    return max(
        _compare(f"output {index}", np.asarray(got), np.asarray(wanted), rtol, atol)
        for index, (got, wanted) in enumerate(zip(actual, expected))
    )


def _compare(name: str, actual: Array, expected: Array, rtol: float, atol: float) -> float:
    __tracebackhide__ = True
    if actual.shape != expected.shape:
        raise AssertionError(f"{name} has shape {[*actual.shape]}, expected {[*expected.shape]}")
    if actual.dtype != expected.dtype:
        raise AssertionError(f"{name} has dtype {actual.dtype}, expected {expected.dtype}")
    if np.isnan(expected).any():
        raise AssertionError(f"the expected value of {name} holds NaN")
    if np.isnan(actual).any():
        raise AssertionError(f"{name} holds NaN")

    error = _absolute_error(actual, expected)
    if not np.issubdtype(expected.dtype, np.inexact):
        wrong, limit = actual != expected, "must be equal"
    elif rtol == atol == 0:
        wrong, limit = _bits_differ(actual, expected), "must be bit-equal"
    else:
        # An infinite expected value must not make the allowance infinite.
        scale = np.where(np.isfinite(expected), np.abs(expected), 0).astype(np.float64)
        wrong, limit = error > atol + rtol * scale, f"rtol {rtol:g}, atol {atol:g}"

    if wrong.any():
        worst = np.unravel_index(np.where(wrong, error, -1).argmax(), error.shape)
        raise AssertionError(
            f"{name} is off by up to {error[worst]:.3g} in {wrong.sum()} of {wrong.size} values"
            f" ({limit})\nat {[*map(int, worst)]}: got {actual[worst]}, expected {expected[worst]}"
        )
    return float(error.max(initial=0))


def _absolute_error(actual: Array, expected: Array) -> Array:
    wide = np.result_type(expected.dtype, np.float64)
    with np.errstate(invalid="ignore", over="ignore"):  # equal infinities have no difference
        difference = np.abs(actual.astype(wide) - expected.astype(wide))
    return np.where(actual == expected, 0, difference)


def _bits_differ(actual: Array, expected: Array) -> Array:
    """With NaN and dtypes settled, only the sign of a zero escapes `!=`."""
    differ: Array = actual != expected
    for part in (np.real, np.imag):
        differ = differ | (np.signbit(part(actual)) != np.signbit(part(expected)))
    return differ
