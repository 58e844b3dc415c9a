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
    net = quantised()
    paddle.jit.save(net, str(folder / "net"), [paddle.static.InputSpec([None, 4])])
