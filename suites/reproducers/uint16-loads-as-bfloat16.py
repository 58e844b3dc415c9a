import numpy as np
import paddle


def reproduce(folder, workaround):
    tensor, path = paddle.to_tensor([3, 60000]).astype(paddle.uint16), str(folder / "t")
    paddle.save({"t": tensor.astype("int32") if workaround else tensor}, path)
    loaded = paddle.load(path)["t"]
    if workaround:
        loaded = loaded.astype(tensor.dtype)
    assert loaded.dtype == tensor.dtype, (
        f"it was {tensor.dtype.name}, and loads as {loaded.dtype.name}"
    )
    np.testing.assert_array_equal(loaded.astype("int32").numpy(), [3, 60000])
