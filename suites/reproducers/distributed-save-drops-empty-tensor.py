import numpy as np
import paddle


def reproduce(folder, workaround):
    state = {"t": paddle.ones([3, 4]), "empty": paddle.zeros([0, 3])}
    paddle.distributed.save_state_dict(state, str(folder))
    state = {"t": paddle.zeros([3, 4]), **({} if workaround else {"empty": paddle.zeros([0, 3])})}
    paddle.distributed.load_state_dict(state, str(folder))
    np.testing.assert_array_equal(state["t"].numpy(), np.ones([3, 4]))
