"""The tensors that go into a file: of each dtype, and of each layout in memory."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import paddle

from cellkit.saving import compat
from cellkit.tensors import normal

USUAL_DTYPES = [
    *("bool", "int8", "int16", "int32", "int64", "uint8"),
    *("float16", "bfloat16", "float32", "float64", "complex64", "complex128"),
]
FLOAT8 = ["float8_e4m3fn", "float8_e5m2"]
# Paddle names uint32 and uint64 too, but can neither fill such a tensor nor read it.
DTYPES = [*USUAL_DTYPES, *FLOAT8, "uint16"]


def of_dtype(name: str) -> Any:
    """Its values use the whole width of the type, so that none narrower could hold them."""
    dtype = compat.dtype(name)
    random = np.random.default_rng(0)
    real, imaginary = random.standard_normal((2, 3, 4))
    if "int" in name:
        values = random.integers(np.iinfo(name).min, np.iinfo(name).max, (3, 4))
    elif name == "bool":
        values = real > 0
    elif name.startswith("complex"):
        values = (real + 1j * imaginary).astype(name)
    else:
        values = real if name == "float64" else real.astype("float32")
    return paddle.to_tensor(values).astype(dtype)


def _matrix() -> Any:
    return paddle.to_tensor(normal(3, 4))


def _mostly_zero() -> Any:
    return paddle.to_tensor(np.maximum(normal(3, 4), 0))


LAYOUTS: dict[str, Callable[[], Any]] = {
    "scalar": lambda: paddle.to_tensor(np.array(2.5, "float32")),
    "empty": lambda: paddle.to_tensor(normal(0, 3)),
    "transposed": lambda: _matrix().transpose([1, 0]),
    "last_rows": lambda: _matrix()[1:],
    "every_other_column": lambda: _matrix()[:, ::2],
    "reshaped": lambda: _matrix().reshape([2, 6]),
}

SPARSE: dict[str, Callable[[], Any]] = {
    "coo": lambda: _mostly_zero().to_sparse_coo(2),
    "csr": lambda: _mostly_zero().to_sparse_csr(),
}
