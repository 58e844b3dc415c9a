"""Both stacks of a crash: Python's, and then the native one that Paddle prints."""

from __future__ import annotations

import ctypes
import faulthandler
import sys

_SIGNAL_STACK_SIZE = 8 * 2**20  # as an ordinary stack; pages that are not used cost nothing


class _SignalStack(ctypes.Structure):
    """Linux's `stack_t`."""

    _fields_ = (("start", ctypes.c_void_p), ("flags", ctypes.c_int), ("size", ctypes.c_size_t))


def report_crashes_to(descriptor: int) -> None:
    """Call it after Paddle's import, so that Python's handler runs first and then hands over."""
    faulthandler.enable(descriptor, all_threads=True)
    if sys.platform == "linux":
        _enlarge_signal_stack()


class KeepCrashStacks:
    """A pytest plug-in. pytest's own sends the stacks to standard error as it starts."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def pytest_sessionstart(self) -> None:
        faulthandler.enable(self._descriptor, all_threads=True)


def _enlarge_signal_stack() -> None:
    """Paddle's handler then runs on faulthandler's stack, which is some 18 KB of the heap.

    Its C++ names can take 50 KB. The overflow would lose the native stack, or change the signal.
    """
    libc = ctypes.CDLL(None, use_errno=True)
    libc.malloc.restype = ctypes.c_void_p
    start = libc.malloc(ctypes.c_size_t(_SIGNAL_STACK_SIZE))  # never freed: a crash may come last
    if libc.sigaltstack(ctypes.byref(_SignalStack(start, 0, _SIGNAL_STACK_SIZE)), None):
        raise OSError(ctypes.get_errno(), "sigaltstack failed")
