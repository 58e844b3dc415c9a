import paddle
from paddle import nn


def reproduce(folder, workaround):
    spec = [paddle.static.InputSpec([None, 4], name="x")]
    net = nn.Sequential(nn.Linear(4, 4), nn.ReLU())
    paddle.jit.to_static(net, input_spec=spec if workaround else None, full_graph=False)
    net(paddle.ones([3, 4]))
    paddle.jit.save(net, str(folder / "net"), input_spec=spec)
    (found,) = paddle.jit.load(str(folder / "net"))._input_spec()
    assert list(found.shape) == [-1, 4], f"the input has shape {list(found.shape)}"
    assert found.name == "x", f"the input is named {found.name}"
