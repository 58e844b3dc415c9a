import paddle


def reproduce(folder, workaround):
    step = paddle.to_tensor([7.0])
    assert (step.item() if workaround else float(step)) == 7
