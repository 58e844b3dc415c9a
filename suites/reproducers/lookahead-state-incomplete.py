import numpy as np
import paddle
from paddle import nn

STEPS = 5


def build():
    net = nn.Linear(4, 2)
    inner = paddle.optimizer.Momentum(0.05, parameters=net.parameters())
    return net, paddle.incubate.LookAhead(inner, k=3)


def train(net, optimizer, x):
    for _ in range(STEPS):
        (net(x) ** 2).mean().backward()
        optimizer.step()
        net.clear_gradients()
    return net.weight.numpy()


def reproduce(folder, workaround):
    paddle.seed(0)
    x = paddle.randn([5, 4])
    with paddle.utils.unique_name.guard():  # as in a process of its own
        net, optimizer = build()
        train(net, optimizer, x)
        parts = (net, optimizer, optimizer.inner_optimizer)
        for number, part in enumerate(parts):
            paddle.save(part.state_dict(), str(folder / str(number)))
        expected = train(net, optimizer, x)
    with paddle.utils.unique_name.guard():
        net, optimizer = build()
        net.set_state_dict(paddle.load(str(folder / "0")))
        optimizer.set_state_dict(paddle.load(str(folder / "1")))
        if workaround:
            optimizer.inner_optimizer.set_state_dict(paddle.load(str(folder / "2")))
            optimizer._global_step_var = paddle.to_tensor([STEPS], "int32")
        np.testing.assert_allclose(train(net, optimizer, x), expected, rtol=1e-6)
