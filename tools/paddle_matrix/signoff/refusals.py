"""Every ground on which a sign-off is refused, each with what to do about it."""

import datetime
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from paddle_matrix.config.cells import Cell
from paddle_matrix.config.known_issues import Entry
from paddle_matrix.config.schema import Policy
from paddle_matrix.grid.model import Column, Grid
from paddle_matrix.grid.views import HOW_TO_TEST_INSTALLED, not_installed
from paddle_matrix.kinds import CHECK, KINDS, SUITES
from paddle_matrix.kinds.kind import Kind
from paddle_matrix.results.model import FAILING, NOT_GREEN, Outcome, Record, Status
from paddle_matrix.signoff.models import CurrentModels
from paddle_matrix.signoff.requirements import Requirements
from paddle_matrix.signoff.staleness import CurrentInputs
from paddle_matrix.text import command_line, plural, some_of

# The evidence is not what it claims to be. No waiver covers that.
EVIDENCE = "evidence"


@dataclass(frozen=True)
class Refusal:
    kind: str
    cell: str
    problem: str
    fix: str
    test: str | None = None
    command: str = ""  # with which `fix` ends

    @property
    def advice(self) -> str:
        return self.fix.removesuffix(self.command).rstrip()


@dataclass(frozen=True)
class Reruns:
    """Commands whose results this sign-off will find and accept."""

    options: Sequence[str]  # that name its matrix and its folder of results
    is_quick: bool

    def with_options(self, command: str, kind: Kind) -> str:
        quick = ["--quick"] if self.is_quick and kind.has_quick_plan else []
        return f"{command} {command_line([*self.options, *quick])}".rstrip()

    def refusal(self, ground: str, cell: Cell, problem: str, kind: str, first: str = "") -> Refusal:
        known = KINDS.get(kind, SUITES)
        command = self.with_options(known.command_for(cell), known)
        fix = f"{first} Run it: {command}".lstrip()
        return Refusal(ground, cell.id, problem, fix, command=command)


def find_refusals(
    grid: Grid, required: Requirements, known: Sequence[Entry], today: CurrentInputs, reruns: Reruns
) -> Iterator[Refusal]:
    models = CurrentModels(required.matrix)
    columns = _columns_that_count(grid, required, models)
    cells = list(columns)
    for device, reason in required.devices_without_cells.items():
        problem = f"the policy names this device, but it has no cell: {reason}"
        fix = f"Give it one in {required.matrix.path}, take it out of the policy, or waive it."
        yield Refusal("missing", device, problem, fix)
    for cell, column in columns.items():
        yield from _not_passed(cell, column, reruns)
        yield from _stale_issues(column, required.policy, known)
        for file in column.changed:
            problem = f"{file} is damaged, or was changed after its run"
            yield reruns.refusal(EVIDENCE, cell, problem, SUITES.name)
        for name, record in column.records.items():
            is_required = name not in KINDS or KINDS[name].required_by(required.policy)
            if not is_required and column.kinds[name] is Status.PASSED:
                continue  # such as a slice of the census: nothing rests on it
            if name in KINDS and column.kinds[name] in (Status.PASSED, Status.FAILED):
                cases = column.by_kind[name]
                for gap in KINDS[name].gaps(required.matrix, required.policy, cell, record, cases):
                    command = gap.command and reruns.with_options(gap.command, KINDS[name])
                    fix = f"{gap.fix} {command}".rstrip()
                    yield Refusal(gap.refusal, cell.id, gap.problem, fix, gap.test, command)
            if name == CHECK.name and record.observed:
                yield from _other_models(cell, record, models, reruns, is_required=is_required)
            if record.observed:
                yield from _filtered(cell, record, reruns)
                if record.from_checkout:
                    problem = f"it did not test {not_installed(record.from_checkout)}"
                    yield Refusal("off-label", cell.id, problem, HOW_TO_TEST_INSTALLED)
                for problem in today.differences(cell, record):
                    yield reruns.refusal(EVIDENCE, cell, problem, name)
    yield from _mixed_wheels([*columns.values()])
    yield from _worse_than_baseline(grid, {cell.id for cell in cells})
    for column in grid.columns:
        if column.unreadable:
            fix = "It may be a required cell's latest result: fetch it again, or remove it."
            yield Refusal(EVIDENCE, column.id, column.reason, fix)
        elif column.is_of_check and column.status is not Status.PASSED:
            fix = "Mend the model. For a waiver, give the results that `check --results` keeps."
            yield Refusal(EVIDENCE, column.id, f"this check is not green: {column.reason}", fix)


