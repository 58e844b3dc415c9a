import threading

import numpy as np
import paddle
from paddle import nn

trained_on = threading.Event()


class SlowToRead(dict):
    """Makes the saving thread lose the race, as it does with a large model."""

    def items(self):
        if threading.current_thread() is not threading.main_thread():
            trained_on.wait(10)
        return super().items()


def reproduce(folder, workaround):
    weight, path = nn.Linear(4, 2).weight, str(folder / "net.pdparams")
    expected = weight.numpy().copy()
    paddle.async_save(SlowToRead(weight=weight.clone() if workaround else weight), path)
    weight.set_value(expected + 1)
    trained_on.set()
    paddle.clear_async_save_task_queue()
    np.testing.assert_array_equal(paddle.load(path)["weight"].numpy(), expected)
