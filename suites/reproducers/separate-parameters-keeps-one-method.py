import numpy as np
import paddle
import paddle.inference
from paddle import nn


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.head, self.extra = nn.Linear(4, 4), nn.Linear(4, 4)

    def forward(self, x):
        return self.head(x)

    def predict(self, x):
        return self.extra(x)


def convert(net, *methods):
    for name in methods:
        spec = [paddle.static.InputSpec([None, 4], name="x")]
        setattr(net, name, paddle.jit.to_static(getattr(net, name), spec, full_graph=True))


def reproduce(folder, workaround):
    net, x = Net(), np.ones([3, 4], "float32")
    expected = net(paddle.to_tensor(x)).numpy()
    convert(net, *(["forward"] if workaround else ["forward", "predict"]))
    paddle.jit.save(net, str(folder / "net"), separate_parameters=True)
    predictor = paddle.inference.create_predictor(paddle.inference.Config(str(folder)))
    predictor.get_input_handle("x").copy_from_cpu(x)
    predictor.run()
    output = predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()
    np.testing.assert_allclose(output, expected, rtol=1e-5, atol=1e-6)
