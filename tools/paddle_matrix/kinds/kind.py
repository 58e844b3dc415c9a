"""Everything in which one kind of result differs from another."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from paddle_matrix.config.cells import Cell
from paddle_matrix.config.matrix import Matrix
from paddle_matrix.config.schema import Policy
from paddle_matrix.files import digest_of
from paddle_matrix.project.sources import Source
from paddle_matrix.results.model import Record, TestResults
from paddle_matrix.text import Table


@dataclass(frozen=True)
class Gap:
    """Something that a policy asks of a result, and that it lacks though no test failed."""

    refusal: str
    problem: str
    fix: str
    test: str | None = None
    command: str = ""  # that follows the fix


@dataclass(frozen=True, kw_only=True)
class Kind:
    name: str
    subfolder: str  # of the results

    # Running it
    sources: Callable[[Matrix], list[Source]]
    cells: Callable[[Matrix, Sequence[Cell]], list[Cell]]  # that stand for the ones asked for
    settings: Callable[[Matrix], object]  # what the matrix says of it, besides the cell
    runs_one_test: bool  # its command takes --only-test

    resumes: bool = True  # and --resume
    has_quick_plan: bool = False  # and --quick

    # Judging it
    is_judged_anew: bool = True  # from what it stores, when the known issues change
    required_by: Callable[[Policy], bool]
    gaps: Callable[[Matrix, Policy, Cell, Record, TestResults], Iterable[Gap]]
    command_for: Callable[[Cell], str]  # that gives a required cell this result
    command: str  # that gives a cell this result; {} stands for its id
    outside_signoff: tuple[str, ...] = ()  # the files of its tests, if sign-off has to ignore it

    # Showing it: from each cell's cases
    tables: Callable[[Mapping[str, TestResults]], list[Table]] = lambda by_cell: []
    summaries: Callable[[Mapping[str, Record]], list[Table]] = lambda by_cell: []  # from records

    def folder(self, results: Path, cell_id: str) -> Path:
        return results / self.subfolder / cell_id

    def matrix_digest(self, matrix: Matrix, cell: Cell) -> str:
        """Changes when the matrix says something else about this result, and only then."""
        file = matrix.file
        return digest_of([cell.digest, file.timeout, file.pass_env, self.settings(matrix)])


def wheel_options(cell: Cell) -> str:
    return f" --wheel FILE --label {cell.axes['paddle']}" if cell.wheels.file else ""
