"""`run`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from paddle_matrix import reports
from paddle_matrix.commands.options import CellOptions, flag
from paddle_matrix.config.cells import Cell
from paddle_matrix.files import write_atomically
from paddle_matrix.grid.merge import grid_of
from paddle_matrix.grid.model import Grid
from paddle_matrix.kinds import SUITES
from paddle_matrix.project.sources import user_source
from paddle_matrix.results.store import PAGE_FILE
from paddle_matrix.running import shards
from paddle_matrix.running.batch import run_cells
from paddle_matrix.running.cell import Run
from paddle_matrix.running.job import Job
from paddle_matrix.running.repeating import Invocation
from paddle_matrix.text import say


@dataclass(frozen=True, kw_only=True)
class BatchOptions(CellOptions):
    """Of the commands that shard, resume and take pytest's arguments."""

    shard: tuple[int, int] | None = None
    resume: bool = False
    pytest_arguments: Sequence[str] = ()
    # What starts a session, as `nox -s` does. Its user may not have the command installed.
    front: Sequence[str] = ()

    def share_of(self, cells: list[Cell]) -> list[Cell]:
        if not self.shard:
            return cells
        index, count = self.shard
        share = shards.split(cells, count)[index - 1]
        if not any(cell.supported for cell in share):
            say(f"Shard {index}/{count} is empty: it has no cell to run.")
            return []
        return share


@dataclass(frozen=True, kw_only=True)
class RunOptions(BatchOptions):
    suite: Sequence[str] = ()
    retries: int = 0

    def words(self) -> list[str]:
        return [*flag("--suite", *self.suite), *super().words()]


def run(options: RunOptions) -> Grid | None:
    """The grid of this run's own cells. None for a shard that has nothing to run."""
    matrix, cells, plan = options.choose()
    own = [user_source(options.suite, Path(), "--suite")] if options.suite else None
    is_session = bool(options.front) and not options.wheel  # a candidate's cells have no sessions
    front = options.front if is_session else ("paddle-matrix", "run")
    job = Job(
        matrix,
        own or SUITES.sources(matrix),
        timeout=options.timeout or matrix.file.timeout,
        known_issues=options.entries(matrix),
        pytest_arguments=options.pytest_arguments,
        deselect=matrix.file.deselect,
        retries=options.retries,
        other_suites=options.suite,
        invocation=Invocation(front, options.words(), options.results, is_session),
    )
    if not (cells := options.share_of(cells)):
        return None
    results = run_cells(
        Run.start(job, options.results, plan, options.jobs), cells, resume=options.resume
    )
    return leave_page(grid_of(results), options.results)


def leave_page(grid: Grid, results: Path) -> Grid:
    write_atomically(results / PAGE_FILE, reports.render(grid, "html"))
    say(f"Details: {results / PAGE_FILE}")
    return grid
