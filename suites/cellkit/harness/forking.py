"""Forks each worker from a parent that has imported Paddle, so that a crash is cheap."""

from __future__ import annotations

import gc
import os
import sys
import threading
import traceback
import warnings
from pathlib import Path

from cellkit.harness.channel import Channel

_PARENT_FAILED = 70  # none of pytest's statuses


def continue_in_forks(channel: Channel) -> None:
    """Return once in each worker that the runner asks for, or at once if a fork is not safe."""
    if not _forks_safely():
        return
    gc.freeze()  # or each worker's first collection would copy all the parent's pages
    sys.stdout.flush()
    sys.stderr.flush()
    try:
        _serve(channel)
    except BaseException:  # the parent must never run on into the tests, or pass for their end
        traceback.print_exc()
        os._exit(_PARENT_FAILED)


def _serve(channel: Channel) -> None:
    channel.send("can_fork")
    worker = 0
    while True:
        group = int(channel.wait_for("fork"))
        if worker:  # only now, so that its id stays its own while the runner may signal it
            os.waitpid(worker, 0)
        worker = _fork()
        if not worker:
            os.setpgid(0, group)
            channel.take_over()
            channel.send("forked", pid=os.getpid())  # fails if the runner died before the move
            return
        end = os.waitid(os.P_PID, worker, os.WEXITED | os.WNOWAIT)
        assert end is not None
        channel.end_line()
        channel.send("ended", status=end.si_status * (1 if end.si_code == os.CLD_EXITED else -1))


def _forks_safely() -> bool:
    """A fork lacks the other threads, and would wait for ever for their work or their locks."""
    threads = _count_threads()
    if not hasattr(os, "fork") or threads not in (1, 2) or threading.active_count() > 1:
        return False
    if threads == 1:
        return True
    # Up to 3.1, Paddle's import starts brpc's sampler, which is made to start anew in a fork.
    trial = _fork()
    if not trial:
        os._exit(_count_threads())
    return os.waitstatus_to_exitcode(os.waitpid(trial, 0)[1]) == threads


def _count_threads() -> int:
    """With those that Python did not start. 0 where the system does not tell."""
    try:
        return len(list(Path("/proc/self/task").iterdir()))
    except OSError:
        return 0


def _fork() -> int:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # about that same thread
        return os.fork()
