"""`census`."""

import fnmatch
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from paddle_matrix.census import rounds
from paddle_matrix.commands.options import flag
from paddle_matrix.commands.run import BatchOptions, leave_page
from paddle_matrix.config.cells import Cell
from paddle_matrix.config.matrix import Matrix
from paddle_matrix.errors import UsageError
from paddle_matrix.exchange.archive import CENSUS_FOLDER, writers_in
from paddle_matrix.grid.merge import grid_of
from paddle_matrix.grid.model import Grid
from paddle_matrix.kinds import CENSUS
from paddle_matrix.running.cell import Run
from paddle_matrix.running.job import Job
from paddle_matrix.running.repeating import Invocation


@dataclass(frozen=True, kw_only=True)
class CensusOptions(BatchOptions):
    writer: Sequence[str] = ()
    archive: Path | None = None

    def words(self) -> list[str]:
        return [*super().words(), *flag("--writer", *self.writer), *flag("--archive", self.archive)]


def census(options: CensusOptions) -> Grid | None:
    """The grid of this run's own cells. None for a shard that has nothing to run."""
    matrix, named, plan = options.choose()
    cells = matrix.exchange_cells(named) if options.patterns else _default_cells(matrix, named)
    if not cells:
        raise UsageError("Every cell named is unsupported. `paddle-matrix list` gives the reasons.")
    planned = CENSUS.cells(matrix, plan) if options.plan else []
    if options.archive and options.archive.exists() and not options.archive.is_dir():
        raise UsageError(f"--archive: {options.archive} is a file. Give a folder.")
    archive = options.archive and options.archive / CENSUS_FOLDER
    writers = _writers(options.writer, matrix, archive)
    # A session's options follow a `--`, and its cells are among them.
    front = [*options.front, "census", "--"] if options.front else ["paddle-matrix", "census"]
    job = Job(
        matrix,
        CENSUS.sources(matrix),
        timeout=options.timeout or matrix.file.timeout,
        kind=CENSUS,
        known_issues=options.entries(matrix),
        pytest_arguments=options.pytest_arguments,
        deselect=matrix.file.deselect,
        split=True,
        invocation=Invocation(front, options.words(), options.results),
    )
    run = Run.start(job, options.results, list(dict.fromkeys([*planned, *cells])), options.jobs)
    if not (share := options.share_of(cells)):
        return None
    results = rounds.census(run, share, writers, archive, resume=options.resume)
    return leave_page(grid_of(results), options.results)


def _default_cells(matrix: Matrix, cells: Sequence[Cell]) -> list[Cell]:
    """With --wheel, `cells` are the candidate's, and it may be for another device."""
    usual = [cell for cell in matrix.default_cells() if cell in cells]
    return usual or CENSUS.cells(matrix, cells)


def _writers(patterns: Sequence[str], matrix: Matrix, archive: Path | None) -> rounds.Writers:
    """A pattern also finds writers that have left the matrix, if the archive has them."""
    gone = [name for name in (writers_in(archive) if archive else ()) if name not in matrix.by_id]
    cells, archived = [], []
    for pattern in (word for each in patterns for word in each.split() or [each]):
        found = [name for name in gone if fnmatch.fnmatchcase(name.lower(), pattern.lower())]
        archived += found
        try:
            named = matrix.exchange_cells(matrix.select([pattern]))
        except UsageError as error:
            if not found:
                raise UsageError(f"--writer: {error}") from None
            named = []
        if not (named or found):
            raise UsageError(f"--writer: {pattern!r} names only unsupported cells. Give another.")
        cells += named
    return rounds.Writers(list(dict.fromkeys(cells)), archived)
