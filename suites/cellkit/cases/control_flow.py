"""Branches and loops that depend on a tensor."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import paddle
from paddle import nn

from cellkit.cases.case import Case
from cellkit.probe import Probe
from cellkit.tensors import normal

# Opposite signs take both arms of a branch; five rows reach a `break`, and one does not.
_BATCHES = [[x * np.float32(sign)] for x in (normal(5, 4), normal(1, 4)) for sign in (2, -2)]


def if_else(y: Any) -> Any:
    if y.mean() > 0:  # noqa: SIM108 (the statement is what is being converted)
        y = y * 2
    else:
        y = y - 1
    return y


def early_return(y: Any) -> Any:
    if y.mean() > 0:
        return y * 2
    return y - 1


def while_loop(y: Any) -> Any:
    while (y * y).mean() < 100:
        y = y * 2
    return y


def for_rows(y: Any) -> Any:
    total = paddle.zeros([4])
    for row in range(paddle.shape(y)[0]):
        total = total + y[row]
    return total


def for_with_break(y: Any) -> Any:
    total = paddle.zeros([4])
    for row in range(paddle.shape(y)[0]):
        if row > 2:
            break
        total = total + y[row]
    return total


def append_and_stack(y: Any) -> Any:
    rows = []
    for row in range(paddle.shape(y)[0]):
        if y[row].mean() > 0:
            rows.append(y[row] * 2)
        else:
            rows.append(y[row] - 1)
    return paddle.stack(rows)


CONTROL_FLOW = {
    body.__name__: Case(partial(Probe, body), given=_BATCHES)
    for body in (if_else, early_return, while_loop, for_rows, for_with_break, append_and_stack)
}


def _loop_over_time(step: Any) -> Probe:
    """`nn.RNN` is a Python loop over time, unlike `nn.LSTM`, which is one operator."""
    paddle.seed(0)
    return Probe(nn.RNN(step(4, 5)))


_SEQUENCES = [[normal(2, 3, 4)], [normal(1, 6, 4)]]

STEPS = {
    step.__name__: Case(partial(_loop_over_time, step), (None, 4), given=_SEQUENCES)
    for step in (nn.LSTMCell, nn.GRUCell, nn.SimpleRNNCell)
}
