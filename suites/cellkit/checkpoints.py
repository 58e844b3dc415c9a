"""What a checkpoint holds, in a form that two readers can compare.

The tool reads this file too, so at its top it imports only numpy.
"""

from __future__ import annotations

import hashlib
import itertools
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

MAX_VALUES = 200_000

_NAMES, _SLICES = "StructuredToParameterName@@", "UnpackBigParamInfor@@"  # Paddle's own notes


def read_by_paddle(file: str) -> dict[str, list[Any]]:
    import paddle

    from cellkit.stages import LOAD, stage

    with stage(LOAD):
        return contents(paddle.load(file))


def contents(loaded: object) -> dict[str, list[Any]]:
    """The dtype, shape and hash of each value, by the path of its keys. Raises OverflowError."""
    entries = list(itertools.islice(_entries(loaded, ""), MAX_VALUES + 1))
    if len(entries) > MAX_VALUES:
        raise OverflowError
    return dict(entries)


def _entries(value: Any, path: str) -> Iterator[tuple[str, list[Any]]]:
    if isinstance(value, tuple) and [*map(type, value)] == [str, np.ndarray]:
        value = value[1]  # inside a container, a tensor is stored with its name
    if isinstance(value, Mapping) and value:
        for key, each in _joined(value).items():
            yield from _entries(each, f"{path}/{key}" if path else str(key))
    elif isinstance(value, (list, tuple)) and value:
        for place, each in enumerate(value):
            yield from _entries(each, f"{path}[{place}]")
    elif hasattr(value, "dtype"):
        array = np.asarray(value, order="C")
        yield path, [array.dtype.name, list(array.shape), hashlib.sha256(array.data).hexdigest()]
    else:
        text = repr(dict(value) if isinstance(value, Mapping) else value)
        yield path, ["no tensor", [], hashlib.sha256(text.encode()).hexdigest()]


def _joined(state: Mapping[Any, Any]) -> dict[Any, Any]:
    """Under an old protocol, a very large tensor is stored in slices."""
    whole = {key: each for key, each in state.items() if key not in (_NAMES, _SLICES)}
    for key, about in state.get(_SLICES, {}).items():
        slices = [whole.pop(name) for name in about["slices"]]
        whole[key] = np.concatenate(slices).reshape(about["OriginShape"])
    return whole
