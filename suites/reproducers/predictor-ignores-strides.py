import numpy as np
import paddle
import paddle.inference
from paddle import nn


def reproduce(folder, workaround):
    net, view = nn.Linear(4, 2), paddle.rand([4, 3]).transpose([1, 0])
    expected = net(view).numpy()
    paddle.jit.save(net, str(folder / "net"), [paddle.static.InputSpec([None, 4])])
    graph = next(file for file in folder.iterdir() if file.suffix in (".json", ".pdmodel"))
    config = paddle.inference.Config(str(graph), str(folder / "net.pdiparams"))
    predictor = paddle.inference.create_predictor(config)
    given = view.contiguous() if workaround else view
    predictor.get_input_handle(predictor.get_input_names()[0]).share_external_data(given)
    predictor.run()
    output = predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()
    np.testing.assert_allclose(output, expected, rtol=1e-4, atol=1e-5)
