"""One life of the test process, seen from outside: its events, and how it ended."""

import contextlib
import dataclasses
import json
import math
import re
import time
from collections.abc import Callable, Sequence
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
_FATAL = re.compile(r"(?:Fatal Python error|Windows fatal exception): (.*)")
_SIGNALS = {
    "Segmentation fault": "SIGSEGV",
    "access violation": "SIGSEGV",
    "Aborted": "SIGABRT",
    "Bus error": "SIGBUS",
}


@dataclasses.dataclass(frozen=True)
class WorkerFiles:
    """Those through which the runner and one worker after another speak."""

    log: Path
    orders: Path
    schedule: Path
    stack: Path
    stack_request: Path  # these two where no signal can ask for a stack
    stack_answer: Path


class Worker:
    def __init__(
        self, process: CellProcess, files: WorkerFiles, log_start: int, on_busy: Callable[[], None]
    ) -> None:
        """`on_busy` is called whenever a worker that is no fork goes to work."""
        self._process, self._files, self._on_busy = process, files, on_busy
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
        self._files.schedule.write_text(json.dumps({"tests": tests, "tainting": tainting}), "utf-8")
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
                    if event["event"] in ("ready", "stage") and self._group is None:
                        self._on_busy()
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
        crash = self.crash(system.signal_name(self.exit_code, _text_of(self._files.stack)), stage)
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
        found = _FATAL.match(_text_of(self._files.stack))
        return _SIGNALS.get(found[1], "") if found else ""

    def hang(self, limit: float, stage: str, waited: float) -> Fault:
        """Where the process stands, as a fault. It goes on until this worker's block ends."""
        text = f"no result within {limit:g} s; killed"
        stack = self._stack_on_signal() if system.STACK_SIGNAL else self._stack_on_request()
        trace = f"{text}\n\n{stack}".strip()
        return Fault(
            "timeout", text, trace, stage=stage, frames=frames_in(stack, ""), waited=waited
        )

    def log_excerpt(self, start: int, end: int | None = None, limit: int = _MAX_LOG_EXCERPT) -> str:
        end = self._files.log.stat().st_size if end is None else end
        first = max(start, end - max(limit, _MAX_NATIVE_STACK))
        with self._files.log.open("rb") as file:
            file.seek(first)
            said = without_kernel_choices(file.read(max(end - first, 0)))
        if first > start or len(said) > limit:
            said = b"..." + said[-limit:]
        return printable(said.decode(errors="replace")).strip()

    def _stack_on_signal(self) -> str:
        if self._fork_pid and self._process.is_alive:
            system.signal_process(self._fork_pid, system.STACK_SIGNAL)
        else:
            self._process.child.ask_for_stack()
        _wait_until_written(self._files.stack, self._stack_read)
        return self._new_stack()

    def _stack_on_request(self) -> str:
        self._files.stack_request.touch()
        _wait_until_written(self._files.stack_answer, 0)
        main_thread = _text_of(self._files.stack_answer).strip().rpartition("\n\n")[2]
        self._files.stack_request.unlink()
        return _PYTEST_FRAME.sub("", main_thread + "\n")

    def _new_stack(self) -> str:
        written = _text_of(self._files.stack)
        new, self._stack_read = written[self._stack_read :], len(written)
        return _PYTEST_FRAME.sub("", new.partition("\nExtension modules")[0])


def _text_of(stack: Path) -> str:
    return stack.read_text("utf-8", errors="replace")


def _wait_until_written(file: Path, beyond: int) -> None:
    deadline, size = time.monotonic() + _STACK_SECONDS, 0
    while time.monotonic() < deadline:
        time.sleep(0.05)
        size, before = file.stat().st_size, size
        if size == before > beyond:
            return
