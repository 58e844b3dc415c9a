import numpy as np
import paddle


def reproduce(folder, workaround):
    paddle.distributed.save_state_dict({"t": paddle.ones([3, 4])}, str(folder))
    if workaround:
        state = paddle.load(str(folder / "0_0.distcp"))
    else:
        state = {"t": paddle.zeros([3, 4])}
        paddle.distributed.load_state_dict(state, str(folder))
    np.testing.assert_array_equal(state["t"].numpy(), np.ones([3, 4]))
