import numpy as np
import paddle
from paddle import nn


def reproduce(folder, workaround):
    net, prefix = nn.Linear(4, 3), str(folder / "net")
    paddle.jit.save(net, prefix, [paddle.static.InputSpec([None, 4])])
    state = paddle.jit.load(prefix).state_dict() if workaround else paddle.load(prefix)
    (weight,) = (each for each in state.values() if each.ndim == 2)
    np.testing.assert_array_equal(weight.numpy(), net.weight.numpy())
