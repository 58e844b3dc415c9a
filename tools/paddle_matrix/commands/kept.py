"""A test's export, for `explain --test`: from its results, or else from running it again."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from paddle_matrix.commands.census import CensusOptions, census
from paddle_matrix.commands.exchange import ExchangeOptions, exchange
from paddle_matrix.commands.options import CellOptions
from paddle_matrix.commands.run import RunOptions, run
from paddle_matrix.config.cells import Cell
from paddle_matrix.errors import MatrixError, UsageError, suggest
from paddle_matrix.exchange.rounds import writer_of
from paddle_matrix.files import MIB, read_text, refuse_newer_format
from paddle_matrix.grid.model import Grid
from paddle_matrix.kinds import KINDS
from paddle_matrix.results.private import private_folder
from paddle_matrix.results.store import ABOUT_EXPORT_FILE, export_folder
from paddle_matrix.running.keeping import KEPT_SCHEMA, MAX_SIZE_OF_ONE
from paddle_matrix.text import natural, say

_CENSUS_TESTS, _EXCHANGE_TESTS = "suites/jobs/census_", "suites/jobs/exchange_"


class NoExport(MatrixError):
    """The test is not green, and left none."""


@dataclass(frozen=True)
class Kept:
    prefix: Path
    loader: str
    inputs: list[Path]


class _About(msgspec.Struct):
    schema: int
    loader: str = ""


def kept_export(test: str, cell: Cell, where: CellOptions, scratch: Path) -> Kept:
    if found := _find(test, cell, where.results):
        return found
    say(f"{where.results} has no export of that test, so it is run again.")
    grid = _run_again(test, cell, where, scratch)
    if found := _find(test, cell, scratch):
        return found
    column = grid.by_id.get(cell.id) if grid else None
    case = column.cases.get(test) if column else None
    if column is None or (case is None and not column.cases):
        raise MatrixError(f"--test: it did not run in {cell.id}: {column.reason if column else ''}")
    if case is None:
        raise UsageError(f"--test: {cell.id} has no test {test!r}. {suggest(test, column.cases)}")
    if case.failure is None:
        raise MatrixError(
            f"--test: it came out {case.outcome} in {cell.id}, with nothing to explain."
        )
    raise NoExport(
        f"--test: the test's outcome is `{case.outcome}` ({case.message}), but it left no model "
        "that `explain` can use. A model is kept only if the test runs it with one of this "
        f"tool's loaders, and it takes at most {MAX_SIZE_OF_ONE // MIB} MiB with its inputs. "
        "Export the model yourself, and run `paddle-matrix explain PATH`."
        + (f" It is the known issue {case.issue}." if case.issue else "")
    )


def _find(test: str, cell: Cell, results: Path) -> Kept | None:
    places = [kind.folder(results, cell.id) for kind in KINDS.values()]
    for place in (*places, *map(private_folder, places)):
        folder = export_folder(place, test)
        if (file := folder / ABOUT_EXPORT_FILE).is_file():
            try:
                about = msgspec.json.decode(read_text(file, limit=MIB), type=_About)
            except (msgspec.MsgspecError, RecursionError) as error:
                raise UsageError(f"{file}: is damaged ({error}). Run its cell again.") from None
            refuse_newer_format(file, about.schema, KEPT_SCHEMA)
            inputs = sorted(folder.glob("inputs-*.npz"), key=lambda each: natural(each.name))
            return Kept(folder / "model", about.loader, inputs)
    return None


def _run_again(test: str, cell: Cell, where: CellOptions, results: Path) -> Grid | None:
    """An id is all that the user gives, so its kind and its writer are read from it."""
    shared: dict[str, Any] = {**vars(where), "patterns": [cell.id], "results": results}
    only = ["--only-test", test]
    if test.startswith(_EXCHANGE_TESTS):
        return exchange(ExchangeOptions(**shared, pytest_arguments=only))
    if test.startswith(_CENSUS_TESTS):
        return census(
            CensusOptions(
                **shared, writer=[*filter(None, [writer_of(test)])], pytest_arguments=only
            )
        )
    return run(RunOptions(**shared, pytest_arguments=only))
