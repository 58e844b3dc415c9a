"""`census`."""

import fnmatch
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from paddle_matrix.census import rounds
from paddle_matrix.census.hunting import hunt
from paddle_matrix.commands.options import flag
from paddle_matrix.commands.run import BatchOptions, leave_page
from paddle_matrix.config.cells import Cell
from paddle_matrix.config.loaders import ALL_LOADERS, CUSTOM_PREDICTOR, LOADERS, require_loaders
from paddle_matrix.config.matrix import Matrix
from paddle_matrix.errors import UsageError
from paddle_matrix.exchange.archive import CENSUS_FOLDER, require_own_folder, writers_in
from paddle_matrix.grid.merge import grid_of
from paddle_matrix.grid.model import Grid
from paddle_matrix.kinds import CENSUS, RANDOM
from paddle_matrix.kinds.census import CASES_ALONE
from paddle_matrix.results.store import write_empty_shard
from paddle_matrix.running.cell import Run
from paddle_matrix.running.job import Job
from paddle_matrix.running.repeating import Invocation


@dataclass(frozen=True, kw_only=True)
class CensusOptions(BatchOptions):
    writer: Sequence[str] = ()
    archive: Path | None = None
    loader: Sequence[str] = ()
    random: int | None = None  # how many graphs, in place of the cases
    seed: int | None = None

    def words(self) -> list[str]:
        reading = [*flag("--writer", *self.writer), *flag("--archive", self.archive)]
        return [*super().words(), *reading, *self.narrowing()]

    def narrowing(self) -> list[str]:
        """The flags that choose other tests than the whole census."""
        drawing = ["--random", str(self.random), "--seed", str(self.seed or 0)]
        return [*flag("--loader", *self.loader), *(drawing if self.random else ())]


def census(options: CensusOptions) -> Grid | None:
    """The grid of this run's own cells. None for a shard that has nothing to run."""
    _refuse_mistakes(options)
    kind, loaders = RANDOM if options.random else CENSUS, _loaders(options.loader)
    matrix, named, plan = options.choose()
    cells = matrix.exchange_cells(named) if options.patterns else _default_cells(matrix, named)
    if not cells:
        raise UsageError("Every cell named is unsupported. `paddle-matrix list` gives the reasons.")
    planned = kind.cells(matrix, plan) if options.plan else []
    archive = options.archive and options.archive / CENSUS_FOLDER
    writers = _writers(options.writer, matrix, archive)
    # A session's options follow a `--`, and its cells are among them.
    front = [*options.front, "census", "--"] if options.front else ["paddle-matrix", "census"]
    job = Job(
        matrix,
        [CASES_ALONE] if options.loader and kind is CENSUS else kind.sources(matrix),
        timeout=options.timeout or matrix.file.timeout,
        kind=kind,
        known_issues=options.entries(matrix),
        more_issues=options.known_issues,
        ignores_issues=options.no_known_issues,
        pytest_arguments=options.pytest_arguments,
        deselect=matrix.file.deselect,
        narrowing=[" ".join(words)] if (words := options.narrowing()) else [],
        parameters={"loaders": loaders},
        runs_workarounds=kind is CENSUS and not options.loader,
        split=True,
        invocation=Invocation(front, options.words(), options.results),
    )
    plan = list(dict.fromkeys([*planned, *cells]))
    run = Run.start(job, options.results, plan, options.jobs, options.refresh)
    if not (share := [cell.with_loaders(loaders) for cell in options.share_of(cells)]):
        write_empty_shard(options.results)
        return None
    if options.random:
        results = hunt(run, share, options.random, options.seed or 0, resume=options.resume)
    else:
        results = rounds.census(run, share, writers, archive, resume=options.resume)
    return leave_page(grid_of(results), options.results)


def _refuse_mistakes(options: CensusOptions) -> None:
    if options.archive:
        require_own_folder(options.archive)
    if options.seed is not None and not options.random:
        raise UsageError("--seed is for random graphs. Give --random N too.")
    if options.random and (options.writer or options.archive):
        other = "--writer" if options.writer else "--archive"
        raise UsageError(f"{other}: with --random, a cell reads only its own exports. Drop one.")


def _loaders(names: Sequence[str]) -> list[str]:
    """In the table's order."""
    if CUSTOM_PREDICTOR in require_loaders(names, "--loader"):
        raise UsageError(f"--loader: {CUSTOM_PREDICTOR} is for `check --predictor`. Name another.")
    return [name for name in ALL_LOADERS if name in (names or LOADERS)]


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
