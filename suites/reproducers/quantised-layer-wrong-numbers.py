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
    net, x = quantised(), paddle.randn([3, 4]).numpy()
    expected = net(paddle.to_tensor(x)).numpy()
    paddle.jit.save(net, str(folder / "net"), [paddle.static.InputSpec([3, 4])])
    paddle.enable_static()
    executor = paddle.static.Executor("cpu")
    program, feeds, fetches = paddle.static.load_inference_model(str(folder / "net"), executor)
    (output,) = executor.run(program, feed={feeds[0]: x}, fetch_list=fetches)
    np.testing.assert_allclose(output, expected, rtol=1e-5, atol=1e-6)
