"""Ways to look at a grid that several formats share."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

from paddle_matrix.grid.compare import CHANGE_KINDS
from paddle_matrix.grid.model import Column, Comparison, Grid, axes_order, natural
from paddle_matrix.results.model import FAILING, Outcome, Status, spell_counts
from paddle_matrix.text import plural

SYMBOLS: dict[str, str] = {
    "passed": "✓",
    "failed": "✗",
    "error": "E",
    "crashed": "C",
    "timeout": "T",
    "missing": "?",
    "flaky": "~",
    "known": "K",
    "fixed": "↑",
    "incompatible": "≠",
    "skipped": "S",
    "broken": "!",
    "unavailable": "○",
    "unsupported": "-",
}

# What differs between the places where one fault shows: paths, addresses and numbers.
_PARTICULARS = re.compile(r"(?<![\w.])(?:[A-Z]:)?[/\\][^\s'\"]+|0x[0-9a-f]+|\d[\d.]*(?:e[+-]?\d+)?")
_TOP_FRAME = re.compile(r'Current thread.*\n\s+File "(?:.*[/\\])?(.+)", line \d+ in (\S+)')


@dataclass
class Overview:
    """Releases across, and the other axes down."""

    releases: list[str]
    rows: dict[str, list[Column | None]]
    others: list[Column]  # the files of other producers


@dataclass
class Cause:
    """One fault, and everywhere that it shows."""

    outcome: Outcome
    message: str
    places: dict[str, list[Column]] = field(default_factory=dict)  # by test

    @property
    def count(self) -> int:
        return sum(map(len, self.places.values()))

    @property
    def cells(self) -> list[str]:
        return list(dict.fromkeys(each.id for cells in self.places.values() for each in cells))

    @property
    def command(self) -> str:
        test, columns = next(iter(self.places.items()))
        return columns[0].command(test)


@dataclass(frozen=True)
class ChangeGroup:
    """One change of one test, and the cells in which it happened."""

    kind: str
    test: str
    step: str
    cells: list[str]


def overview(grid: Grid) -> Overview:
    cells = [column for column in grid.columns if "paddle" in column.axes]
    releases = sorted({column.axes["paddle"] for column in cells}, key=natural)
    rows: dict[str, list[Column | None]] = {}
    for column in cells:
        label = "-".join(value for axis, value in column.axes.items() if axis != "paddle")
        row = rows.setdefault(label, [None] * len(releases))
        row[releases.index(column.axes["paddle"])] = column
    order = sorted(rows, key=lambda label: (axes_order(next(filter(None, rows[label]))), label))
    others = [column for column in grid.columns if "paddle" not in column.axes]
    return Overview(releases, {label: rows[label] for label in order}, others)


def label(column: Column, known: str = "passed, {} known") -> str:
    """A cell in a few characters: its status, and the count that qualifies it."""
    counts = column.counts
    if column.status is Status.FAILED:
        return f"{sum(counts.get(outcome, 0) for outcome in FAILING)} FAILED"
    if column.status in (Status.BROKEN, Status.MISSING):
        return column.status.upper()
    if column.status is Status.PASSED and Outcome.KNOWN in counts:
        return known.format(counts[Outcome.KNOWN])
    return column.status


def headline(grid: Grid) -> str:
    verdict = "GREEN" if grid.green else "NOT GREEN"
    return f"{verdict}: {spell_counts(grid.status_counts)} of {plural(len(grid.columns), 'cell')}"


def causes(grid: Grid, outcomes: Collection[Outcome] = FAILING) -> list[Cause]:
    """Tests with these outcomes, grouped by cause. The most widespread comes first."""
    grouped: dict[tuple[str, str], Cause] = {}
    for column in grid.columns:
        if not any(outcome in outcomes for outcome in column.counts):
            continue
        for test in sorted(t for t, case in column.cases.items() if case.outcome in outcomes):
            case = column.cases[test]
            message = case.message or "(no message)"
            if frame := case.outcome is Outcome.CRASHED and _TOP_FRAME.search(case.detail):
                message += f" in {frame[2]} ({frame[1]})"  # or all segfaults would read as one
            key = case.outcome, _PARTICULARS.sub("#", message)
            cause = grouped.setdefault(key, Cause(case.outcome, message))
            cause.places.setdefault(test, []).append(column)
    return sorted(grouped.values(), key=lambda cause: (-cause.count, cause.message))


def by_reason(grid: Grid, statuses: Collection[Status]) -> dict[tuple[Status, str], list[Column]]:
    grouped: dict[tuple[Status, str], list[Column]] = {}
    for status in statuses:
        for column in grid.columns:
            if column.status is status:
                grouped.setdefault((status, column.reason), []).append(column)
    return grouped


def change_groups(comparison: Comparison) -> list[ChangeGroup]:
    lost = set(comparison.lost)
    groups: dict[tuple[str, str, str], list[str]] = {}
    if lost:
        groups["vanished", "every test", "no result"] = comparison.lost
    for change in comparison.changes:
        if change.cell not in lost:
            step = f"{change.before or 'absent'} -> {change.after or 'absent'}"
            groups.setdefault((change.kind, change.test, step), []).append(change.cell)
    ordered = sorted(groups.items(), key=lambda item: CHANGE_KINDS.index(item[0][0]))
    return [ChangeGroup(*key, cells) for key, cells in ordered]


def change_summary(comparison: Comparison) -> str:
    kinds = [change.kind for change in comparison.changes]
    counts = ", ".join(f"{kinds.count(kind)} {kind}" for kind in CHANGE_KINDS)
    return (
        f"Changes from {comparison.against} in {plural(len(comparison.compared), 'cell')}: {counts}"
    )
