import contextlib

import numpy as np
import paddle
from paddle import nn


def build():
    net = nn.Sequential(nn.Linear(4, 6), nn.Linear(6, 2))
    return net, paddle.optimizer.Adam(0.05, parameters=net.parameters())


def step(net, optimizer):
    net(paddle.ones([3, 4])).mean().backward()
    optimizer.step()
    optimizer.clear_grad()
    return net[0].weight.numpy()


def reproduce(folder, workaround):
    # The optimizer names its state at its first step, so that has to be inside the guard too.
    fresh_names = paddle.utils.unique_name.guard if workaround else contextlib.nullcontext
    with fresh_names():
        net, optimizer = build()
        step(net, optimizer)
    paddle.save(net.state_dict(), str(folder / "net.pdparams"))
    paddle.save(optimizer.state_dict(), str(folder / "net.pdopt"))
    expected = step(net, optimizer)
    with fresh_names():
        net, optimizer = build()
        net.set_state_dict(paddle.load(str(folder / "net.pdparams")))
        optimizer.set_state_dict(paddle.load(str(folder / "net.pdopt")))
        resumed = step(net, optimizer)
    np.testing.assert_array_equal(resumed, expected)
