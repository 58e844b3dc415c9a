import numpy as np
import paddle


def reproduce(folder, workaround):
    view = paddle.arange(12, dtype="float32").reshape([3, 4]).transpose([1, 0])
    expected, path = view.numpy(), str(folder / "t")
    paddle.save(
        paddle.to_tensor(view.numpy()) if workaround else view, path, use_binary_format=True
    )
    np.testing.assert_array_equal(paddle.load(path).numpy(), expected)
