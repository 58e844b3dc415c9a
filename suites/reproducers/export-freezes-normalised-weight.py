import numpy as np
import paddle
from paddle import nn


def trained_values(layer):
    return sum(each.numpy().size for each in layer.parameters())


def reproduce(folder, workaround):
    net = nn.utils.weight_norm(nn.Linear(4, 2))
    net(paddle.ones([1, 4]))
    if workaround:
        nn.utils.remove_weight_norm(net)
    expected = trained_values(net)
    paddle.jit.save(net, str(folder / "net"), [paddle.static.InputSpec([None, 4])])
    loaded = paddle.jit.load(str(folder / "net"))
    np.testing.assert_allclose(
        trained_values(loaded), expected, err_msg="values that training moves"
    )
