"""Weights for a model that was given none: its initial ones, changed so that a fault shows."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import paddle

from cellkit.compare import Array
from cellkit.source.building import Built
from cellkit.tensors import normal

_SPREAD = 0.1
_FEWEST_VALUES = 16  # of a channel, for its own mean and variance


def save_seeded(model: Built, inputs: Sequence[Array], file: Path) -> None:
    """One cell does this, and the others read its file."""
    for seed, weight in enumerate(model.layer.parameters()):
        values = np.array(weight)
        # A bias of 0 or a factor of 1 could be dropped without a trace.
        if not weight.stop_gradient and values.dtype.kind == "f" and _is_level(values):
            moved = values + _SPREAD * normal(*values.shape, seed=seed)
            weight.set_value(np.asarray(moved, values.dtype))
    with _taking_statistics(model.layer):
        model.call(inputs)
    state: dict[str, Any] = {key: np.array(e) for key, e in model.layer.state_dict().items()}
    np.savez(file, **state)


def _is_level(values: Array) -> bool:
    return bool((values == values.flat[:1]).all()) if values.size else False


@contextlib.contextmanager
def _taking_statistics(model: Any) -> Iterator[None]:
    """With a mean of 0 and a variance of 1, the signal dies out in a deep network."""
    norms = [each for each in model.sublayers(include_self=True) if hasattr(each, "_variance")]
    hooks = [each.register_forward_pre_hook(_take_statistics) for each in norms]
    yield
    for hook in hooks:
        hook.remove()


def _take_statistics(norm: Any, inputs: Sequence[Any]) -> None:
    if not (isinstance(norm._variance, paddle.Tensor) and _is_level(np.array(norm._variance))):
        return  # trained, or taken in an earlier call
    layout = getattr(norm, "_data_format", None) or getattr(norm, "_data_layout", "NC")
    values = np.array(inputs[0].astype("float32"))
    values = np.moveaxis(values, 1 if layout.startswith("NC") else -1, 0)
    values = values.reshape(len(values), -1)
    mean = values.mean(axis=1) if values.shape[1] >= _FEWEST_VALUES else np.zeros(len(values))
    variance = np.square(values - mean[:, None]).mean(axis=1)
    # A channel that hardly varies would turn rounding into signal.
    variance = (variance + variance.mean()) / 2 + 1e-12
    for statistic, taken in ((norm._mean, mean), (norm._variance, variance)):
        statistic.set_value(taken.astype(np.array(statistic).dtype))
