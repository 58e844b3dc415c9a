"""`exchange`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from paddle_matrix.commands.options import CellOptions, flag
from paddle_matrix.commands.run import leave_page
from paddle_matrix.config.cells import Cell
from paddle_matrix.config.matrix import EVERYTHING, Matrix
from paddle_matrix.errors import UsageError
from paddle_matrix.exchange import rounds
from paddle_matrix.grid.merge import grid_of
from paddle_matrix.grid.model import Grid
from paddle_matrix.kinds import EXCHANGE
from paddle_matrix.project.sources import user_source
from paddle_matrix.running.cell import Run
from paddle_matrix.running.job import Job
from paddle_matrix.running.repeating import Invocation, split_only_tests


@dataclass(frozen=True, kw_only=True)
class ExchangeOptions(CellOptions):
    suite: Sequence[str] = ()
    writer: Sequence[str] = ()
    archive: Path | None = None
    write_only: bool = False
    read_only: bool = False
    pytest_arguments: Sequence[str] = ()

    def words(self) -> list[str]:
        own = [*flag("--writer", *self.writer), *flag("--archive", self.archive)]
        return [
            *flag("--suite", *self.suite),
            *super().words(),
            *own,
            *(["--read-only"] if self.read_only else []),
        ]


def exchange(options: ExchangeOptions) -> Grid:
    if (options.write_only or options.read_only) and not options.archive:
        raise UsageError("--write-only and --read-only need the models kept. Give --archive DIR.")
    matrix, cells, plan = options.choose()
    cells, plan = EXCHANGE.cells(matrix, cells), EXCHANGE.cells(matrix, plan)
    if not cells:
        raise UsageError("Every cell named is unsupported. `paddle-matrix list` gives the reasons.")
    writers = _further_writers(options, matrix, cells)
    only = split_only_tests(options.pytest_arguments)[0]
    if only:  # then only the writers of those tests matter
        named = dict.fromkeys(rounds.writer_of(test) for test in only)
        writers = [matrix.by_id[each] for each in named if each in matrix.by_id]
    # With no archive, a repeat of one reader needs the others to write.
    others = (options.patterns or [EVERYTHING]) if plan[1:] and not options.archive else []
    if others and options.wheel:  # where a pattern stands for the candidate's twins
        others = [" ".join(cell.id for cell in (*plan, *writers))]
    words = [*flag("--writer", *others), *options.words()]
    given = [user_source(options.suite, Path(), "--suite")] if options.suite else None
    sources = given or EXCHANGE.sources(matrix)
    is_own = not all(source.builtin for source in sources)
    job = Job(
        matrix,
        sources,
        timeout=options.timeout or matrix.file.timeout,
        kind=EXCHANGE,
        known_issues=options.entries(matrix),
        more_issues=options.known_issues,
        ignores_issues=options.no_known_issues,
        pytest_arguments=options.pytest_arguments,
        deselect=matrix.file.deselect if is_own else (),
        other_suites=options.suite,
        invocation=Invocation(("paddle-matrix", "exchange"), words, options.results),
    )
    results = rounds.exchange(
        Run.start(job, options.results, plan, options.jobs or 1, options.refresh),
        cells,
        options.archive,
        writers=writers,
        # A reader of an archive need not have written to it, unless a plan says so.
        planned=plan if (options.plan or not options.read_only) and not only else [],
        write=not options.read_only,
        read=not options.write_only,
    )
    grid = grid_of(results)
    if is_own and not any(case.subject.saved for each in results for case in each.cases.values()):
        grid.notes.append(
            "No test that uses a `@saved` function ran. `exchange` takes only those: "
            "see `from cellkit.exchange import saved` in the manual."
        )
    return grid if options.write_only else leave_page(grid, options.results)


def _further_writers(options: ExchangeOptions, matrix: Matrix, cells: list[Cell]) -> list[Cell]:
    """A candidate has to show that it reads what its device's releases saved."""
    if options.writer:
        return EXCHANGE.cells(matrix, matrix.select(options.writer))
    if not options.wheel or options.write_only or options.read_only:
        return []
    devices = {cell.axes["device"] for cell in cells}
    released = (c for c in matrix.cells if c.wheels.is_release and c.axes["device"] in devices)
    return EXCHANGE.cells(matrix, list(released))
