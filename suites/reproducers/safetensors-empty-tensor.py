import paddle


def reproduce(folder, workaround):
    paddle.save({"t": paddle.zeros([0, 3])}, str(folder / "t"), safetensors=True)
    loaded = paddle.load(str(folder / "t"), safetensors=True, return_numpy=workaround)
    assert list(loaded["t"].shape) == [0, 3]
