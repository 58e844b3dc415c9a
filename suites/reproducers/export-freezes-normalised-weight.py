import paddle
from paddle import nn


def reproduce(folder, workaround):
    net = nn.utils.weight_norm(nn.Linear(4, 2))
    net(paddle.ones([1, 4]))
    if workaround:
        nn.utils.remove_weight_norm(net)
    expected = sorted(each.shape for each in net.parameters())
    paddle.jit.save(net, str(folder / "net"), [paddle.static.InputSpec([None, 4])])
    loaded = sorted(each.shape for each in paddle.jit.load(str(folder / "net")).parameters())
    assert loaded == expected, f"the export has parameters of {loaded}, and the layer of {expected}"
