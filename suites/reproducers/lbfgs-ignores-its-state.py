import numpy as np
import paddle
from paddle import nn


def build():
    net = nn.Linear(4, 2)
    return net, paddle.optimizer.LBFGS(0.05, max_iter=2, parameters=net.parameters())


def train(net, optimizer, x):
    def loss_with_gradients():
        net.clear_gradients()
        loss = (net(x) ** 2).mean()
        loss.backward()
        return loss

    for _ in range(3):
        optimizer.step(loss_with_gradients)
    return net.weight.numpy()


def reproduce(folder, workaround):
    paddle.seed(0)
    x, (net, optimizer) = paddle.randn([5, 4]), build()
    train(net, optimizer, x)
    paddle.save(net.state_dict(), str(folder / "net.pdparams"))
    paddle.save(optimizer.state_dict(), str(folder / "net.pdopt"))
    expected = train(net, optimizer, x)

    net, optimizer = build()
    net.set_state_dict(paddle.load(str(folder / "net.pdparams")))
    saved = paddle.load(str(folder / "net.pdopt"))
    optimizer.set_state_dict(saved)
    if workaround:
        optimizer.state.update(saved["state"])
    np.testing.assert_allclose(train(net, optimizer, x), expected, rtol=1e-6)
