"""`run`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from paddle_matrix import reports
from paddle_matrix.commands.options import CellOptions, flag
from paddle_matrix.config.cells import Cell
from paddle_matrix.config.matrix import Matrix
from paddle_matrix.errors import UsageError
from paddle_matrix.files import write_atomically
from paddle_matrix.grid.known_faults import Severity, faults_in
from paddle_matrix.grid.merge import grid_of
from paddle_matrix.grid.model import Advice, Grid
from paddle_matrix.kinds import SUITES
from paddle_matrix.project.sources import user_source
from paddle_matrix.results.model import Status
from paddle_matrix.results.store import PAGE_FILE, RECORD_FILE, write_empty_shard
from paddle_matrix.running import shards
from paddle_matrix.running.batch import run_cells
from paddle_matrix.running.capacity import cells_at_a_time
from paddle_matrix.running.cell import Run
from paddle_matrix.running.foreground import run_in_foreground
from paddle_matrix.running.job import Job
from paddle_matrix.running.repeating import Invocation
from paddle_matrix.text import command_line, natural, plural, say, some_of

_DEBUGGING = {"--pdb", "--trace"}
_FAULTS_NAMED = 3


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
    failed: bool = False
    foreground: bool = False

    @property
    def is_in_foreground(self) -> bool:
        return self.foreground or not _DEBUGGING.isdisjoint(self.pytest_arguments)

    def words(self) -> list[str]:
        return [*flag("--suite", *self.suite), *super().words()]


def run(options: RunOptions) -> Grid | None:
    """The grid of this run's own cells. None for a shard that has nothing to run."""
    matrix, cells, plan = options.choose()
    if options.failed and not options.patterns:
        cells = plan = [c for c in cells if (options.results / c.id / RECORD_FILE).is_file()]
        if not cells:
            raise UsageError(f"--failed: {options.results} holds no results. Run some cells first.")
    if not (cells := options.share_of(cells)):
        write_empty_shard(options.results)
        return None
    job = _job(options, matrix)
    parallel = options.jobs or cells_at_a_time(job, cells)
    started = Run.start(job, options.results, plan, parallel, options.refresh)
    results = run_cells(started, cells, resume=options.resume, failed=options.failed)
    grid = leave_page(grid_of(results), options.results)
    if grid.green and job.runs_builtin and not job.filters and not options.shard:
        grid.closing = _what_it_found(grid, options)
    return grid


def _what_it_found(grid: Grid, options: RunOptions) -> list[Advice]:
    """A green grid alone would tell a newcomer nothing about Paddle."""
    passed = (column for column in grid.columns if column.status is Status.PASSED)
    column = max(passed, key=lambda each: (natural(each.axes["paddle"]), len(each.cases)))
    faults = faults_in(column)
    silent = [each.issue for each in faults if each.severity is Severity.SILENT]
    fatal = sum(each.severity is Severity.FATAL for each in faults)
    found = Advice(
        f"{column.id} met {plural(len(faults), 'known fault')} of Paddle. Of those, {len(silent)} "
        f"gave a wrong result with no warning, and {fatal} crashed or hung.",
        [f"{name}: {grid.known_issues[name].summary}" for name in silent[:_FAULTS_NAMED]],
        [],
    )
    checking = [*options.front, "check", "--"] if options.front else ["paddle-matrix", "check"]
    next_step = Advice(
        "Next, learn whether such a fault hits a model of yours. MODEL is its export's folder:",
        [],
        [command_line([*checking, "MODEL", *flag("--on", column.axes["paddle"])])],
    )
    return [found, *([] if options.wheel else [next_step])] if faults else []


def debug(options: RunOptions) -> bool:
    """`run --foreground`. Whether its tests passed."""
    matrix, cells, _ = options.choose()
    cell, *others = [each for each in cells if each.supported] or cells
    if others:
        raise UsageError(
            "--foreground, --pdb and --trace need the terminal for one cell. "
            f"Name one of {some_of([each.id for each in (cell, *others)])}."
        )
    say(f"{cell.id}: running in the foreground. Known issues do not apply, and no result is kept.")
    return run_in_foreground(_job(options, matrix), cell, refresh=options.refresh)


def _job(options: RunOptions, matrix: Matrix) -> Job:
    own = [user_source(options.suite, Path(), "--suite")] if options.suite else None
    is_session = bool(options.front) and not options.wheel  # a candidate's cells have no sessions
    front = options.front if is_session else ("paddle-matrix", "run")
    return Job(
        matrix,
        own or SUITES.sources(matrix),
        timeout=options.timeout or matrix.file.timeout,
        known_issues=options.entries(matrix),
        more_issues=options.known_issues,
        ignores_issues=options.no_known_issues,
        pytest_arguments=options.pytest_arguments,
        deselect=matrix.file.deselect,
        retries=options.retries,
        other_suites=options.suite,
        invocation=Invocation(front, options.words(), options.results, is_session),
    )


def leave_page(grid: Grid, results: Path) -> Grid:
    write_atomically(results / PAGE_FILE, reports.render(grid, "html"))
    say(f"Details: {results / PAGE_FILE}")
    return grid
