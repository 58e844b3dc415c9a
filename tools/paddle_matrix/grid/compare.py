"""What changed: against a stored grid, or from one release to another within a run."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from paddle_matrix.config.selectors import accepts, ranking_version
from paddle_matrix.errors import UsageError, suggest
from paddle_matrix.grid.model import Change, Column, Comparison, Grid
from paddle_matrix.grid.release_notes import fault_changes, is_unchanged
from paddle_matrix.grid.stored import read_grid_with_faults
from paddle_matrix.results.model import (
    FAILING,
    NEUTRAL,
    PASSING,
    IssueNote,
    Outcome,
    Status,
    TestResult,
)
from paddle_matrix.text import natural, printable_name

CHANGE_KINDS = ("regression", "vanished", "fix", "new")


def compare_with_baseline(
    grid: Grid, path: Path, counts: Callable[[str], bool] = bool
) -> Comparison:
    """A cell is compared with itself or, if it is new, with the baseline's newest of its kind."""
    before, notes = _read_baseline(path, counts)
    is_quick = any(column.is_quick for column in grid.columns)
    oldest_first = sorted(before.values(), key=lambda old: natural(old.axes.get("paddle", "")))
    newest = {_line(old): old for old in oldest_first if old.cases and "paddle" in old.axes}
    pairs, used = [], set()
    for column in grid.columns:
        same = before.get(column.id)
        column.baseline_packages = same.baseline_packages if same else {}
        if same and same.cases:
            pairs.append((same, column))
        # A cell that ran nothing, and was not expected to, has lost no other release's tests.
        elif column.cases or (same is None and column.status not in NEUTRAL):
            old = newest.get(_line(column)) or _usual_twin(column, oldest_first[::-1])
            if old and column.cases:
                pairs.append((old, column))
            elif old:  # it is red as it is, and never had those tests
                used.add(old.id)
    used |= {old.id for old, _ in pairs}
    gone = [old for old in before.values() if old.cases and old.id not in used]
    pairs += [(old, Column(old.id, Status.MISSING)) for old in gone if not is_quick]
    return _compare(printable_name(str(path)), pairs, notes | grid.known_issues)


def compare_releases(grid: Grid, old: str, new: str) -> Comparison:
    by_release: dict[str, list[Column]] = {}
    for column in grid.columns:
        if column.axes and column.status is not Status.UNSUPPORTED:
            by_release.setdefault(column.axes["paddle"], []).append(column)
    for label in (old, new):
        if label not in by_release:
            raise UsageError(f"--compare: no result is of {label!r}. {suggest(label, by_release)}")
    twins = {_line(column): column for column in by_release[new]}
    pairs = [(each, twins[_line(each)]) for each in by_release[old] if _line(each) in twins]
    paired = {b.id for a, b in pairs if a.cases}
    upgrades = ((_usual_twin(b, by_release[old]), b) for b in by_release[new] if b.id not in paired)
    pairs += [(a, b) for a, b in upgrades if a]
    if not any(a.cases for a, _ in pairs):
        raise UsageError(f"--compare: {old} and {new} ran in no common cell. Run the same in both.")
    return _compare(old, [(a, b) for a, b in pairs if a.cases], grid.known_issues)


def compare_with_previous(grid: Grid, release: str) -> Comparison | None:
    """With the newest release before it that ran in the same cells, if the results hold one."""
    labels = {column.axes["paddle"] for column in grid.columns if column.cases and column.axes}
    earlier = (each for each in labels if natural(each) < natural(release))
    for previous in sorted(earlier, key=natural, reverse=True) if release in labels else ():
        with contextlib.suppress(UsageError):
            return compare_releases(grid, previous, release)
    return None


def _line(column: Column) -> frozenset[tuple[str, str]]:
    """What the cells share that differ in nothing but the release."""
    return frozenset((column.axes | {"paddle": ""}).items())


def _usual_twin(column: Column, others: Sequence[Column]) -> Column | None:
    """The upgrade that people make: from one release's default IR mode to the other's."""

    def usual_line(each: Column) -> object:
        is_legacy = accepts("<3", ranking_version(each.axes.get("paddle", "")))
        is_usual = each.axes.get("ir") == ("legacy" if is_legacy else "pir")
        return each.axes | {"paddle": "", "ir": ""} if is_usual else each.id

    return next((e for e in others if e.cases and usual_line(e) == usual_line(column)), None)


def _compare(
    against: str, pairs: list[tuple[Column, Column]], notes: Mapping[str, IssueNote]
) -> Comparison:
    changes = [change for old, new in pairs for change in _changes(old, new)]
    changes.sort(key=lambda change: (CHANGE_KINDS.index(change.kind), change.test))
    compared = [new.id for _, new in pairs]
    lost = [new.id for _, new in pairs if not new.cases]
    stand_ins = {new.id: old.id for old, new in pairs if old.id != new.id}
    return Comparison(against, changes, compared, lost, fault_changes(pairs, notes), stand_ins)


def _changes(old: Column, new: Column) -> Iterator[Change]:
    changes_ir = bool(new.axes) and old.axes.get("ir") != new.axes.get("ir")
    for test in old.cases.keys() | new.cases.keys():
        before = old.cases[test].outcome if test in old.cases else None
        after = new.cases[test].outcome if test in new.cases else None
        if after is None and new.is_quick:
            continue  # the quick plan leaves it out
        if changes_ir and Outcome.SKIPPED in (before, after) and after not in FAILING:
            continue  # it is about one of the two modes
        if before and after and is_unchanged(old.cases[test], new.cases[test]):
            continue
        if before is not after and (kind := _kind_of_change(before, after)):
            yield Change(kind, test, new.id, before, after)


def _kind_of_change(before: Outcome | None, after: Outcome | None) -> str | None:
    if after is None:
        return "vanished"
    if before is None:
        return "new"
    if before in PASSING:
        # Listing a fault as known, or skipping its test, does not make it any less a loss.
        return None if after in PASSING else "regression"
    if after in PASSING:
        return "new" if before is Outcome.SKIPPED else "fix"
    return "regression" if after in FAILING and before not in FAILING else None


def _read_baseline(
    path: Path, counts: Callable[[str], bool]
) -> tuple[dict[str, Column], dict[str, IssueNote]]:
    stored = read_grid_with_faults(path)
    columns = {
        cell.id: Column(
            printable_name(cell.id),
            Status.PASSED,
            axes=cell.axes,
            baseline_packages=cell.green_packages,
        )
        for cell in stored.cells
    }
    cases = {outcome: TestResult(outcome) for outcome in Outcome}
    for test in (each for each in stored.tests if counts(each.id)):
        for cell_id, outcome in test.outcomes.items():
            if cell_id not in columns:
                columns[cell_id] = Column(printable_name(cell_id), Status.PASSED)
            case = test.result_in(cell_id) if cell_id in test.messages else cases[outcome]
            columns[cell_id].cases[printable_name(test.id)] = case
    return columns, {note.id: note for note in stored.known_issues}
