"""Who is using an environment, so that it is not removed under them."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import filelock

from paddle_matrix import system
from paddle_matrix.envs.failures import InstallError
from paddle_matrix.locks import trying_lock

_LONGEST_WAIT = 1800  # seconds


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


def wait_until_unused(path: Path, log: Callable[[str], None]) -> None:
    """For the holder of its build lock, which keeps new users away."""
    if is_leased(path):
        log(f"Waiting for another run to finish with {path.name}.\n")
    deadline = time.monotonic() + _LONGEST_WAIT
    while is_leased(path):
        system.raise_if_stopping()
        if time.monotonic() > deadline:
            raise InstallError(f"another run is still using {path}. Refresh when it has ended.")
        time.sleep(0.5)


def _leases(path: Path) -> Path:
    return path.parent / ".locks" / f"{path.name}.users"
