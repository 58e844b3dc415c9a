import numpy as np
import paddle
from paddle import nn, quantization
from paddle.quantization import quanters


def quantised():
    watcher = quanters.FakeQuanterWithAbsMaxObserver
    quantiser = quantization.QAT(quantization.QuantConfig(watcher(), watcher()))
    net = quantiser.quantize(nn.Sequential(nn.Linear(4, 6), nn.ReLU(), nn.Linear(6, 2)), True)
    net(paddle.randn([8, 4]))  # this sets the scales
    net.eval()
    return quantiser, net


def reproduce(folder, workaround):
    (quantiser, net), x = quantised(), paddle.randn([3, 4])
    if not workaround:
        net = quantiser.convert(net, inplace=True)
    expected = net(x).numpy()
    paddle.jit.save(net, str(folder / "net"), [paddle.static.InputSpec([None, 4])])
    np.testing.assert_allclose(
        paddle.jit.load(str(folder / "net"))(x).numpy(), expected, 1e-5, 1e-6
    )
