import numpy as np
import paddle
import paddle.inference
from paddle import nn


def reproduce(folder, workaround):
    x = paddle.ones([2, 4])
    paddle.jit.save(nn.Tanh(), str(folder / "net"), [paddle.static.InputSpec([None, 4])])
    if workaround:
        output = paddle.jit.load(str(folder / "net"))(x)
    else:
        config = paddle.inference.Config(str(folder / "net.json"), "")
        (output,) = paddle.inference.create_predictor(config).run([x])
    np.testing.assert_allclose(output.numpy(), np.tanh(x.numpy()), rtol=1e-5)
