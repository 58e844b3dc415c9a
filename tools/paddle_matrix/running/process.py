"""A process in a cell, and the line to it. It is a worker, or the parent of one after another."""

import contextlib
import json
import os
import queue
import subprocess
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

from paddle_matrix import system

_POLL_SECONDS = 0.25

Event = dict[str, Any]


class Silence(Exception):
    """The process lives, but has said nothing in time."""


class CellProcess:
    def __init__(
        self,
        python: Path,
        settings: Path,
        *,
        variables: Mapping[str, str],
        cwd: Path,
        log: IO[bytes],
    ) -> None:
        self._events: queue.SimpleQueue[Event | None] = queue.SimpleQueue()
        # Not `-m`, which would put the working directory first on the path.
        start = "import sys; del sys.path[0]; from cellkit.harness.worker import main; "
        command = [str(python), "-c", start + "sys.exit(main(sys.argv[1]))", str(settings)]
        pipe = subprocess.PIPE
        self.child = system.Child(
            command, env=variables, cwd=cwd, stdin=pipe, stdout=pipe, stderr=log
        ).__enter__()
        self._reader = threading.Thread(target=self._read_events, daemon=True)
        self._reader.start()

    def close(self) -> None:
        assert self.child.process.stdin is not None
        with self.child.process.stdin:
            self.child.__exit__()

    @property
    def is_alive(self) -> bool:
        return self.child.process.poll() is None

    @property
    def is_silent(self) -> bool:
        return self._events.empty()

    def tell(self, line: str) -> None:
        """A few words only: a full pipe would block. Anything long goes into a file."""
        assert self.child.process.stdin is not None
        with contextlib.suppress(OSError):  # it has died, which `next_event` will say
            os.write(self.child.process.stdin.fileno(), f"{line}\n".encode())

    def next_event(self, deadline: float) -> Event | None:
        """None once the process has ended. Raises Silence at that time on the monotonic clock."""
        # An event that waits is no time-out, as when this process was suspended for a while.
        while (left := max(deadline - time.monotonic(), 0)) or not self.is_silent:
            try:
                event = self._events.get(timeout=min(left, _POLL_SECONDS))
            except queue.Empty:
                if not self.is_alive:
                    self.child.kill()  # what it left behind holds the pipe open
                    self._reader.join(_POLL_SECONDS * 4)
                    if self.is_silent:
                        return None
                continue
            if event is not None:
                return event
            try:
                self.child.process.wait(left)
            except subprocess.TimeoutExpired:
                break
            return None
        raise Silence

    def _read_events(self) -> None:
        assert self.child.process.stdout is not None
        with self.child.process.stdout as lines:
            for line in lines:
                # Anything else was printed before the worker took over its output, or is cut off.
                if line.startswith(b'{"event": '):
                    with contextlib.suppress(ValueError):
                        self._events.put(json.loads(line))
        self._events.put(None)
