import numpy as np
import paddle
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
    paddle.jit.to_static(net, full_graph=workaround)
    np.testing.assert_allclose(net(x).numpy(), expected, rtol=1e-5, atol=1e-6)
