"""Who is using an environment, so that it is not removed under them."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import filelock

from paddle_matrix.locks import trying_lock


def build_lock(path: Path) -> Path:
    return path.parent / ".locks" / f"{path.name}.lock"


@contextlib.contextmanager
def lease(path: Path) -> Iterator[None]:
    file = _leases(path) / os.urandom(8).hex()
    try:
        with filelock.FileLock(file):
            yield
    finally:
        file.unlink(missing_ok=True)


def is_leased(path: Path) -> bool:
    for file in _leases(path).glob("*"):
        with trying_lock(file) as is_free:  # as it is once its holder was killed
            if not is_free:
                return True
        file.unlink(missing_ok=True)
    return False


def _leases(path: Path) -> Path:
    return path.parent / ".locks" / f"{path.name}.users"
