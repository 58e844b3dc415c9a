"""One life of the test process, seen from outside: its events, and how it ended."""

import json
import queue
import re
import subprocess
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from paddle_matrix import system
from paddle_matrix.running.faults import Fault, frames_in
from paddle_matrix.text import printable

_MAX_LOG_EXCERPT = 8000
_MAX_NATIVE_STACK = 256_000
_POLL_SECONDS = 0.25
_STACK_SECONDS = 2.0
_PYTEST_FRAME = re.compile(r'(?m)^  File ".*[/\\](_pytest|pluggy|cellkit[/\\]harness)[/\\].*\n')

Event = dict[str, Any]


class Silence(Exception):
    """The process lives, but has said nothing in time."""


class Worker:
    def __init__(
        self,
        python: Path,
        orders: Mapping[str, object],
        *,
        variables: Mapping[str, str],
        cwd: Path,
        scratch: Path,
        log: Path,
    ) -> None:
        self._log = log
        self._stack = scratch / "stack.txt"
        self._stack.write_bytes(b"")
        self._events: queue.SimpleQueue[Event | None] = queue.SimpleQueue()
        self._stack_read = 0
        orders_file = scratch / "orders.json"
        stack = {"stack_file": str(self._stack), "stack_signal": system.STACK_SIGNAL}
        orders_file.write_text(json.dumps({**orders, **stack}), "utf-8")
        self.log_start = self._last_logged = log.stat().st_size
        # Not `-m`, which would put the working directory first on the path.
        start = "import sys; del sys.path[0]; from cellkit.harness.worker import main; "
        command = [str(python), "-c", start + "sys.exit(main(sys.argv[1]))", str(orders_file)]
        with log.open("ab") as output:
            self._child = system.Child(
                command, env=variables, cwd=cwd, stdout=subprocess.PIPE, stderr=output
            )
        self._reader = threading.Thread(target=self._read_events, daemon=True)
        self._reader.start()

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *error: object) -> None:
        self._child.__exit__()

    def next_event(self, deadline: float) -> Event | None:
        """None once the process has ended. Raises Silence at that time on the monotonic clock."""
        # An event that waits is no time-out, as when this process was suspended for a while.
        while (left := max(deadline - time.monotonic(), 0)) or not self.is_silent:
            try:
                event = self._events.get(timeout=min(left, _POLL_SECONDS))
            except queue.Empty:
                if self._child.process.poll() is not None:
                    self._child.kill()  # what it left behind holds the pipe open
                    self._reader.join(_POLL_SECONDS * 4)
                    if self.is_silent:
                        return None
                continue
            if event is not None:
                self._last_logged = event["log"]
                return event
            try:
                self._child.process.wait(left)
            except subprocess.TimeoutExpired:
                break
            return None
        raise Silence

    @property
    def is_silent(self) -> bool:
        return self._events.empty()

    @property
    def exit_code(self) -> int:
        return self._child.process.returncode

    def death(self, stage: str) -> Fault:
        """How the process ended, as the fault of whatever it was doing."""
        name, stack = system.signal_name(self.exit_code), self._new_stack()
        text = f"died on {name}" if name else f"the process exited with status {self.exit_code}"
        frames = frames_in(stack, self.log_excerpt(self._last_logged, limit=_MAX_NATIVE_STACK))
        trace = f"{text}\n\n{stack}".strip()
        return Fault("crashed", text, trace, signal=name, stage=stage, frames=frames)

    def hang(self, limit: float, stage: str, waited: float) -> Fault:
        """Where the process stands, as a fault. It goes on until this worker's block ends."""
        self._child.ask_for_stack()
        deadline, size = time.monotonic() + _STACK_SECONDS, 0
        while time.monotonic() < deadline:
            time.sleep(0.05)
            size, before = self._stack.stat().st_size, size
            if size == before > self._stack_read:
                break
        text, stack = f"no result within {limit:g} s; killed with SIGKILL", self._new_stack()
        trace = f"{text}\n\n{stack}".strip()
        return Fault(
            "timeout", text, trace, stage=stage, frames=frames_in(stack, ""), waited=waited
        )

    def log_excerpt(self, start: int, end: int | None = None, limit: int = _MAX_LOG_EXCERPT) -> str:
        end = self._log.stat().st_size if end is None else end
        start = max(start, end - limit)
        with self._log.open("rb") as file:
            file.seek(start)
            return printable(file.read(max(end - start, 0)).decode(errors="replace")).strip()

    def _new_stack(self) -> str:
        written = self._stack.read_bytes()
        new, self._stack_read = written[self._stack_read :], len(written)
        stack = new.decode(errors="replace").partition("\nExtension modules")[0]
        return _PYTEST_FRAME.sub("", stack)

    def _read_events(self) -> None:
        assert self._child.process.stdout is not None
        with self._child.process.stdout as lines:
            for line in lines:
                # Anything else was printed before the worker took over its output, or is cut off.
                if line.startswith(b'{"event": ') and line.endswith(b"}\n"):
                    self._events.put(json.loads(line))
        self._events.put(None)
