"""Merges what was found into a grid, and judges it against the plan."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from paddle_matrix.grid.foreign import foreign_columns
from paddle_matrix.grid.model import Column, Grid, axes_order
from paddle_matrix.kinds import KINDS
from paddle_matrix.results.attempts import cases_of, have_same_evidence, merged
from paddle_matrix.results.discovery import Found
from paddle_matrix.results.junit_reader import Report
from paddle_matrix.results.model import (
    SUITES,
    Planned,
    Record,
    Result,
    Status,
    TestResults,
    Verdict,
    decide,
)
from paddle_matrix.results.plan import unpack
from paddle_matrix.results.store import JUNIT_FILE, RECORD_FILE
from paddle_matrix.text import natural, quoted

_Key = tuple[str, str]  # a cell's id, and the kind of result
_PAIR = (JUNIT_FILE, RECORD_FILE)


@dataclass
class _Evidence:
    """Everything that was found of one kind of result of one cell."""

    planned: Planned | None = None
    planner: Record | None = None  # another cell's, of the run that planned it
    reports: list[Found] = field(default_factory=list)
    records: list[Found] = field(default_factory=list)
    damaged: list[Found] = field(default_factory=list)


def merge(found: Sequence[Found], plan: Iterable[tuple[Planned, str]] = ()) -> Grid:
    """`plan` names cells and kinds that must be there, besides those that the runs name."""
    evidence: dict[_Key, _Evidence] = defaultdict(_Evidence)
    found = sorted(found, key=lambda each: each.path)
    intact = [e for e in found if e.report.record and not e.report.problem]
    for each in intact:
        record = _record(each)
        own = evidence[record.id, record.kind]
        (own.records if each.is_record else own.reports).append(each)
        own.planned = own.planned or Planned(record.id, record.axes)
    plans, lost_plans = _plans_of([_record(each) for each in intact])
    for entry, planner in plans:
        other = evidence[entry.id, planner.kind]
        other.planner = planner
        # Where two matrices disagree, a cell that one of them runs is expected.
        if other.planned is None or entry.unsupported is None:
            other.planned = entry
    for entry, kind in plan:
        evidence[entry.id, kind].planned = entry

    foreign = []
    pairs = [e for e in found if e.report.cell_id and e.path.name.lower() in _PAIR]
    by_folder = {each.path.parent: each.report for each in reversed(pairs)}
    for each in found:
        if each.report.record and not each.report.problem:
            continue
        if key := _owner(each, by_folder.get(each.path.parent), evidence):
            evidence[key].damaged.append(each)
        else:
            foreign.append(each)

    by_cell: dict[str, dict[str, _Evidence]] = defaultdict(dict)
    for cell_id, kind in sorted(evidence, key=lambda key: (key[1] != SUITES, key[1])):
        by_cell[cell_id][kind] = evidence[cell_id, kind]
    cells = sorted((_column(*item) for item in by_cell.items()), key=_column_order)
    return Grid([*cells, *lost_plans, *foreign_columns(foreign, taken=by_cell.keys())])


def _plans_of(records: Sequence[Record]) -> tuple[list[tuple[Planned, Record]], list[Column]]:
    """What the runs were asked for, and a missing column for each plan that no record carries."""
    entries = [(entry, record) for record in records for entry in record.plan]
    carriers: dict[tuple[str, int, str], tuple[str, Record]] = {}
    reported: dict[tuple[str, int, str], set[str]] = defaultdict(set)
    for record in records:
        if plan := record.large_plan:
            key = plan.digest, plan.size, record.kind
            if plan.packed:
                carriers[key] = plan.packed, record
            reported[key].add(record.id)
    lost = []
    for key, cells in reported.items():
        digest, size, _ = key
        if key in carriers:
            packed, carrier = carriers[key]
            entries += [(entry, carrier) for entry in unpack(packed)]
        elif len(cells) < size:
            reason = (
                f"{size - len(cells)} of {size} planned cells have no result; --plan names them"
            )
            lost.append(Column(f"(plan {digest})", Status.MISSING, reason))
    return entries, lost


def grid_of(results: Iterable[Result]) -> Grid:
    """The grid of results that are at hand, with no plan but themselves."""
    columns = [
        Column(
            result.record.id,
            result.record.status,
            result.record.reason,
            result.record.axes,
            result.cases,
            by_kind={result.record.kind: result.cases},
            records={result.record.kind: result.record},
            kinds={result.record.kind: result.record.status},
        )
        for result in results
    ]
    return Grid(sorted(columns, key=_column_order))


def _column_order(column: Column) -> tuple[object, ...]:
    return *axes_order(column), natural(column.id), column.id


def _owner(each: Found, twin: Report | None, known: Collection[_Key]) -> _Key | None:
    """The cell of a file that is damaged or has no record: by its contents, else by its place.

    `twin` is what the other file of a result's pair in the same folder says.
    """
    report, folder = each.report, each.path.parent
    by_place = (name for name, each in KINDS.items() if each.subfolder == folder.parent.name)
    kind = report.kind or next(by_place, SUITES)
    if report.cell_id and (report.cell_id, kind) in known:
        return report.cell_id, kind
    if twin and twin.cell_id and each.path.name.lower() in _PAIR:
        return twin.cell_id, twin.kind or kind
    if report.cell_id:
        return report.cell_id, kind
    names = (
        [each.path.stem, folder.name]
        if each.path.name.lower() in _PAIR or report.unreadable
        else []
    )
    return next(((name, kind) for name in names if (name, kind) in known), None)


def _column(cell_id: str, kinds: dict[str, _Evidence]) -> Column:
    column = Column(cell_id, Status.MISSING)
    verdicts = []
    for kind, evidence in kinds.items():
        verdict = _add_kind(column, kind, evidence)
        column.kinds[kind] = verdict.status
        prefix = f"{kind}: " if len(kinds) > 1 and kind != SUITES and verdict.reason else ""
        verdicts.append(Verdict(verdict.status, prefix + verdict.reason))
    worst = min(verdicts, key=lambda verdict: list(Status).index(verdict.status))
    column.status, column.reason = worst.status, worst.reason
    return column


def _add_kind(column: Column, kind: str, evidence: _Evidence) -> Verdict:
    if evidence.planned:
        column.axes = evidence.planned.axes
    column.files |= {str(each.path): each.sha256 for each in evidence.reports}
    column.changed += _changed_files(evidence)
    attempts = {_record(each).attempt: each for each in evidence.reports}
    in_order = sorted(attempts.values(), key=lambda each: _precedence(_record(each)))
    lost = [each for each in evidence.records if _record(each).attempt not in attempts]
    latest = max([*in_order, *lost], key=lambda each: _precedence(_record(each)), default=None)

    cases: TestResults = {}
    obstacle = None
    if latest is None:
        unsupported = evidence.planned and evidence.planned.unsupported
        obstacle = Verdict(Status.MISSING, "planned, but no result came")
        obstacle = Verdict(Status.UNSUPPORTED, unsupported) if unsupported else obstacle
        if (planner := evidence.planner) and planner.command:
            own, other = (f" {quoted(name)} " for name in (column.id, planner.id))
            column.planned_commands[kind] = f"{planner.command} ".replace(other, own, 1).rstrip()
    else:
        record = column.records[kind] = _record(latest)
        if latest.anew and (latest.anew.stored or latest.anew.awaiting or latest.anew.problem):
            column.anew[kind] = latest.anew
        if not latest.is_record:
            cases, obstacle = _with_earlier_failures(latest, [*in_order, *lost]), record.obstacle
        elif record.status is Status.UNSUPPORTED:
            obstacle = record.obstacle
        else:
            obstacle = Verdict(Status.MISSING, f"it ran, but its {JUNIT_FILE} was not found")
    if evidence.damaged:
        first = evidence.damaged[0]
        problem = first.report.problem or "not a cell's own report, so it proves nothing"
        obstacle = Verdict(Status.BROKEN, f"{first.path}: {problem}")
    column.by_kind[kind] = cases
    column.cases = column.cases | cases if column.cases else cases
    return decide(cases, obstacle)


def _record(found: Found) -> Record:
    assert found.report.record is not None
    return found.report.record


def _precedence(record: Record) -> tuple[bool, str, str]:
    """The later attempt stands. A machine that lacks the device made no attempt."""
    return record.status is not Status.UNAVAILABLE, record.started, record.attempt


def _changed_files(evidence: _Evidence) -> list[str]:
    """A `cell.json` and its report vouch for each other, down to the byte."""
    changed = {str(each.path) for each in evidence.damaged}
    for record_file in evidence.records:
        written = _record(record_file)
        for report in evidence.reports:
            if _record(report).attempt == written.attempt:
                if replace(written, junit_sha256=None) != (report.written or _record(report)):
                    changed.add(str(record_file.path))
                elif written.junit_sha256 != report.sha256:
                    changed.add(str(report.path))
    return sorted(changed)


def _with_earlier_failures(latest: Found, others: Sequence[Found]) -> TestResults:
    """A failure on the same evidence stays, whichever attempt a runner's clock puts last."""
    cases = latest.report.cases
    for other in others:
        if other is not latest and have_same_evidence(_record(other), _record(latest)):
            earlier = cases_of(Result(_record(other), other.report.cases))
            cases = merged(earlier, cases, is_whole=True)
    return cases
