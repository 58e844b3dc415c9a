"""How far a loaded model may be from eager mode, for each dtype."""

from __future__ import annotations

from collections.abc import Sequence

import paddle

from cellkit.compare import Array, assert_outputs_match
from cellkit.exporting import Sample
from cellkit.loading import Run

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


def tolerance_for(
    dtype: str, outputs: Sequence[Array], of_float32: tuple[float, float]
) -> tuple[float, float]:
    """That of the coarsest among the dtype that a case computes in, and its outputs'."""
    table = {**_OF_DTYPE, "float32": of_float32}
    names = (_REAL.get(name, name) for name in (dtype, *(each.dtype.name for each in outputs)))
    return max((table[name] for name in names if name in table), default=of_float32)


def assert_runs_alike(
    run: Run, samples: Sequence[Sample], dtype: str, of_float32: tuple[float, float]
) -> None:
    """Run one loaded model on each sample in turn, with the seed that eager mode had for it."""
    __tracebackhide__ = True
    assert len(samples) > 1, "a model that runs once cannot show a fault of its second run"
    for number, sample in enumerate(samples):
        rtol, atol = tolerance_for(dtype, sample.outputs, of_float32)
        paddle.seed(number)
        outputs = run(sample.inputs)
        try:
            assert_outputs_match(outputs, sample.outputs, rtol=rtol, atol=atol, scaled=True)
        except AssertionError as error:
            error.args = (f"on run {number + 1}, {error}",)
            raise
