"""`census`."""

import fnmatch
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from paddle_matrix import system
from paddle_matrix.census import rounds
from paddle_matrix.census.conversions import MODULES, ConversionCensus
from paddle_matrix.census.random_graphs import run_random_graphs
from paddle_matrix.check.routes import open_runner
from paddle_matrix.commands.options import flag
from paddle_matrix.commands.run import BatchOptions, leave_page
from paddle_matrix.config.cells import Cell
from paddle_matrix.config.loaders import (
    ALL_LOADERS,
    CUSTOM_PREDICTOR,
    GRADIENT,
    LOADERS,
    require_loaders,
)
from paddle_matrix.config.matrix import Matrix
from paddle_matrix.errors import MatrixError, UsageError
from paddle_matrix.exchange.archive import CENSUS_FOLDER, require_own_folder, writers_in
from paddle_matrix.grid.merge import grid_of
from paddle_matrix.grid.model import Grid
from paddle_matrix.kinds import CENSUS, CONVERSIONS, RANDOM
from paddle_matrix.kinds.census import CASES_ALONE
from paddle_matrix.results.model import Result, decide
from paddle_matrix.results.store import write_empty_shard, write_result
from paddle_matrix.running.batch import await_results
from paddle_matrix.running.cell import Run
from paddle_matrix.running.findings import Broken
from paddle_matrix.running.job import Job
from paddle_matrix.running.records import as_it_ran, pending_record
from paddle_matrix.running.repeating import Invocation


@dataclass(frozen=True, kw_only=True)
class CensusOptions(BatchOptions):
    writer: Sequence[str] = ()
    archive: Path | None = None
    loader: Sequence[str] = ()
    random: int | None = None  # how many graphs, in place of the cases
    seed: int | None = None
    convert: bool = False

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
    if options.convert:
        return _conversions(options, matrix, cells)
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
    run = Run.start(job, options.results, plan, options.jobs or 1, options.refresh)
    if not (share := [cell.with_loaders(loaders) for cell in options.share_of(cells)]):
        write_empty_shard(options.results)
        return None
    if options.random:
        results = run_random_graphs(
            run, share, options.random, options.seed or 0, resume=options.resume
        )
    else:
        results = rounds.census(run, share, writers, archive, resume=options.resume)
    return leave_page(grid_of(results), options.results)


def _conversions(options: CensusOptions, matrix: Matrix, cells: Sequence[Cell]) -> Grid:
    """By default for the newest release."""
    cells = [each for each in cells if each.axes["ir"] == "pir" and each.device.place == "cpu"]
    cells = cells if options.patterns else [c for c in cells if c.axes["paddle"] == matrix.newest]
    if not cells:
        raise UsageError("--convert needs a CPU cell with PIR, as in pir-cpu-ast-3.3.1. Name one.")
    asked = options.pytest_arguments
    if len(asked) % 2 or any(each != "-k" for each in asked[::2]):
        raise UsageError("--convert runs no pytest. After `--` it takes only `-k TEXT`.")
    filters, entries = [" ".join(asked)] if asked else [], options.entries(matrix)
    pending = {
        cell: pending_record(
            CONVERSIONS, matrix, cell, command=CONVERSIONS.command.format(cell.id), filters=filters
        )
        for cell in cells
    }
    folders = {cell: CONVERSIONS.folder(options.results, cell.id) for cell in cells}
    await_results(options.results, {folders[cell]: pending[cell] for cell in cells})
    results = []
    for cell in cells:
        counting = ConversionCensus(matrix, cell, entries, options.timeout, asked[1::2])
        with open_runner(matrix, options.timeout, modules=MODULES) as runner:
            try:
                cases = counting.run(runner, min(options.jobs or 1, system.usable_cores()))
            except Broken as broken:
                raise MatrixError(f"--convert: a cell cannot run: {broken}") from None
            calls, verdict = runner.calls(cell), decide(cases)
        record = as_it_ran(
            pending[cell], cell, calls.environment, calls.launcher.variables, calls.observed
        )
        record = replace(record, status=verdict.status, reason=verdict.reason)
        results.append(calls.secrets.scrub_result(Result(record, cases)))
        write_result(folders[cell], results[-1])
    return leave_page(grid_of(results), options.results)


def _refuse_mistakes(options: CensusOptions) -> None:
    others = (options.random, options.writer, options.archive, options.loader, options.shard)
    if options.convert and (any(others) or options.resume):
        raise UsageError(
            "--convert takes only cells, -j, --results, --timeout and --wheel. Drop the rest."
        )
    if options.archive:
        require_own_folder(options.archive)
    if GRADIENT in options.loader and (options.random or options.writer or options.archive):
        raise UsageError(f"--loader {GRADIENT} takes only a cell's own cases. Run it by itself.")
    if options.seed is not None and not options.random:
        raise UsageError("--seed is for random graphs. Give --random N too.")
    if options.random and (options.writer or options.archive):
        other = "--writer" if options.writer else "--archive"
        raise UsageError(f"{other}: with --random, a cell reads only its own exports. Drop one.")


def _loaders(names: Sequence[str]) -> list[str]:
    """In the table's order."""
    if CUSTOM_PREDICTOR in require_loaders([e for e in names if e != GRADIENT], "--loader"):
        raise UsageError(f"--loader: {CUSTOM_PREDICTOR} is for `check --predictor`. Name another.")
    return [name for name in (*ALL_LOADERS, GRADIENT) if name in (names or LOADERS)]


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
