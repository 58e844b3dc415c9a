import numpy as np
import paddle
import paddle.inference
from paddle import nn


def reproduce(folder, workaround):
    net, x = nn.Linear(4, 3), paddle.ones([2, 4])
    expected = net(x).numpy()
    paddle.jit.save(net, str(folder / "net"), [paddle.static.InputSpec([None, 4])])
    graph, params = folder / "net.json", folder / "net.pdiparams"
    if workaround:
        config = paddle.inference.Config(str(graph), str(params))
    else:
        config = paddle.inference.Config()
        graph, params = graph.read_bytes(), params.read_bytes()
        config.set_model_buffer(graph, len(graph), params, len(params))
    (output,) = paddle.inference.create_predictor(config).run([x])
    np.testing.assert_allclose(output.numpy(), expected, rtol=1e-5, atol=1e-6)
