"""Run a converted architecture with oneDNN on, and prove that oneDNN computed."""

from __future__ import annotations

import ctypes
import functools
import re
from collections.abc import Callable, Mapping
from typing import TypeVar

import paddle

from cellkit import compat
from cellkit.architectures import ARCHITECTURES, predicting, training
from cellkit.cell import current_cell
from cellkit.exporting import assert_reproduces
from cellkit.fresh import FreshProcess
from cellkit.tensors import call

T = TypeVar("T")

_RAN_A_CONVOLUTION = re.compile(r"^(onednn|dnnl)_verbose,.*\bexec,cpu,convolution,", re.MULTILINE)

# Paddle's faults in training depend on the instruction set, and on what freed memory still holds.
_ONE_WAY_OF_FAILING = {
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0:glibc.malloc.perturb=165",  # overwrite on free
}


def assert_predicts_with_onednn(name: str) -> None:
    _in_a_fresh_process(_predict, name, {})


def train_with_onednn(name: str) -> training.Record:
    """In a fresh process also because the backward pass can abort it."""
    return _in_a_fresh_process(_train, name, _ONE_WAY_OF_FAILING)


def _in_a_fresh_process(work: Callable[[str], T], name: str, env: Mapping[str, str]) -> T:
    """Paddle may ignore the flag in silence, so this requires a convolution in oneDNN's own log.

    On Windows that goes to the output which the process started with, whatever is redirected later.
    """
    with FreshProcess(env) as process:
        result = process.call(work, name)
        if not _RAN_A_CONVOLUTION.search(process.output):
            raise AssertionError("oneDNN is switched on, but it ran no convolution")
    return result


def _switch_on() -> None:
    paddle.set_flags(dict.fromkeys(paddle.get_flags(compat.onednn_flags()), True))
    ctypes.CDLL(compat.onednn_library()).dnnl_set_verbose(1)


def _predict(name: str) -> None:
    architecture, cell = ARCHITECTURES[name], current_cell()
    eager = training.train_eager(architecture)
    samples = predicting.expected_predictions(architecture, eager)[:1]
    layer = training.convert(architecture, eager.layer, cell)
    layer.eval()
    _switch_on()
    with compat.proving_graph_mode(cell), paddle.no_grad():
        assert_reproduces(functools.partial(call, layer), samples, cell)


def _train(name: str) -> training.Record:
    _switch_on()
    return training.train_static(ARCHITECTURES[name], current_cell()).record
