import paddle
from paddle import nn


def reproduce(folder, workaround):
    paddle.jit.save(nn.Linear(4, 2), str(folder / "net"), [paddle.static.InputSpec([None, 4])])
    loaded = paddle.jit.load(str(folder / "net"))
    added = loaded.add_sublayer("dropout", nn.Dropout())
    modes = []
    for switch in ("train", "eval", "train"):
        getattr(loaded, switch)()
        if workaround:
            getattr(added, switch)()
        modes.append([loaded.training, added.training])
    assert modes[1] == [False, False], f"`training` after train(), eval() and train(): {modes}"
