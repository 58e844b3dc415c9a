import numpy as np
import paddle
from tinynorm import RMSNorm

from cellkit.exchange import saved

X = np.array([[3.0, -4.0, 1.0, 2.0]], "float32")


def test_it_ignores_the_scale_of_its_input():
    norm, x = RMSNorm(4), paddle.to_tensor(X)
    np.testing.assert_allclose(norm(x * 10).numpy(), norm(x).numpy(), rtol=1e-5)


@saved
def checkpoint(folder):
    norm = RMSNorm(4)
    paddle.save(norm.state_dict(), str(folder / "norm.pdparams"))
    np.save(folder / "output.npy", norm(paddle.to_tensor(X)).numpy())


def test_a_checkpoint_loads(checkpoint):
    norm = RMSNorm(4)
    norm.set_state_dict(paddle.load(str(checkpoint / "norm.pdparams")))
    expected = np.load(checkpoint / "output.npy")
    np.testing.assert_allclose(norm(paddle.to_tensor(X)).numpy(), expected, rtol=1e-5)
