"""Gives one worker after another, each as soon as can be."""

import contextlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import IO

from paddle_matrix import system
from paddle_matrix.running.process import CellProcess
from paddle_matrix.running.worker import Worker, WorkerFiles


@dataclass
class Launcher:
    """A worker is a fork of the last one's parent, or a spare that has imported Paddle, or new."""

    python: Path
    variables: Mapping[str, str]
    cwd: Path
    scratch: Path
    log: Path
    modules: Sequence[str] | None = None  # imported before any fork; by default, those for tests
    _process: CellProcess | None = None
    _spare: CellProcess | None = None
    # Open once for all: on Windows, two that had each opened it would write over one another.
    _output: IO[bytes] | None = None

    def __post_init__(self) -> None:
        own = {each.name: self.scratch / f"worker.{each.name}" for each in fields(WorkerFiles)}
        self._files = WorkerFiles(**own | {"log": self.log})

    @contextlib.contextmanager
    def worker(self, orders: Mapping[str, object]) -> Iterator[Worker]:
        """When the block ends, so has the worker, with all that it started."""
        files = self._files
        files.orders.write_text(
            json.dumps({**orders, "schedule_file": str(files.schedule)}), "utf-8"
        )
        for stale in (files.stack, files.stack_answer):
            stale.write_bytes(b"")
        if self._process and not self._process.is_alive:
            self._end_process()
        parent, log_start = self._process, self.log.stat().st_size
        self._process = parent or self._take_spare() or self._start(is_spare=False)
        worker, has_parent = Worker(self._process, files, log_start, self._keep_a_spare), False
        try:
            if parent:
                worker.fork()
            yield worker
        finally:
            try:
                has_parent = worker.end_fork()
            finally:
                if not has_parent:
                    self._end_process()

    def close(self) -> None:
        with contextlib.ExitStack() as closing:
            for each in (self._output, self._spare, self._process):
                if each:
                    closing.callback(each.close)
            self._process = self._spare = self._output = None

    def _end_process(self) -> None:
        process, self._process = self._process, None
        if process:
            process.close()

    def _keep_a_spare(self) -> None:
        self._spare = self._spare or self._start(is_spare=True)

    def _take_spare(self) -> CellProcess | None:
        spare, self._spare = self._spare, None
        if spare and spare.is_alive:
            spare.tell("start")
            return spare
        if spare:
            spare.close()
        return None

    def _start(self, *, is_spare: bool) -> CellProcess:
        settings = {f"{name}_file": str(path) for name, path in vars(self._files).items()}
        more = {"stack_signal": system.STACK_SIGNAL, "modules": self.modules, "is_spare": is_spare}
        file = self.scratch / "worker.settings"  # the process before this one has read it by now
        file.write_text(json.dumps({**settings, **more}), "utf-8")
        self._output = self._output or self.log.open("ab")
        return CellProcess(
            self.python, file, variables=self.variables, cwd=self.cwd, log=self._output
        )