def _columns_that_count(
    grid: Grid, required: Requirements, models: CurrentModels
) -> dict[Cell, Column]:
    """The policy's cells. A check names its own cells, and a red one counts wherever it ran."""
    whole = (own for kind, own in required.by_kind.items() if kind != CHECK.name)
    columns = {cell: grid.by_id[cell.id] for own in whole for cell in own}
    for cell in (each for each in required.matrix.cells if each not in columns):
        column = grid.by_id.get(cell.id)
        if column is None or CHECK.name not in column.kinds:
            continue
        record = column.records.get(CHECK.name)
        is_red = column.kinds[CHECK.name] in NOT_GREEN
        is_red = is_red and not (record and models.is_left_over(cell, record))
        if is_red or cell in required.by_kind.get(CHECK.name, ()):
            columns[cell] = column.only(CHECK.name)
    return columns


def _other_models(
    cell: Cell, record: Record, models: CurrentModels, reruns: Reruns, *, is_required: bool
) -> Iterator[Refusal]:
    if is_required and (lacking := models.not_run(cell, record)):
        problem = f"it was not checked as the matrix now asks: {some_of(lacking)}"
        yield reruns.refusal("missing", cell, problem, CHECK.name)
    for problem in models.differences(record):
        yield reruns.refusal(EVIDENCE, cell, problem, CHECK.name)


def _not_passed(cell: Cell, column: Column, reruns: Reruns) -> Iterator[Refusal]:
    for kind, status in column.kinds.items():
        if status not in (Status.PASSED, Status.FAILED):
            needs = ""
            if not column.changed and status is not Status.BROKEN and cell.device.probe:
                needs = f"It needs a machine with {cell.axes['device']}."
            # The column's reason is that of its worst kind.
            record = column.records.get(kind)
            reason = record.reason if record else "planned, but no result came"
            problem = column.reason if status is column.status else reason
            yield reruns.refusal(status, cell, problem, kind, needs)
    for kind, anew in column.anew.items():
        if anew.problem:
            yield Refusal(EVIDENCE, cell.id, anew.problem, "Sign off where that file is.")
        if anew.awaiting:
            problem = f"the known issues now ask for {plural(len(anew.awaiting), 'more test')}"
            if anew.command:
                fix = f"Run only those: {anew.command}"
                yield Refusal("missing", cell.id, problem, fix, command=anew.command)
            else:
                yield reruns.refusal("missing", cell, problem, kind)
    awaiting = {test for anew in column.anew.values() for test in anew.awaiting}
    for test, case in sorted(column.cases.items()):
        if test in awaiting:
            continue
        if case.outcome in FAILING:
            how = "" if case.outcome is Outcome.FAILED else f"{case.outcome}: "
            problem, command = how + case.message, column.command(test)
            fix = f"Fix it or waive it. To run it again: {command}"
            yield Refusal("failed", cell.id, problem, fix, test, command)
        elif case.outcome is Outcome.FLAKY:
            fix = "Find out why it failed once, then run the cell afresh; or waive it."
            yield Refusal("flaky", cell.id, case.message, fix, test)
        elif case.off_label:
            fix = "Leave the IR mode, device and graph mode to the cell; or waive it."
            yield Refusal("off-label", cell.id, case.message, fix, test)
        elif case.withheld:
            names = ", ".join(case.withheld)
            problem = f"it skipped ({case.message}). {names} was set, but kept out of the cell"
            fix = f"Add {names} to `pass_env` in the matrix, and run the cell again; or waive it."
            yield Refusal("skipped", cell.id, problem, fix, test)


def _stale_issues(column: Column, policy: Policy, known: Sequence[Entry]) -> Iterator[Refusal]:
    """One for each entry. An expired one counts only where it excuses a failure."""
    today = datetime.datetime.now(datetime.UTC).date()
    tests = {(case.issue, case.outcome): test for test, case in sorted(column.cases.items())}
    for entry in known:
        issue = entry.issue
        named = f"the known issue {issue.id}" + (f" of {issue.owner}" if issue.owner else "")
        test = tests.get((issue.id, Outcome.KNOWN))
        if test and "expired" in policy.refuse_issues and issue.expires and issue.expires < today:
            fix = f"Fix the fault, or renew the entry in {entry.path}."
            yield Refusal(
                "known-issue", column.id, f"{named} expired on {issue.expires}", fix, test
            )
        test = tests.get((issue.id, Outcome.FIXED))
        if test and "fixed" in policy.refuse_issues:
            fix = f"Narrow or remove the entry in {entry.path}."
            yield Refusal("known-issue", column.id, f"{named} no longer shows", fix, test)


def _filtered(cell: Cell, record: Record, reruns: Reruns) -> Iterator[Refusal]:
    if record.filters:
        problem = f"the run was filtered ({'; '.join(record.filters)})"
        yield reruns.refusal("filtered", cell, problem, record.kind, "It has to run whole.")
    for test in record.dropped:
        fix = "Let it run, name it under `deselect` in the matrix, or waive it."
        yield Refusal("filtered", cell.id, "a conftest or plug-in deselected it", fix, test)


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
