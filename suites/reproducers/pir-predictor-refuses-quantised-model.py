import numpy as np
import paddle
import paddle.inference
from paddle import nn, quantization
from paddle.quantization import observers


def quantised():
    net = nn.Sequential(nn.Linear(4, 6), nn.ReLU(), nn.Linear(6, 2))
    net.eval()
    watcher = observers.AbsmaxObserver
    quantiser = quantization.PTQ(quantization.QuantConfig(watcher(), watcher()))
    net = quantiser.quantize(net, inplace=True)
    net(paddle.randn([8, 4]))  # this sets the scales
    return quantiser.convert(net, inplace=True)


def reproduce(folder, workaround):
    paddle.seed(0)
    net, x = quantised(), paddle.randn([3, 4])
    expected = net(x).numpy()
    paddle.jit.save(net, str(folder / "net"), [paddle.static.InputSpec([3, 4])])
    graph = folder / ("net.pdmodel" if workaround else "net.json")
    config = paddle.inference.Config(str(graph), str(folder / "net.pdiparams"))
    (output,) = paddle.inference.create_predictor(config).run([x])
    np.testing.assert_allclose(output.numpy(), expected, rtol=1e-5, atol=1e-6)
