"""The one comparison that decides whether numbers are right.

The tool reads this file too, so it imports only numpy.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]

_SMALL_INTEGERS = 1e-10  # below this lie the bits of 0 to 11,995, read as bfloat16

_MASKED = -5e3  # masks add -1e4, or far less
_CHUNK = 2**15  # values at a time, so that a large output takes no more memory than its own

# rtol, and atol as a share of the output's largest value, since a sum's rounding error follows the
# size of its terms, not its own. float32 has the device's, and integers have none.
_OF_DTYPE = {
    # Thousands of float64's steps, yet a value that went through float32 is 10,000 times as far.
    "float64": (1e-12, 1e-13),
    # Two steps of the type, and one of the largest value's. Kernels sum in float32 or in the type.
    "float16": (2**-9, 2**-10),
    "bfloat16": (2**-6, 2**-7),
}
_REAL = {"complex64": "float32", "complex128": "float64", "uint16": "bfloat16"}


class Comparison(NamedTuple):
    largest_error: float | None  # None where the outputs cannot be held against each other
    mismatch: str = ""  # "count", "shape", "dtype", "nan" or "values"; "" if they match
    message: str = ""


# Each is told of every comparison that a test asserts.
observers: list[Callable[[Comparison], None]] = []


def assert_outputs_match(
    actual: Sequence[ArrayLike],
    expected: Sequence[ArrayLike],
    *,
    rtol: float,
    atol: float,
    scaled: bool = False,
    own: Sequence[Mapping[str, Any]] = (),
) -> float:
    """Require that `compare_outputs` finds no mismatch, and return the largest error."""
    __tracebackhide__ = True
    comparison = compare_outputs(actual, expected, rtol=rtol, atol=atol, scaled=scaled, own=own)
    for observer in observers:
        observer(comparison)
    if comparison.mismatch:
        # No subclass, since known issues go by the name of the exception.
        error = AssertionError(comparison.message)
        vars(error)["cellkit_mismatch"] = comparison.mismatch
        raise error
    assert comparison.largest_error is not None
    return comparison.largest_error


def tolerance_for(
    dtype: str, outputs: Sequence[Array], of_float32: tuple[float, float]
) -> tuple[float, float]:
    """That of the coarsest among the dtype that a case computes in, and its outputs'."""
    table = {**_OF_DTYPE, "float32": of_float32}
    names = (_REAL.get(name, name) for name in (dtype, *(each.dtype.name for each in outputs)))
    return max((table[name] for name in names if name in table), default=of_float32)


def mismatch_of(error: BaseException) -> str:
    """The mismatch that an error reports, or repeats in other words; "" if it is about none."""
    mismatch = str(vars(error).get("cellkit_mismatch", ""))
    if not mismatch and isinstance(error, AssertionError) and error.__context__:
        return mismatch_of(error.__context__)
    return mismatch


def compare_outputs(
    actual: Sequence[ArrayLike],
    expected: Sequence[ArrayLike],
    *,
    rtol: float,
    atol: float,
    scaled: bool = False,
    own: Sequence[Mapping[str, Any]] = (),
) -> Comparison:
    """Whether `|actual - expected| <= atol + rtol * |expected|`, and if not, the first mismatch.

    Counts, shapes and dtypes must be equal, and NaN is refused on either side. Integers and
    booleans are always compared exactly. With both tolerances 0, every bit must be equal.
    uint16 is how Paddle hands bfloat16 to numpy, and is compared as that. With `scaled`, `atol`
    is a share of each expected output's largest finite value. `own` has those three for each
    output in turn, and there `atol` may be an array, with a number for each value. It may add
    a `floor`: an error of up to that much is always allowed.
    """
    __tracebackhide__ = True
    for outputs in (actual, expected):
        # A bare array would be compared row by row, as if each were an output.
        if not isinstance(outputs, (list, tuple)):
            raise TypeError(f"outputs must be a list of arrays, not {type(outputs).__name__}")
    if not expected:
        raise AssertionError("there are no expected outputs, so nothing would be compared")
    if len(actual) != len(expected):
        return Comparison(None, "count", f"got {len(actual)} outputs, expected {len(expected)}")
    limits = own or [{"rtol": rtol, "atol": atol, "scaled": scaled}] * len(expected)
    each = [
        compare_output(f"output {index}", np.asarray(got), np.asarray(wanted), **limits[index])
        for index, (got, wanted) in enumerate(zip(actual, expected))
    ]
    first = next((one for one in each if one.mismatch), each[0])
    errors = [one.largest_error for one in each if one.largest_error is not None]
    return first._replace(largest_error=max(errors) if len(errors) == len(each) else None)


