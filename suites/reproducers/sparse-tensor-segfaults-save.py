import numpy as np
import paddle


def reproduce(folder, workaround):
    tensor, path = paddle.eye(3).to_sparse_coo(2), str(folder / "t")
    if workaround:
        paddle.save([tensor.indices(), tensor.values(), list(tensor.shape)], path)
        loaded = paddle.sparse.sparse_coo_tensor(*paddle.load(path))
    else:
        paddle.save([{"t": tensor}], path)
        loaded = paddle.load(path)[0]["t"]
    np.testing.assert_array_equal(loaded.to_dense().numpy(), np.eye(3))
