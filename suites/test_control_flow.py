"""Branches and loops that depend on a tensor, which an export has to keep as such."""

import numpy as np
import paddle
import pytest
from paddle import nn

from cellkit.exporting import export, spec
from cellkit.marks import each_loader
from cellkit.probe import Probe
from cellkit.shared_export import shared_export
from cellkit.tensors import normal

# Opposite signs take both arms of a branch; five rows reach a `break`, and one does not.
BATCHES = [[x * np.float32(sign)] for x in (normal(5, 4), normal(1, 4)) for sign in (2, -2)]


def if_else(y):
    if y.mean() > 0:  # noqa: SIM108 (the statement is what is being converted)
        y = y * 2
    else:
        y = y - 1
    return y


def early_return(y):
    if y.mean() > 0:
        return y * 2
    return y - 1


def while_loop(y):
    while (y * y).mean() < 100:
        y = y * 2
    return y


def for_rows(y):
    total = paddle.zeros([4])
    for row in range(paddle.shape(y)[0]):
        total = total + y[row]
    return total


def for_with_break(y):
    total = paddle.zeros([4])
    for row in range(paddle.shape(y)[0]):
        if row > 2:
            break
        total = total + y[row]
    return total


def append_and_stack(y):
    rows = []
    for row in range(paddle.shape(y)[0]):
        if y[row].mean() > 0:
            rows.append(y[row] * 2)
        else:
            rows.append(y[row] - 1)
    return paddle.stack(rows)


@shared_export
def check_flow(body, cell, prefix):
    return export(Probe(body), cell, prefix, [spec(None, 4)], BATCHES)


@each_loader()
@pytest.mark.parametrize(
    "body", [if_else, early_return, while_loop, for_rows, for_with_break, append_and_stack]
)
def test_control_flow(body, loader, check_flow):
    check_flow(body, loader)


@shared_export
def check_steps(step, cell, prefix):
    """`nn.RNN` is a Python loop over time, unlike `nn.LSTM`, which is one operator."""
    paddle.seed(0)
    sequences = [[normal(2, 3, 4)], [normal(1, 6, 4)]]
    return export(Probe(nn.RNN(step(4, 5))), cell, prefix, [spec(None, None, 4)], sequences)


@each_loader("jit", "executor")
@pytest.mark.parametrize("step", [nn.LSTMCell, nn.GRUCell, nn.SimpleRNNCell])
def test_loop_over_time(step, loader, check_steps):
    check_steps(step, loader)


def test_loop_over_time_in_the_predictor(check_steps):
    """One case only, as each that hangs costs a time-out."""
    check_steps(nn.LSTMCell, "predictor")
