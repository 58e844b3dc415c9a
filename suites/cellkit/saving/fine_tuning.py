"""Many steps of training through one layer from `jit.load`."""

from __future__ import annotations

import gc
from pathlib import Path

import paddle

from cellkit.compare import assert_outputs_match
from cellkit.exporting import spec
from cellkit.saving.nets import linear
from cellkit.tensors import normal, to_arrays

STEPS = 100


def assert_gradients_stay_right(prefix: Path, *, rtol: float, atol: float) -> None:
    """It switches garbage collection off, so give it a process of its own."""
    net = paddle.nn.Sequential(*(linear(4, 4, seed) for seed in range(8)))
    paddle.jit.save(net, str(prefix), [spec(None, 4)])
    loaded = paddle.jit.load(str(prefix))
    loaded.train()
    gc.disable()  # or whether an earlier step's leftovers do harm depends on when it runs
    for step in range(STEPS):
        gradients = []
        for layer in (loaded, net):
            x = paddle.to_tensor(normal(2, 4, seed=step), stop_gradient=False)
            layer(x).sum().backward()
            gradients.append(to_arrays(x.grad))
        assert_outputs_match(*gradients, rtol=rtol, atol=atol, scaled=True)
