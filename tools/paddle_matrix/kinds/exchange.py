"""The results of `exchange`: one reader's loads of every writer's models."""

import functools
from collections.abc import Iterator, Mapping

import msgspec

from paddle_matrix.config.cells import Cell
from paddle_matrix.config.loaders import LOADERS
from paddle_matrix.config.matrix import Matrix
from paddle_matrix.config.promise import CHECKPOINT_LOADER, is_promised
from paddle_matrix.config.schema import BUILTIN_SUITES, Policy
from paddle_matrix.kinds.kind import Gap, Kind, wheel_options
from paddle_matrix.project.sources import Source, builtin_source, named_sources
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
    "Each entry is reads passed / reads tried. F failed, ! crashed or hung, k known issue, "
    "i incompatible, x wrong numbers, w not written, s skipped."
)


def _sources(matrix: Matrix) -> list[Source]:
    suites = matrix.file.exchange.suites or [BUILTIN_SUITES]
    return named_sources(matrix, "exchange.suites", suites, READ)


def _settings(matrix: Matrix) -> object:
    file, promise = matrix.file, msgspec.to_builtins(matrix.file.promise)
    return [promise, file.deselect, file.pytest_args] if file.exchange.own_suites else promise


def _command_for(cell: Cell) -> str:
    return f"paddle-matrix exchange{wheel_options(cell)}"


def _unread_writers(
    matrix: Matrix, policy: Policy, cell: Cell, record: Record, cases: TestResults
) -> Iterator[Gap]:
    """An exchange of a cell with itself alone is green, and shows nothing."""
    if not policy.exchange:
        return
    is_own = bool(matrix.file.exchange.own_suites)
    # With suites of its own, a project asks about those. A test that skipped has read nothing.
    reads = (case for case in cases.values() if case.subject.saved or not is_own)
    read = {c.subject.writer for c in reads if not is_own or c.outcome is not Outcome.SKIPPED}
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

    writers = matrix.exchange_cells(matrix.in_plan(matrix.cells))
    if unread := [each.id for each in writers if each.id not in read and is_owed(each)]:
        problem = (
            f"exchange did not read the {'files' if is_own else 'models'} of {some_of(unread)}"
        )
        yield Gap("missing", problem, "Run it on all the cells:", command=_command_for(cell))


def _tables(by_reader: Mapping[str, TestResults]) -> list[Table]:
    """For each loader, readers down and writers across."""
    loads: dict[tuple[bool, str], dict[str, dict[str, TestResults]]] = {}
    for reader, cases in by_reader.items():
        for test, case in cases.items():
            if case.subject.writer:
                way = not case.subject.saved, case.subject.loader
                by_writer = loads.setdefault(way, {}).setdefault(reader, {})
                by_writer.setdefault(case.subject.writer, {})[test] = case
    in_order = sorted(loads, key=lambda way: (way[0], ("", *LOADERS, way[1]).index(way[1])))
    return [_table(_title(*way), loads[way]) for way in in_order]


def _title(is_builtin: bool, loader: str) -> str:
    return (
        "Exchange"
        + (" of your files" if not is_builtin else "")
        + (f" through {loader}" if loader else "")
    )


def _table(title: str, loads: Mapping[str, Mapping[str, TestResults]]) -> Table:
    writers = sorted({each for row in loads.values() for each in row}, key=natural)
    rows, marks = [], {}
    for down, reader in enumerate(sorted(loads, key=natural)):
        rows.append([reader, *(_score(loads[reader].get(writer, {})) for writer in writers)])
        for across, writer in enumerate(writers, 1):
            if cases := loads[reader].get(writer):
                worst = functools.reduce(worse, cases.values())
                marks[down, across] = Mark(worst.outcome, reader, list(cases))
    header = ["reader \\ writer", *writers]
    return Table(title, header, rows, _LEGEND, marks)


def _score(loads: TestResults) -> str:
    if not (cases := list(loads.values())):
        return ""
    marks = sorted({mark for case in cases for mark in _marks(case)}, key="F!kixws".index)
    return f"{sum(case.outcome in PASSING for case in cases)}/{len(cases)}{''.join(marks)}"


def _marks(case: TestResult) -> str:
    if case.outcome in PASSING:
        return ""
    failed = "F" if case.outcome in FAILING else ""
    if case.failure and case.failure.stage == "export":
        return failed + "w"
    if case.outcome is Outcome.SKIPPED:
        return "s"
    mark = failed or ("k" if case.outcome is Outcome.KNOWN else "i")
    return (
        mark
        + ("!" if case.ended_process else "")
        + ("x" if case.failure and case.failure.mismatch else "")
    )


EXCHANGE = Kind(
    name="exchange",
    subfolder="exchange",
    sources=_sources,
    cells=Matrix.exchange_cells,
    settings=_settings,
    runs_one_test=True,
    resumes=False,
    required_by=lambda policy: bool(policy.exchange),
    gaps=_unread_writers,
    command="paddle-matrix exchange {} --writer matrix",
    has_quick_plan=True,
    command_for=_command_for,
    tables=_tables,
)
