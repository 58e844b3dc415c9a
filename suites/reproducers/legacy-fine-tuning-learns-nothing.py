import paddle
from paddle import nn


def build():
    return nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 2))


def reproduce(folder, workaround):
    net = build()
    if workaround:
        paddle.save(net.state_dict(), str(folder / "net.pdparams"))
        loaded = build()
        loaded.set_state_dict(paddle.load(str(folder / "net.pdparams")))
    else:
        paddle.jit.save(net, str(folder / "net"), [paddle.static.InputSpec([None, 4])])
        loaded = paddle.jit.load(str(folder / "net"))
    loaded.train()
    loaded(paddle.ones([3, 4])).mean().backward()
    reached = [each.grad is not None for each in loaded.parameters()]
    assert all(reached), f"a gradient reached {sum(reached)} of {len(reached)} parameters"
