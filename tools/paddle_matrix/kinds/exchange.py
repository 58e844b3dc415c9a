"""The results of `exchange`: one reader's loads of every writer's models."""

import functools
from collections.abc import Iterator, Mapping

import msgspec

from paddle_matrix.config.cells import Cell
from paddle_matrix.config.loaders import LOADERS
from paddle_matrix.config.matrix import Matrix
from paddle_matrix.config.promise import CHECKPOINT_LOADER, is_promised
from paddle_matrix.config.schema import Policy
from paddle_matrix.kinds.kind import Gap, Kind, wheel_options
from paddle_matrix.project.sources import builtin_source
from paddle_matrix.results.model import (
    FAILING,
    PASSING,
    Outcome,
    Record,
    TestResult,
    TestResults,
    worse,
)
from paddle_matrix.text import Mark, Table, natural, some_of

WRITE = builtin_source("jobs", "exchange_write.py")
READ = builtin_source("jobs", "exchange_read.py")

_LEGEND = (
    "Models read with the right numbers, of all. F failed, ! crashed or hung, k known issue, "
    "i incompatible, x wrong numbers, w not written, s skipped."
)


def _how_to_run(cell: Cell) -> str:
    return f"Run `paddle-matrix exchange{wheel_options(cell)}` on all the cells."


def _unread_writers(
    matrix: Matrix, policy: Policy, cell: Cell, record: Record, cases: TestResults
) -> Iterator[Gap]:
    """An exchange of a cell with itself alone is green, and shows nothing."""
    if not policy.exchange:
        return
    read = {case.subject.writer for case in cases.values()}
    reader, promise = (cell.axes["ir"], cell.wheels.version), matrix.file.promise
    ways = (*LOADERS, CHECKPOINT_LOADER)

    def is_owed(writer: Cell) -> bool:
        if writer is cell:
            return True
        side = writer.axes["ir"], writer.wheels.version
        return (
            writer.axes["device"] == cell.axes["device"]
            and writer.wheels.is_release
            and any(is_promised(promise, name, writer=side, reader=reader) for name in ways)
        )

    writers = matrix.exchange_cells(matrix.cells)
    if unread := [each.id for each in writers if each.id not in read and is_owed(each)]:
        problem = f"exchange did not read the models of {some_of(unread)}"
        yield Gap("missing", problem, _how_to_run(cell))


def _tables(by_reader: Mapping[str, TestResults]) -> list[Table]:
    """For each loader, readers down and writers across."""
    loads: dict[str, dict[str, dict[str, TestResults]]] = {}
    for reader, cases in by_reader.items():
        for test, case in cases.items():
            if case.subject.writer:
                by_writer = loads.setdefault(case.subject.loader, {}).setdefault(reader, {})
                by_writer.setdefault(case.subject.writer, {})[test] = case
    in_order = sorted(loads, key=lambda name: (*LOADERS, name).index(name))
    return [_table(loader, loads[loader]) for loader in in_order]


def _table(loader: str, loads: Mapping[str, Mapping[str, TestResults]]) -> Table:
    writers = sorted({each for row in loads.values() for each in row}, key=natural)
    rows, marks = [], {}
    for down, reader in enumerate(sorted(loads, key=natural)):
        rows.append([reader, *(_score(loads[reader].get(writer, {})) for writer in writers)])
        for across, writer in enumerate(writers, 1):
            if cases := loads[reader].get(writer):
                worst = functools.reduce(worse, cases.values())
                marks[down, across] = Mark(worst.outcome, reader, list(cases))
    header = ["reader \\ writer", *writers]
    return Table(f"Exchange through {loader}", header, rows, _LEGEND, marks)


def _score(loads: TestResults) -> str:
    if not (cases := list(loads.values())):
        return ""
    marks = sorted({mark for case in cases for mark in _marks(case)}, key="F!kixws".index)
    return f"{sum(case.outcome in PASSING for case in cases)}/{len(cases)}{''.join(marks)}"


def _marks(case: TestResult) -> str:
    if case.outcome in PASSING:
        return ""
    failed = "F" * (case.outcome in FAILING)
    if case.failure and case.failure.stage == "export":
        return failed + "w"
    if case.outcome is Outcome.SKIPPED:
        return "s"
    mark = failed or ("k" if case.outcome is Outcome.KNOWN else "i")
    return mark + "!" * case.ended_process + "x" * bool(case.failure and case.failure.mismatch)


EXCHANGE = Kind(
    name="exchange",
    subfolder="exchange",
    sources=lambda matrix: [READ],
    cells=Matrix.exchange_cells,
    settings=lambda matrix: msgspec.to_builtins(matrix.file.promise),
    runs_one_test=True,
    resumes=False,
    required_by=lambda policy: policy.exchange,
    gaps=_unread_writers,
    how_to_run=_how_to_run,
    tables=_tables,
)
