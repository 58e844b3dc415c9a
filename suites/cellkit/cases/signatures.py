"""Inputs and outputs: their number, order and types, and dimensions that are left open."""

from __future__ import annotations

from functools import partial
from typing import Any

import paddle
from paddle import nn

from cellkit.cases.case import Case
from cellkit.probe import Probe
from cellkit.tensors import normal


def twelve_outputs(y: Any) -> Any:
    return [y + offset for offset in range(12)]


def mixed_types(y: Any) -> Any:
    return y.astype("float64"), (y * 10).astype("int32"), (y * 10).astype("int64"), y.mean()


def boolean_first(y: Any) -> Any:
    return y > 0, y + 1


def same_twice(y: Any) -> Any:
    return y, y


class TwelveInputs(Probe):
    def forward(self, a, b, c, d, e, f, g, h, i, j, k, m):  # type: ignore[no-untyped-def,override]
        return self.body([self.fc(m), k, j, i, h, g, f, e, d, c, b, a])


class NoParameters(nn.Layer):
    def forward(self, x: Any) -> Any:
        return x * 2 + 1


# Sorted as text or as numbers, these names are in another order than the arguments.
_NAMES = [f"x{5 * index % 12}" for index in range(12)]

SIGNATURES = {
    "twelve_inputs": Case(partial(TwelveInputs, paddle.concat), names=_NAMES),
    **{
        body.__name__: Case(partial(Probe, body), names=_NAMES[:1])
        for body in (twelve_outputs, mixed_types, boolean_first, same_twice)
    },
    "no_parameters": Case(NoParameters, names=_NAMES[:1]),
}


def merged(y: Any) -> Any:
    return y.reshape([y.shape[0] * y.shape[1], 4])


def reduced(y: Any) -> Any:
    return y.mean(axis=1), y[:, -1]


_SEQUENCES = [[normal(*shape)] for shape in [(2, 3, 4), (1, 6, 4), (5, 1, 4)]]

OPEN_DIMENSIONS = {
    body.__name__: Case(partial(Probe, body), (None, 4), given=_SEQUENCES)
    for body in (merged, reduced)
}
