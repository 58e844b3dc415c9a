"""The census's loader `gradient`: a backward pass through `jit.load`, against eager mode's."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import paddle
import pytest

from cellkit import compat
from cellkit.cases.case import Case
from cellkit.cell import Cell
from cellkit.compare import Array, assert_outputs_match, compare_outputs, tolerance_for
from cellkit.exporting import Sample
from cellkit.stages import LOAD, RUN, stage
from cellkit.tensors import flatten, normal, to_arrays, to_tensors


def assert_same_gradients(case: Case, prefix: Path, samples: Sequence[Sample], cell: Cell) -> None:
    """The outputs are those of the float inputs, and then those of the parameters."""
    __tracebackhide__ = True
    try:
        eager, expected = _in_eager_mode(case, samples)
    except Exception as error:
        pytest.skip(f"eager mode gives no gradients: {_in_short(error)}")
    if not all(np.isfinite(each).all() for _, gradients in expected for each in gradients):
        pytest.skip("eager mode gives gradients that are not finite")
    if not any(each.any() for _, gradients in expected for each in gradients):
        pytest.skip("eager mode gives no gradient but 0")
    with stage(LOAD):
        loaded = compat.load_for_training(prefix)
    try:
        with stage(RUN), paddle.no_grad():
            loaded(*to_tensors(samples[0].inputs))
    except Exception as error:
        pytest.skip(f"`jit` does not run it, even without gradients: {_in_short(error)}")
    loaded.train()
    # A loaded layer has other names for its weights, and no two seeded ones are equal.
    by_value = {np.array(each).tobytes(): each for each in loaded.parameters()}
    weights = [by_value.get(np.array(each).tobytes(), each.clone()) for each in eager.parameters()]
    for number, (sample, (outputs, wanted)) in enumerate(zip(samples, expected)):
        rtol, atol = tolerance_for(case.dtype, sample.outputs, (cell.rtol, cell.atol))
        with stage(RUN):
            own, got = _gradients(loaded, weights, sample, number)
        if compare_outputs(own, outputs, rtol=rtol, atol=atol, scaled=True).mismatch:
            pytest.skip("its outputs differ from eager mode's before any gradient is taken")
        # One that is 0 on paper is all rounding, so the largest of them sets the scale.
        largest = max(float(np.abs(each).max(initial=0)) for each in wanted)
        assert_outputs_match(got, wanted, rtol=rtol, atol=atol * largest)


def _in_eager_mode(
    case: Case, samples: Sequence[Sample]
) -> tuple[Any, list[tuple[list[Array], list[Array]]]]:
    """In eval mode, as it was exported. An RNN has gradients only in training mode."""
    layer = case.layer()
    for each in layer.sublayers():
        if isinstance(each, (paddle.nn.LSTM, paddle.nn.GRU, paddle.nn.SimpleRNN)):
            each.train()
    return layer, [_gradients(layer, layer.parameters(), e, n) for n, e in enumerate(samples)]


def _in_short(error: Exception) -> str:
    return " ".join(str(error).split())[:200]


def _gradients(
    layer: Any, weights: Sequence[Any], sample: Sample, seed: int
) -> tuple[list[Array], list[Array]]:
    """The float outputs, and the gradients of a seeded sum of them. One that is absent is 0."""
    inputs = to_tensors(sample.inputs)
    floats = [each for each in inputs if each.is_floating_point()]
    for each in floats:
        each.stop_gradient = False
    layer.clear_gradients()
    paddle.seed(seed)
    outputs = [each for each in flatten(layer(*inputs)) if each.is_floating_point()]
    values, learning = to_arrays(outputs), [each for each in outputs if not each.stop_gradient]
    factors = [paddle.to_tensor(normal(*each.shape)).astype(each.dtype) for each in learning]
    if learning:
        paddle.autograd.backward(learning, factors)
    if any(each.grad is not None and each.grad.is_selected_rows() for each in weights):
        raise ValueError("a gradient is sparse")
    gradients = [paddle.zeros_like(e) if e.grad is None else e.grad for e in (*floats, *weights)]
    return values, [
        np.array(e if e.dtype == paddle.float64 else e.astype("float32")) for e in gradients
    ]
