import ctypes
import time

import numpy
import pytest

from cellkit.compare import assert_outputs_match


def test_passes():
    pass


def test_skips():
    pytest.skip("not here")


@pytest.mark.parametrize("loader", ["jit", "executor"])
def test_raises(loader):
    if loader == "jit":
        raise KeyError("lost")


def test_segfault():
    ctypes.string_at(0)


def test_hang():
    time.sleep(600)


def test_wrong_numbers():
    assert_outputs_match([numpy.ones(2)], [numpy.zeros(2)], rtol=0, atol=1e-6)


def test_flaky(cell):
    marker = cell.cache_dir / "tried"
    assert marker.exists() or marker.touch()
