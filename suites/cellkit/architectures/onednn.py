"""Run a converted architecture with oneDNN on, and prove that oneDNN computed."""

from __future__ import annotations

import contextlib
import ctypes
import os
import re
import tempfile
from collections.abc import Iterator

import paddle

from cellkit import compat
from cellkit.architectures import ARCHITECTURES, training
from cellkit.cell import current_cell
from cellkit.fresh import run_fresh

_RAN_A_CONVOLUTION = re.compile(rb"^(onednn|dnnl)_verbose,.*\bexec,cpu,convolution,", re.MULTILINE)
_STDOUT = 1

# Paddle's faults in training depend on the instruction set, and on what freed memory still holds.
_ONE_WAY_OF_FAILING = {
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0:glibc.malloc.perturb=165",  # overwrite on free
}


@contextlib.contextmanager
def computing_with_onednn() -> Iterator[None]:
    """Paddle may ignore the flag in silence, so this requires a convolution in oneDNN's own log."""
    set_verbose = ctypes.CDLL(compat.onednn_library()).dnnl_set_verbose
    flags = paddle.get_flags(compat.onednn_flags())
    with tempfile.TemporaryFile() as log:
        with contextlib.ExitStack() as undo:
            stdout = os.dup(_STDOUT)
            undo.callback(os.close, stdout)
            undo.callback(os.dup2, stdout, _STDOUT)
            undo.callback(paddle.set_flags, flags)
            undo.callback(set_verbose, 0)
            os.dup2(log.fileno(), _STDOUT)
            paddle.set_flags(dict.fromkeys(flags, True))
            set_verbose(1)
            yield
        log.seek(0)
        if not _RAN_A_CONVOLUTION.search(log.read()):
            raise AssertionError("oneDNN is switched on, but it ran no convolution")


def train_with_onednn(name: str) -> training.Record:
    return run_fresh(_train, name, env=_ONE_WAY_OF_FAILING)


def _train(name: str) -> training.Record:
    with computing_with_onednn():
        return training.train_static(ARCHITECTURES[name], current_cell()).record
