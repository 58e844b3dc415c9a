import numpy as np
import paddle
import paddle.inference
from paddle import nn


def reproduce(folder, workaround):
    net, x = nn.Linear(4, 3), paddle.ones([3, 4])
    expected = net(x).numpy()
    spec = [paddle.static.InputSpec([None, 4])]
    paddle.jit.save(net, str(folder / "net"), spec, separate_parameters=True)
    if workaround:
        (output,) = paddle.inference.create_predictor(paddle.inference.Config(str(folder))).run([x])
    else:
        output = paddle.jit.load(str(folder))(x)
    np.testing.assert_allclose(output.numpy(), expected, rtol=1e-5, atol=1e-6)
