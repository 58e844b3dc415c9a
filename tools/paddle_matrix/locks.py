"""A lock between processes that a waiting thread gives up on Ctrl-C."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import filelock

from paddle_matrix import system


@contextlib.contextmanager
def holding_lock(path: Path) -> Iterator[None]:
    lock = filelock.FileLock(path)
    while not lock.is_locked:
        system.raise_if_stopping()
        with contextlib.suppress(filelock.Timeout):
            lock.acquire(timeout=0.5)
    try:
        yield
    finally:
        lock.release()


@contextlib.contextmanager
def trying_lock(path: Path) -> Iterator[bool]:
    """Yields whether it got the lock, without waiting."""
    lock = filelock.FileLock(path)
    with contextlib.suppress(filelock.Timeout):
        lock.acquire(timeout=0)
    try:
        yield lock.is_locked
    finally:
        lock.release()
