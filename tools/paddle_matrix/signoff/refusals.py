"""Every ground on which a sign-off is refused, each with what to do about it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from packaging.utils import canonicalize_name
from packaging.version import Version

from paddle_matrix.across.promise import is_promised
from paddle_matrix.across.sources import READ
from paddle_matrix.config.candidate import WheelFile
from paddle_matrix.config.cells import Cell
from paddle_matrix.config.known_issues import Entry
from paddle_matrix.config.selectors import matches_test
from paddle_matrix.grid.exchange_view import LOADERS, parse_read
from paddle_matrix.grid.model import EXCHANGE_TESTS, Column, Grid
from paddle_matrix.results.model import EXCHANGE, FAILING, SUITES, Outcome, Record, Status
from paddle_matrix.running.cell import matrix_digest
from paddle_matrix.running.job import suites_digest
from paddle_matrix.running.sources import sources_of
from paddle_matrix.signoff.requirements import Requirements
from paddle_matrix.text import some_of

# The evidence is not what it claims to be. No waiver covers that.
EVIDENCE = "evidence"


@dataclass(frozen=True)
class Refusal:
    kind: str
    cell: str
    problem: str
    fix: str
    test: str | None = None


def find_refusals(
    grid: Grid, required: Requirements, known: Sequence[Entry], wheels: Sequence[WheelFile]
) -> Iterator[Refusal]:
    digests = {
        SUITES: suites_digest(sources_of(required.matrix), known),
        EXCHANGE: suites_digest([READ], known),
    }
    cells = list(dict.fromkeys([*required.cells, *required.exchange_cells]))
    for cell in cells:
        column = grid.by_id[cell.id]
        yield from _not_passed(cell, column)
        yield from _skipped_suites(column, required.policy.suites)
        for file in column.changed:
            problem = f"{file} is damaged, or was changed after its run"
            yield Refusal(EVIDENCE, cell.id, problem, _again(cell))
        for record in column.records.values():
            if record.observed:
                yield from _stale(cell, record, required, digests.get(record.kind), wheels)
    for cell in required.exchange_cells:
        yield from _unread_writers(cell, grid.by_id[cell.id], required)
    yield from _mixed_wheels([grid.by_id[cell.id] for cell in cells])
    yield from _worse_than_baseline(grid, {cell.id for cell in cells})
    for column in grid.columns:
        if column.unreadable:
            fix = "It may be a required cell's latest result: fetch it again, or remove it."
            yield Refusal(EVIDENCE, column.id, column.reason, fix)


def _again(cell: Cell, kind: str = SUITES) -> str:
    if kind == EXCHANGE:
        return "Run `paddle-matrix exchange` on all the cells."
    wheel = f" --wheel FILE --label {cell.axes['paddle']}" if cell.wheels.file else ""
    return f"Run it: paddle-matrix run {cell.id}{wheel}"


def _not_passed(cell: Cell, column: Column) -> Iterator[Refusal]:
    for kind, status in column.kinds.items():
        if status not in (Status.PASSED, Status.FAILED):
            fix = _again(cell, kind)
            if not column.changed and status is not Status.BROKEN and cell.device.probe:
                fix = f"It needs a machine with {cell.axes['device']}. {fix}"
            yield Refusal(status, cell.id, column.reason, fix)
    for test, case in sorted(column.cases.items()):
        if case.outcome in FAILING:
            fix = f"Fix it, or waive it. Repeat: {column.command(test)}"
            yield Refusal("failed", cell.id, f"{case.outcome}: {case.message}", fix, test)
        elif case.outcome is Outcome.FLAKY:
            fix = "Find out why it failed once, then run the cell afresh; or waive it."
            yield Refusal("flaky", cell.id, case.message, fix, test)


def _skipped_suites(column: Column, patterns: Sequence[str]) -> Iterator[Refusal]:
    record = column.records.get(SUITES)
    if record is None or record.obstacle or record.filters or not column.cases:
        return  # refused on that ground already
    for pattern in patterns:
        by_file: dict[str, list[str]] = {}
        for test in column.cases:
            if matches_test(pattern, test) and not test.startswith(EXCHANGE_TESTS):
                by_file.setdefault(test.partition("::")[0], []).append(test)
        if not by_file:
            problem = f"no test of the required suite {pattern!r} ran"
            yield Refusal("skipped", column.id, problem, "Correct the policy's `suites`.", pattern)
        for file, tests in sorted(by_file.items()):
            if all(column.cases[test].outcome is Outcome.SKIPPED for test in tests):
                problem = f"a required suite was skipped: {column.cases[tests[0]].message}"
                fix = "Provide what it needs, and run the cell again; or waive it."
                yield Refusal("skipped", column.id, problem, fix, file)


def _stale(
    cell: Cell,
    record: Record,
    required: Requirements,
    suites: str | None,
    wheels: Sequence[WheelFile],
) -> Iterator[Refusal]:
    again = _again(cell, record.kind)
    if record.filters:
        problem = f"the run was filtered ({'; '.join(record.filters)})"
        yield Refusal("filtered", cell.id, problem, f"It has to run whole. {again}")
    elif record.suites_digest != suites:
        problem = "it ran another version of the suites or of the known issues"
        yield Refusal(EVIDENCE, cell.id, problem, again)
    if record.matrix_digest != matrix_digest(required.matrix, cell, record.kind):
        problem = f"it ran under another matrix: {required.matrix.path} now defines it otherwise"
        yield Refusal(EVIDENCE, cell.id, problem, again)
    wheel = record.wheel
    if wheel is None or (cell.wheels.is_release and not _is_release(wheel.version, cell)):
        yield Refusal(EVIDENCE, cell.id, "it ran another wheel than the release's", again)
    elif cell.axes["paddle"] == required.subject and wheels:
        name = canonicalize_name(wheel.distribution)
        if all((each.distribution, each.sha256) != (name, wheel.sha256) for each in wheels):
            problem = f"it ran another wheel ({wheel.sha256[:12]}) than any given with --wheel"
            yield Refusal(EVIDENCE, cell.id, problem, again)


def _is_release(version: str, cell: Cell) -> bool:
    return Version(version).public == Version(cell.wheels.version).public


def _mixed_wheels(columns: Sequence[Column]) -> Iterator[Refusal]:
    """One label, device and Python is one file; and one label and device is one commit."""
    builds: dict[tuple[str, ...], dict[str, list[str]]] = {}
    for column in columns:
        for record in column.records.values():
            if record.wheel and record.observed:
                build = column.axes["paddle"], column.axes["device"]
                python = str(record.observed.get("python")).rpartition(".")[0]
                commit = str(record.observed.get("commit"))
                file = (*build, python, record.wheel.hashed)
                builds.setdefault(file, {}).setdefault(record.wheel.sha256, []).append(column.id)
                builds.setdefault(build, {}).setdefault(commit, []).append(column.id)
    for (label, device, *_), seen in builds.items():
        if len(seen) > 1:
            which = "; ".join(f"{key[:12]} in {some_of(cells)}" for key, cells in seen.items())
            problem = f"the evidence mixes wheels: {which}"
            yield Refusal(EVIDENCE, f"{device} {label}", problem, "Run them all on one wheel.")


def _unread_writers(cell: Cell, column: Column, required: Requirements) -> Iterator[Refusal]:
    """An exchange of a cell with itself alone is green, and shows nothing."""
    if column.kinds.get(EXCHANGE) not in (Status.PASSED, Status.FAILED):
        return
    matrix = required.matrix
    read = {each.writer for each in map(parse_read, column.cases) if each}
    unread = [
        writer.id
        for writer in matrix.exchange_cells(matrix.cells)
        if writer.id not in read
        and writer.axes["device"] == cell.axes["device"]
        and (writer.wheels.is_release or writer is cell)
        and any(
            is_promised(
                matrix.file.promise,
                loader,
                writer=(writer.axes["ir"], writer.wheels.version),
                reader=(cell.axes["ir"], cell.wheels.version),
            )
            for loader in LOADERS
        )
    ]
    if unread:
        problem = f"exchange did not read the models of {some_of(unread)}"
        yield Refusal("missing", cell.id, problem, _again(cell, EXCHANGE))


def _worse_than_baseline(grid: Grid, cells: set[str]) -> Iterator[Refusal]:
    comparison = grid.comparison
    if comparison is None:
        return
    if cells.isdisjoint(comparison.compared):
        problem = f"{comparison.against} has no cell to compare a required one with"
        yield Refusal(EVIDENCE, "baseline", problem, "Give the grid of an earlier sign-off.")
    for change in comparison.changes:
        if change.cell not in cells or change.cell in comparison.lost:
            continue
        if change.kind == "regression":
            problem = f"{change.before} in the baseline, {change.after} now"
            yield Refusal(change.kind, change.cell, problem, "Fix it, or waive it.", change.test)
        elif change.kind == "vanished":
            fix = "Bring the test back, or waive its removal."
            yield Refusal(change.kind, change.cell, "in the baseline, gone now", fix, change.test)
