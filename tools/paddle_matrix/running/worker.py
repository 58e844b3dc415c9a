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
from paddle_matrix.results.model import DIED, EXITED, HUNG
from paddle_matrix.running.judging import Fault
from paddle_matrix.text import printable

_MAX_LOG_EXCERPT = 8000
_POLL_SECONDS = 0.25
_STACK_SECONDS = 2.0
_PYTEST_FRAME = re.compile(r'(?m)^  File ".*[/\\](_pytest|pluggy)[/\\].*\n')

Event = dict[str, Any]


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
        self._outran: float | None = None
        orders_file = scratch / "orders.json"
        stack = {"stack_file": str(self._stack), "stack_signal": system.STACK_SIGNAL}
        orders_file.write_text(json.dumps({**orders, **stack}), "utf-8")
        self.log_start = log.stat().st_size
        # Not `-m`, which would put the working directory first on the path.
        start = "import sys; del sys.path[0]; from cellkit.worker import main; "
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

    def next_event(self, limit: float) -> Event | None:
        """None once the process has ended, or has been killed for being silent past the limit."""
        deadline = time.monotonic() + limit
        # An event that waits is no time-out, as when this process was suspended for a while.
        while (left := max(deadline - time.monotonic(), 0)) or not self._events.empty():
            try:
                event = self._events.get(timeout=min(left, _POLL_SECONDS))
            except queue.Empty:
                if self._child.process.poll() is not None:
                    self._child.kill()  # what it left behind holds the pipe open
                    self._reader.join(_POLL_SECONDS * 4)
                    if self._events.empty():
                        return None
                continue
            if event is not None:
                return event
            try:
                self._child.process.wait(left)
            except subprocess.TimeoutExpired:
                break
            return None
        self._outran = limit
        self._take_stack_and_kill()
        return None

    @property
    def exit_code(self) -> int | None:
        """None if the process did not end by itself."""
        code = self._child.process.returncode
        return None if self._outran is not None or code < 0 else code

    def death(self) -> Fault:
        """How the process ended, as the fault of whatever it was doing."""
        stack = self._stack.read_text("utf-8", errors="replace").partition("\nExtension modules")[0]
        stack = _PYTEST_FRAME.sub("", stack)
        if self._outran is not None:
            outcome, name = "timeout", ""
            text = f"{HUNG} {self._outran:g} s; killed with SIGKILL"
        else:
            code = self._child.process.returncode
            outcome, name = "crashed", system.signal_name(code)
            text = f"{DIED} {name}" if name else f"{EXITED} {code}"
        return Fault(outcome, text, f"{text}\n\n{stack}".strip(), signal=name)

    def log_excerpt(self, start: int, end: int | None = None) -> str:
        end = self._log.stat().st_size if end is None else end
        start = max(start, end - _MAX_LOG_EXCERPT)
        with self._log.open("rb") as file:
            file.seek(start)
            return printable(file.read(max(end - start, 0)).decode(errors="replace")).strip()

    def _take_stack_and_kill(self) -> None:
        self._child.ask_for_stack()
        deadline, size = time.monotonic() + _STACK_SECONDS, 0
        while time.monotonic() < deadline:
            time.sleep(0.05)
            size, before = self._stack.stat().st_size, size
            if size == before > 0:
                break
        self._child.kill()
        self._child.process.wait()

    def _read_events(self) -> None:
        assert self._child.process.stdout is not None
        with self._child.process.stdout as lines:
            for line in lines:
                # Anything else was printed before the worker took over its output, or is cut off.
                if line.startswith(b'{"event": ') and line.endswith(b"}\n"):
                    self._events.put(json.loads(line))
        self._events.put(None)
