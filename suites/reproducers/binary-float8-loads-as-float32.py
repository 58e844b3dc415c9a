import numpy as np
import paddle


def reproduce(folder, workaround):
    tensor, path = paddle.to_tensor([0.5, -2.0]).astype(paddle.float8_e4m3fn), str(folder / "t")
    paddle.save(tensor.astype("float32") if workaround else tensor, path, use_binary_format=True)
    loaded = paddle.load(path)
    if workaround:
        loaded = loaded.astype(tensor.dtype)
    assert loaded.dtype == tensor.dtype, (
        f"it was {tensor.dtype.name}, and loads as {loaded.dtype.name}"
    )
    np.testing.assert_array_equal(loaded.astype("float32").numpy(), [0.5, -2.0])
