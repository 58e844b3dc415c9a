import numpy as np
import paddle


class Net(paddle.nn.Layer):
    def forward(self, x, indices):
        return paddle.take_along_axis(x, indices, -1, broadcast=False)


def reproduce(folder, workaround):
    # In a later row, a negative index lands in the row before, so the wrong value is no chance.
    x, indices = np.arange(12, dtype="float32").reshape(2, 6), np.int64([[0], [-1]])
    specs = [paddle.static.InputSpec([2, 6]), paddle.static.InputSpec([2, 1], "int64")]
    paddle.jit.save(Net(), str(folder / "net"), specs)
    given = indices % 6 if workaround else indices
    output = paddle.jit.load(str(folder / "net"))(*map(paddle.to_tensor, (x, given)))
    np.testing.assert_array_equal(output.numpy(), np.take_along_axis(x, indices, -1))