def compare_output(
    name: str,
    actual: Array,
    expected: Array,
    rtol: float,
    atol: float | Array,
    scaled: bool,
    floor: float = 0,
) -> Comparison:
    if actual.shape != expected.shape:
        shapes = f"{[*actual.shape]}, expected {[*expected.shape]}"
        return Comparison(None, "shape", f"{name} has shape {shapes}")
    if actual.dtype != expected.dtype:
        dtypes = f"{_dtype_name(actual)}, expected {_dtype_name(expected)}"
        return Comparison(None, "dtype", f"{name} has dtype {dtypes}")
    is_exact = not rtol and np.ndim(atol) == 0 and not atol
    slack = np.broadcast_to(np.reshape(atol, -1), expected.size)
    if expected.dtype == np.uint16:
        got, wanted = _from_bfloat16(actual), _from_bfloat16(expected)
        # Real integers would mostly read as next to zero, and atol would make any two alike.
        may_be_integer = (np.abs(got) < _SMALL_INTEGERS) & (np.abs(wanted) < _SMALL_INTEGERS)
        if not may_be_integer.all():
            actual, expected, slack = got, wanted, np.where(may_be_integer.reshape(-1), 0, slack)
    shape, actual, expected = expected.shape, actual.reshape(-1), expected.reshape(-1)
    if any(np.isnan(expected[chunk]).any() for chunk in chunks(expected.size)):
        return Comparison(None, "nan", f"the expected value of {name} holds NaN")
    if any(np.isnan(actual[chunk]).any() for chunk in chunks(actual.size)):
        return Comparison(None, "nan", f"{name} holds NaN")

    is_inexact = np.issubdtype(expected.dtype, np.inexact)
    unit = largest_unmasked(expected) if scaled and is_inexact else 1.0
    largest, count, worst, worst_error = 0.0, 0, 0, -1.0
    for chunk in chunks(expected.size):
        got, wanted = actual[chunk], expected[chunk]
        if not is_exact and np.array_equal(got, wanted):
            continue
        error = _absolute_error(got, wanted)
        if not is_inexact:
            wrong = got != wanted
        elif is_exact:
            wrong = _bits_differ(got, wanted)
        else:
            sizes = finite_sizes(wanted).astype(np.float64)
            allowed = slack[chunk] * (np.maximum(unit, sizes) if scaled else 1) + rtol * sizes
            wrong = error > np.maximum(allowed, floor)
        largest, count = max(largest, float(error.max())), count + int(wrong.sum())
        if wrong.any() and error[at := int(np.where(wrong, error, -1).argmax())] > worst_error:
            worst, worst_error = chunk.start + at, float(error[at])
    if not count:
        return Comparison(largest)
    if not is_inexact or is_exact:
        limit = "must be bit-equal" if is_inexact else "must be equal"
    elif np.ndim(atol):
        limit = f"rounding allows {slack[worst]:.2g} for that one"
    elif scaled and not rtol:
        limit = f"at most {atol * unit:.2g} is allowed"
    else:
        limit = f"rtol {rtol:g}, atol {atol * unit:g}"
    place = f"at {[*map(int, np.unravel_index(worst, shape))]}: " if shape else ""
    message = (
        f"{name} is off by up to {worst_error:.3g} in {count} of {expected.size} values"
        f" ({limit})\n{place}got {actual[worst]}, expected {expected[worst]}"
    )
    return Comparison(largest, "values", message)


def chunks(size: int) -> Iterator[slice]:
    return (slice(start, start + _CHUNK) for start in range(0, size, _CHUNK))


def finite_sizes(values: Array) -> Array:
    """An infinite expected value must not make its allowance infinite."""
    sizes: Array = np.abs(values)
    return sizes if np.isfinite(sizes).all() else np.where(np.isfinite(values), sizes, 0)


def largest_unmasked(values: Array) -> float:
    """Logits that a mask has pushed far down say nothing of how exact the others have to be."""
    pieces = [values.reshape(-1)[chunk] for chunk in chunks(values.size)]
    largest = max((float(finite_sizes(each).max()) for each in pieces), default=0.0)
    if largest < -_MASKED:
        return largest
    others = max(float(finite_sizes(e[e.real >= _MASKED]).max(initial=0)) for e in pieces)
    return others if 0 < others < -_MASKED / 10 else largest


def _dtype_name(array: Array) -> str:
    return "bfloat16" if array.dtype == np.uint16 else str(array.dtype)


def _from_bfloat16(bits: Array) -> Array:
    """bfloat16 is the upper half of a float32."""
    return np.asarray(bits.astype(np.uint32) << np.uint32(16)).view(np.float32)


def _absolute_error(actual: Array, expected: Array) -> Array:
    wide = np.result_type(expected.dtype, np.float64)
    with np.errstate(invalid="ignore", over="ignore"):  # equal infinities have no difference
        difference: Array = np.abs(np.subtract(actual, expected, dtype=wide))
    return np.where(actual == expected, 0, difference) if np.isnan(difference).any() else difference


def _bits_differ(actual: Array, expected: Array) -> Array:
    """With NaN and dtypes settled, only the sign of a zero escapes `!=`."""
    differ: Array = actual != expected
    for part in (np.real, np.imag):
        differ = differ | (np.signbit(part(actual)) != np.signbit(part(expected)))
    return differ
