"""Progress on standard error: live in a terminal, plain lines in a log."""

import contextlib
import os
import sys
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from paddle_matrix.config.cells import Cell
from paddle_matrix.results.model import Result, Status, count_outcomes, spell_counts
from paddle_matrix.text import plural

if TYPE_CHECKING:
    import rich.progress

_SECONDS_BETWEEN_LINES = 20


class Progress:
    """Plain lines."""

    def __init__(self, total: int) -> None:
        self._total = total
        self._finished = 0
        self._installing: set[str] = set()
        self._last_said: dict[str, float] = {}  # by cell

    def say(self, line: str) -> None:
        sys.stderr.write(line + "\n")
        sys.stderr.flush()

    def started(self, cell: Cell) -> None:
        pass

    def installing(self, cell: Cell) -> None:
        if cell.id not in self._installing:
            self._installing.add(cell.id)
            self.say(f"{cell.id}: installing {cell.wheels.distribution} {cell.wheels.version}")

    def testing(self, cell: Cell, done: int, total: int) -> None:
        now, last = time.monotonic(), self._last_said.get(cell.id)
        if not total:  # a module's result may come before any test's
            return
        if last is None:
            self.say(f"{cell.id}: running {plural(total, 'test')}")
        elif now - last >= _SECONDS_BETWEEN_LINES and done < total:
            self.say(f"{cell.id}: {done} of {total} tests done")
        else:
            return
        self._last_said[cell.id] = now

    def finished(self, cell: Cell, result: Result, *, kept: bool = False) -> None:
        self._finished += 1
        record = result.record
        if kept:
            about = "kept from an earlier run"
        elif record.status in (Status.PASSED, Status.FAILED):
            about = f"{spell_counts(count_outcomes(result.cases.values()))}; {record.seconds:.0f} s"
        else:
            about = record.reason
        self.say(f"[{self._finished}/{self._total}] {cell.id}: {record.status} ({about})")


class _LiveProgress(Progress):
    """A bar for each running cell, below the lines of the finished ones."""

    def __init__(self, total: int, bars: "rich.progress.Progress") -> None:
        super().__init__(total)
        self._bars = bars
        self._tasks: dict[str, rich.progress.TaskID] = {}

    def say(self, line: str) -> None:
        self._bars.console.print(line, markup=False, highlight=False, emoji=False, soft_wrap=True)

    def started(self, cell: Cell) -> None:
        self._tasks[cell.id] = self._bars.add_task(cell.id, total=None, step="starting")

    def installing(self, cell: Cell) -> None:
        if cell.id in self._tasks:
            self._bars.update(self._tasks[cell.id], step="installing")

    def testing(self, cell: Cell, done: int, total: int) -> None:
        self._bars.update(self._tasks[cell.id], completed=done, total=total, step=f"{done}/{total}")

    def finished(self, cell: Cell, result: Result, *, kept: bool = False) -> None:
        if cell.id in self._tasks:
            self._bars.remove_task(self._tasks.pop(cell.id))
        super().finished(cell, result, kept=kept)


@contextlib.contextmanager
def open_progress(total: int) -> Iterator[Progress]:
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield Progress(total)
        return
    from rich import console, progress

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TextColumn("{task.fields[step]}"),
        progress.TimeElapsedColumn(),
        console=console.Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bars:
        yield _LiveProgress(total, bars)
