"""The writer-by-reader tables of `exchange` results."""

import re
from typing import NamedTuple, get_args

from paddle_matrix.config.schema import Loader
from paddle_matrix.grid.model import EXCHANGE_TESTS, Grid, Table, natural
from paddle_matrix.results.model import EXCHANGE, FAILING, PASSING, Case, Outcome

LOADERS: tuple[str, ...] = get_args(Loader)
NOT_WRITTEN = "not written"
WRONG_NUMBERS = "AssertionError"

_READ = re.compile(rf"{re.escape(EXCHANGE_TESTS)}read\.py::test_read\[(\w+)-([\w-]+)@(.+)\]")
_LEGEND = (
    "Models read with the right numbers, of all. F failed, ! crashed or hung, k known issue, "
    "i incompatible, x wrong numbers, w not written, s skipped."
)


class Read(NamedTuple):
    model: str
    loader: str
    writer: str


def parse_read(test: str) -> Read | None:
    found = _READ.fullmatch(test)
    return Read(*found.groups()) if found else None


def exchange_tables(grid: Grid) -> list[Table]:
    """For each loader, readers down and writers across."""
    loads: dict[str, dict[str, dict[str, list[Case]]]] = {}
    for column in grid.columns:
        for test, case in column.cases.items() if EXCHANGE in column.kinds else ():
            if read := parse_read(test):
                by_writer = loads.setdefault(read.loader, {}).setdefault(column.id, {})
                by_writer.setdefault(read.writer, []).append(case)
    tables = []
    for loader in sorted(loads, key=lambda name: (*LOADERS, name).index(name)):
        readers = sorted(loads[loader], key=natural)
        writers = sorted({each for row in loads[loader].values() for each in row}, key=natural)
        rows = [
            [reader, *(_score(loads[loader][reader].get(writer, [])) for writer in writers)]
            for reader in readers
        ]
        tables.append(
            Table(f"Exchange through {loader}", ["reader \\ writer", *writers], rows, _LEGEND)
        )
    return tables


def _score(cases: list[Case]) -> str:
    if not cases:
        return ""
    marks = sorted({mark for case in cases for mark in _marks(case)}, key="F!kixws".index)
    return f"{sum(case.outcome in PASSING for case in cases)}/{len(cases)}{''.join(marks)}"


def _marks(case: Case) -> str:
    if case.outcome in PASSING:
        return ""
    if case.outcome is Outcome.SKIPPED:
        return "w" if case.message.startswith(NOT_WRITTEN) else "s"
    mark = "F" if case.outcome in FAILING else "k" if case.outcome is Outcome.KNOWN else "i"
    if case.ended_process:
        return mark + "!"
    return mark + "x" * case.message.startswith(WRONG_NUMBERS)
