import numpy as np
import paddle
from paddle import nn


def reproduce(folder, workaround):
    net, x = nn.Linear(4, 3), paddle.ones([2, 4])
    expected = net(x).numpy()
    paddle.jit.to_static(net, input_spec=[paddle.static.InputSpec([None, 4])], full_graph=True)
    paddle.jit.save(net, str(folder / "net"), **({} if workaround else {"output_spec": [0]}))
    np.testing.assert_allclose(paddle.jit.load(str(folder / "net"))(x).numpy(), expected, 1e-5)
