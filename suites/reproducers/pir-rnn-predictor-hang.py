import numpy as np
import paddle
import paddle.inference
from paddle import nn


class Net(nn.Layer):
    def __init__(self, rnn):
        super().__init__()
        self.fc, self.rnn = nn.Linear(4, 4), rnn

    def forward(self, x):
        return self.rnn(self.fc(x))[0]


def reproduce(folder, workaround):
    net = Net(nn.LSTM(4, 5) if workaround else nn.RNN(nn.LSTMCell(4, 5)))
    net.eval()
    batches = [paddle.randn([2, 3, 4]), paddle.randn([1, 6, 4])]
    expected = [net(x).numpy() for x in batches]
    paddle.jit.save(net, str(folder / "net"), [paddle.static.InputSpec([None, None, 4])])
    config = paddle.inference.Config(str(folder / "net.json"), str(folder / "net.pdiparams"))
    predictor = paddle.inference.create_predictor(config)
    for x, wanted in zip(batches, expected):
        np.testing.assert_allclose(predictor.run([x])[0].numpy(), wanted, rtol=1e-4, atol=1e-5)
