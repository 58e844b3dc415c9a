"""One life of the test process, seen from outside: its events, and how it ended."""

import contextlib
import dataclasses
import json
import math
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from paddle_matrix import system
from paddle_matrix.results.fault import Fault, frames_in
from paddle_matrix.running.kernel_log import without_kernel_choices
from paddle_matrix.running.process import CellProcess, Event, Silence
from paddle_matrix.text import printable

_MAX_LOG_EXCERPT = 8000
_MAX_NATIVE_STACK = 256_000
_STACK_SECONDS = 2.0
_DYING_SECONDS = 10.0
_GLANCE_SECONDS = 3.0
_PYTEST_FRAME = re.compile(r'(?m)^  File ".*[/\\](_pytest|pluggy|cellkit[/\\]harness)[/\\].*\n')
# What faulthandler writes first.
_FATAL = re.compile(r"Fatal Python error: (.*)")
_SIGNALS = {"Segmentation fault": "SIGSEGV", "Aborted": "SIGABRT", "Bus error": "SIGBUS"}

_ORDERS_FILE, _SCHEDULE_FILE, _STACK_FILE = "orders.json", "schedule.json", "stack.txt"


@dataclasses.dataclass
class Launcher:
    """Gives one worker after another: a fork of the last one's parent, or else a new process."""

    python: Path
    variables: Mapping[str, str]
    cwd: Path
    scratch: Path
    log: Path
    _process: CellProcess | None = None

    @contextlib.contextmanager
    def worker(self, orders: Mapping[str, object]) -> Iterator["Worker"]:
        """When the block ends, so has the worker, with all that it started."""
        orders_file, stack = self.scratch / _ORDERS_FILE, self.scratch / _STACK_FILE
        own = {
            "stack_file": str(stack),
            "log_file": str(self.log),
            "stack_signal": system.STACK_SIGNAL,
            "schedule_file": str(self.scratch / _SCHEDULE_FILE),
        }
        orders_file.write_text(json.dumps({**orders, **own}), "utf-8")
        stack.write_bytes(b"")
        if self._process and not self._process.is_alive:
            self.close()
        parent, log_start = self._process, self.log.stat().st_size
        self._process = parent or CellProcess(
            self.python, orders_file, variables=self.variables, cwd=self.cwd, log=self.log
        )
        worker, has_parent = Worker(self._process, self.scratch, self.log, log_start), False
        try:
            if parent:
                worker.fork()
            yield worker
        finally:
            try:
                has_parent = worker.end_fork()
            finally:
                if not has_parent:
                    self.close()

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            process.close()


class Worker:
    def __init__(self, process: CellProcess, scratch: Path, log: Path, log_start: int) -> None:
        self._process = process
        self._log = log
        self._schedule, self._stack = scratch / _SCHEDULE_FILE, scratch / _STACK_FILE
        self._stack_read = 0
        self.log_start = self._last_logged = log_start
        self._group: system.ProcessGroup | None = None  # of a fork
        self._fork_pid = 0
        self._fork_status: int | None = None

    def fork(self) -> None:
        """In a group of its own, so that what it starts can be killed and its parent spared."""
        self._group = system.ProcessGroup().__enter__()
        self._process.tell(f"fork {self._group.id}")

    def end_fork(self) -> bool:
        """Kill the worker if it is a fork. True if its parent is ready for another."""
        if self._group is None:
            return False
        self._group.__exit__()
        if self._fork_pid and self._fork_status is None and self._process.is_alive:
            system.signal_process(self._fork_pid)  # it may have left its group
            deadline = time.monotonic() + _DYING_SECONDS
            with contextlib.suppress(Silence):
                while self.next_event(deadline):
                    pass
        return self._fork_status is not None

    def schedule(self, tests: Sequence[str], tainting: Sequence[str]) -> None:
        """The answer to `ready`. The worker ends after the first of `tainting` that it runs."""
        self._schedule.write_text(json.dumps({"tests": tests, "tainting": tainting}), "utf-8")
        self._process.tell("run")

    def next_event(self, deadline: float) -> Event | None:
        """None once the worker has ended. Raises Silence at that time on the monotonic clock."""
        while event := self._process.next_event(deadline):
            match event["event"]:
                case "can_fork":
                    self.fork()
                case "forked":
                    self._fork_pid = event["pid"]
                case "ended":
                    self._fork_status = event["status"]
                    break
                case _:
                    self._last_logged = event["log"]
                    return event
        return None

    def watch(self, deadline: float, stage: str, *, may_fork: bool = False) -> Event | Fault | None:
        """The next event, or how the worker died, or None at that time on the monotonic clock.

        Where its code `may_fork`, a fork's fatal signal would look like the worker's own.
        """
        stuck = ""
        while True:
            glance = math.inf if may_fork else time.monotonic() + _GLANCE_SECONDS
            with contextlib.suppress(Silence):
                return self.next_event(min(deadline, glance)) or self.death(stage)
            if stuck:  # it has had its time to die
                return self.crash(stuck, stage)
            stuck = "" if may_fork else self.fatal_signal()
            if not stuck and time.monotonic() >= deadline:
                return None

    @property
    def is_silent(self) -> bool:
        return self._process.is_silent

    @property
    def exit_code(self) -> int:
        """A fork that has lost its parent has the parent's, which is never one of pytest's."""
        if self._fork_status is None:
            return self._process.child.process.returncode
        return self._fork_status

    def death(self, stage: str) -> Fault:
        """How the process ended, as the fault of whatever it was doing."""
        crash = self.crash(system.signal_name(self.exit_code), stage)
        if self._group and self._fork_status is None:
            lost = "its parent was lost: "
            return replace(crash, text=lost + crash.text, trace=lost + crash.trace)
        return crash

    def crash(self, name: str, stage: str) -> Fault:
        """A death on the signal of that name, or else an exit."""
        text = f"died on {name}" if name else f"the process exited with status {self.exit_code}"
        stack = self._new_stack()
        frames = frames_in(stack, self.log_excerpt(self._last_logged, limit=_MAX_NATIVE_STACK))
        trace = f"{text}\n\n{stack}".strip()
        return Fault("crashed", text, trace, signal=name, stage=stage, frames=frames)

    def fatal_signal(self) -> str:
        """One that it got, though it lives: on a corrupt heap, Paddle's handler can deadlock."""
        found = _FATAL.match(self._stack.read_text("utf-8", errors="replace"))
        return _SIGNALS.get(found[1], "") if found else ""

    def hang(self, limit: float, stage: str, waited: float) -> Fault:
        """Where the process stands, as a fault. It goes on until this worker's block ends."""
        if self._fork_pid and self._process.is_alive:
            system.signal_process(self._fork_pid, system.STACK_SIGNAL)
        else:
            self._process.child.ask_for_stack()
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
        first = max(start, end - max(limit, _MAX_NATIVE_STACK))
        with self._log.open("rb") as file:
            file.seek(first)
            said = without_kernel_choices(file.read(max(end - first, 0)))
        if first > start or len(said) > limit:
            said = b"..." + said[-limit:]
        return printable(said.decode(errors="replace")).strip()

    def _new_stack(self) -> str:
        written = self._stack.read_bytes()
        new, self._stack_read = written[self._stack_read :], len(written)
        stack = new.decode(errors="replace").partition("\nExtension modules")[0]
        return _PYTEST_FRAME.sub("", stack)
