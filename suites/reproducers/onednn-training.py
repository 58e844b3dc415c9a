import os
import sys

import numpy as np
import paddle
from paddle import nn

# How it fails depends on the instruction set, and on what freed memory still holds.
ONE_WAY_OF_FAILING = {
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0:glibc.malloc.perturb=165",  # overwrite on free
}
if sys.platform == "linux" and "GLIBC_TUNABLES" not in os.environ:
    os.execve(sys.executable, [sys.executable, *sys.argv], os.environ | ONE_WAY_OF_FAILING)


class Block(nn.Layer):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2D(3, 8, 3, padding=1), nn.BatchNorm2D(8), nn.ReLU())
        self.inner = nn.Sequential(nn.Conv2D(8, 8, 3, padding=1), nn.BatchNorm2D(8))
        self.pool, self.head = nn.AdaptiveAvgPool2D(1), nn.Linear(8, 2)

    def forward(self, x):
        y = nn.functional.max_pool2d(self.stem(x), 3, 2, 1)
        y = nn.functional.relu(y + self.inner(y))
        return paddle.assign(nn.functional.softmax(self.head(self.pool(y).flatten(1))))


def use_onednn(is_on):
    flags = ("FLAGS_use_mkldnn", "FLAGS_use_onednn")
    paddle.set_flags({flag: is_on for flag in flags if flag in paddle.base.core.globals()})


def losses(*, converted):
    paddle.seed(0)
    net, x = Block(), paddle.randn([4, 3, 16, 16])
    optimizer = paddle.optimizer.SGD(0.01, parameters=net.parameters())
    if converted:
        paddle.jit.to_static(net, full_graph=True)
    for _ in range(3):
        loss = -net(x)[:, 0].log().mean()
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        yield loss.item()


def reproduce(folder, workaround):
    expected = list(losses(converted=False))
    use_onednn(not workaround)
    np.testing.assert_allclose(list(losses(converted=True)), expected, rtol=1e-3)
