import numpy as np
import paddle
import paddle.inference
from paddle import nn


def reproduce(folder, workaround):
    net, x = nn.Sequential(nn.Linear(4, 3), nn.ReLU()), paddle.ones([2, 4])
    expected = net(x).numpy()
    paddle.jit.save(net, str(folder / "net"), [paddle.static.InputSpec([None, 4])])
    config = paddle.inference.Config(str(folder / "net.json"), str(folder / "net.pdiparams"))
    if not workaround:
        config.enable_memory_optim()
    (output,) = paddle.inference.create_predictor(config).run([x])
    np.testing.assert_allclose(output.numpy(), expected, rtol=1e-5, atol=1e-6)
