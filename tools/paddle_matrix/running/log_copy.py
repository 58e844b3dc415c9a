"""Copies a cell's own log into its result as it grows, without the secrets.

The raw log never lies among the results, so not even a run that is killed leaves it there.
"""

import contextlib
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from paddle_matrix import system
from paddle_matrix.files import MIB
from paddle_matrix.running.kernel_log import without_kernel_choices
from paddle_matrix.running.secrets import Secrets

_POLL_SECONDS = 0.1
_KEPT_BACK = 64 * 1024  # of a line that never ends


@contextlib.contextmanager
def copying_log(raw: Path, public: Path, secrets: Secrets) -> Iterator[None]:
    raw.touch()
    is_over = threading.Event()
    with raw.open("rb") as source, public.open("ab", 0) as target, system.threads(1) as pool:
        copying = pool.submit(_copy, source, target, secrets, is_over)
        try:
            yield
        finally:
            is_over.set()
        copying.result()


def _copy(source: BinaryIO, target: BinaryIO, secrets: Secrets, is_over: threading.Event) -> None:
    def write(data: bytes) -> None:
        text = without_kernel_choices(data).decode(errors="surrogateescape")
        target.write(secrets.scrub(text).encode(errors="surrogateescape"))

    rest = b""
    while True:
        is_last = is_over.wait(_POLL_SECONDS)
        is_idle = True
        while new := source.read(MIB):
            is_idle, rest = False, rest + new
            whole = rest.rfind(b"\n") + 1 or max(len(rest) - _KEPT_BACK, 0)
            write(rest[:whole])
            rest = rest[whole:]
        # A test that hangs has its name on a line that does not end.
        if is_last or (is_idle and rest and not secrets.may_go_on(rest.decode(errors="replace"))):
            write(rest)
            rest = b""
        if is_last:
            return
