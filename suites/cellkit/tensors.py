"""Between numpy's arrays and Paddle's tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import paddle

from cellkit.compare import Array


def normal(*shape: int, seed: int = 0) -> Array:
    """Seeded float32 values, the same in every release and on every device."""
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(np.float32)


def to_tensors(arrays: Sequence[Array]) -> list[Any]:
    return [paddle.to_tensor(array) for array in arrays]


def flatten(outputs: Any) -> list[Any]:
    """The tensors in what a layer returned: one of them, or nested lists, tuples and dicts."""
    if isinstance(outputs, dict):
        outputs = list(outputs.values())
    if isinstance(outputs, (list, tuple)):
        return [tensor for output in outputs for tensor in flatten(output)]
    return [outputs]


def to_arrays(outputs: Any) -> list[Array]:
    # Not `.numpy()`, which on 2.6.2 can turn a scalar into shape [1].
    return [np.array(tensor) for tensor in flatten(outputs)]


def call(layer: Any, inputs: Sequence[Array]) -> list[Array]:
    return to_arrays(layer(*to_tensors(inputs)))
