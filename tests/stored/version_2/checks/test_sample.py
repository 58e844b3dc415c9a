import numpy
import paddle
import pytest

from cellkit.compare import assert_outputs_match
from cellkit.loaders import FILE_LOADERS


def test_passes():
    pass


@pytest.mark.xfail(reason="not yet")
def test_expected():
    raise KeyError("lost")


def test_wrong_numbers(cell, tmp_path):
    spec = paddle.static.InputSpec([1, 2])
    paddle.jit.save(paddle.nn.Linear(2, 2), str(tmp_path / "net"), [spec])
    outputs = FILE_LOADERS["jit"](tmp_path / "net", cell)([numpy.ones((1, 2), "float32")])
    assert_outputs_match(outputs, [numpy.full((1, 2), 9, "float32")], rtol=0, atol=1e-6)
