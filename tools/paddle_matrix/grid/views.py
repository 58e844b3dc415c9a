"""Ways to look at a grid that several formats share."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from paddle_matrix.grid.compare import CHANGE_KINDS
from paddle_matrix.grid.model import Column, Comparison, Grid, axes_order
from paddle_matrix.grid.packages import package_changes, spell_changes
from paddle_matrix.grid.release_notes import FAULT_CHANGES, NOT_COMPARED
from paddle_matrix.results.model import FAILING, IssueNote, Outcome, Status, spell_counts
from paddle_matrix.shells import pasteable
from paddle_matrix.text import Table, natural, plural, some_of

HOW_TO_TEST_INSTALLED = (
    "Keep the tests in a folder named `tests`, name only that under `suites`, "
    "and leave --doctest-modules out of `pytest_args`."
)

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


@dataclass
class Overview:
    """Releases across, and the other axes down."""

    releases: list[str]
    rows: dict[str, list[Column | None]]
    others: list[Column]  # the files of other producers


@dataclass(frozen=True)
class ChangeGroup:
    """One change of one test, and the cells in which it happened."""

    kind: str
    test: str
    step: str
    cells: list[str]


@dataclass(frozen=True)
class KnownFailure:
    note: IssueNote
    tests: list[str]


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


def label(column: Column) -> str:
    """A cell in a few characters: its status, and the count that qualifies it."""
    counts = column.counts
    if column.status is Status.FAILED:
        return f"{sum(counts.get(outcome, 0) for outcome in FAILING)} FAILED"
    if column.status in (Status.BROKEN, Status.MISSING):
        return column.status.upper()
    if column.status is not Status.PASSED:
        return column.status
    doubts = {
        "known": counts.get(Outcome.KNOWN, 0),
        "off-label": column.off_label,
        "deselected": len(column.dropped),
    }
    return ", ".join(
        [column.status, *(f"{count} {word}" for word, count in doubts.items() if count)]
    )


def scope(column: Column) -> str:
    """How much it ran, since a cell that ran little shows few faults."""
    ran = (f"{plural(len(own), 'test')} of {kind}" for kind, own in column.by_kind.items() if own)
    if not (said := " and ".join(ran)):
        return ""
    if column.narrowed_by:
        return f"{column.id} ran only a slice: {said}, chosen by `{column.narrowed_by}`."
    return f"{column.id} ran {said}."


def headline(grid: Grid) -> str:
    if grid.title:
        return grid.title
    verdict = "GREEN" if grid.green else "NOT GREEN"
    cells = f"{spell_counts(grid.status_counts)} of {plural(len(grid.columns), 'cell')}"
    return f"{verdict}: {cells}" + (
        ", in the quick plan" if any(c.is_quick for c in grid.columns) else ""
    )


def counts(grid: Grid) -> Table:
    """How many tests of each cell had each outcome."""
    ran = [column for column in grid.columns if column.cases]
    seen = [each for each in reversed(Outcome) if any(each in column.counts for column in ran)]
    rows = [[column.id, *(str(column.counts.get(each, 0)) for each in seen)] for column in ran]
    return Table("Tests", ["Cell", *seen], rows)


def known_failures(columns: Sequence[Column]) -> dict[str, list[KnownFailure]]:
    """By whose they are, with the project's own first."""
    notes = {n.id: n for c in columns for record in c.records.values() for n in record.known_issues}
    tests: dict[str, set[str]] = {}
    for column in (each for each in columns if Outcome.KNOWN in each.counts):
        for test, case in column.cases.items():
            if case.outcome is Outcome.KNOWN and case.issue in notes:
                tests.setdefault(case.issue, set()).add(test)
    found: dict[str, list[KnownFailure]] = {}
    for name in sorted(tests, key=lambda name: (not notes[name].own, name)):
        failure = KnownFailure(notes[name], sorted(tests[name]))
        found.setdefault(owner_of(notes[name]), []).append(failure)
    return found


def owner_of(note: IssueNote) -> str:
    return "this project" if note.own else "Paddle"


def changed_packages(columns: Sequence[Column]) -> list[str]:
    cells: dict[str, list[str]] = {}
    for column in columns:
        if changes := package_changes(column.last_green_packages, column.packages):
            cells.setdefault(spell_changes(changes), []).append(column.id)
    return [
        f"Packages changed since the last green run of {some_of(ids)}: {changes}."
        for changes, ids in cells.items()
    ]


def remarks(grid: Grid) -> list[str]:
    """A sentence for each thing that changed under the cells, or that they did not test."""
    left_out = [*_deselected(grid), *_packages_not_tested(grid)]
    return [*changed_packages(grid.columns), *left_out, *judged_anew(grid.columns)]


def judged_anew(columns: Sequence[Column], *, with_commands: bool = True) -> Iterator[str]:
    for column in columns:
        for kind, anew in column.anew.items():
            name, cases = f"{column.id} ({kind})", column.by_kind[kind]
            if anew.problem:
                yield f"{name} keeps its stored outcomes: {anew.problem}."
            steps = Counter(
                (before, cases[test].outcome)
                for test, before in anew.stored.items()
                if before and test not in anew.awaiting
            )
            if said := [f"{n} changed from {was} to {now}" for (was, now), n in steps.items()]:
                yield f"{name} was judged by today's known issues: {'; '.join(said)}."
            if anew.awaiting and with_commands:
                lacking = plural(len(anew.awaiting), "test")
                how = f"`{pasteable(anew.command)}` runs only those."
                how = how if anew.command else "Run it again."
                yield f"{name} lacks {lacking} that the known issues now ask for. {how}"


def _packages_not_tested(grid: Grid) -> list[str]:
    records = [record for column in grid.columns for record in column.records.values()]
    modules = sorted({name for record in records for name in record.from_checkout})
    return [f"Not tested: {not_installed(modules)}. {HOW_TO_TEST_INSTALLED}"] if modules else []


def not_installed(modules: list[str]) -> str:
    return f"your installed package, as the tests took {some_of(modules)} from the checkout"


def _deselected(grid: Grid) -> list[str]:
    cells: dict[tuple[bool, tuple[str, ...]], list[str]] = {}
    for column in grid.columns:
        dropped = dict.fromkeys(column.dropped)
        asked = tuple(test for test in column.deselected if test not in dropped)
        for key in ((False, tuple(dropped)), (True, asked)):
            if key[1]:
                cells.setdefault(key, []).append(column.id)
    return [
        f"{len(tests)} deselected by "
        f"{'your options or matrix.toml' if asked else 'a conftest or plug-in'} "
        f"in {some_of(ids, 2)}: {some_of(list(tests), 2 if asked else 8)}"
        for (asked, tests), ids in cells.items()
    ]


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
    nouns = ("regression", "fix")
    counts = ", ".join(
        plural(kinds.count(kind), kind) if kind in nouns else f"{kinds.count(kind)} {kind}"
        for kind in CHANGE_KINDS
    )
    return (
        f"Changes from {comparison.against} in {plural(len(comparison.compared), 'cell')}: {counts}"
    )


def release_notes(comparison: Comparison) -> Table:
    """Its title says how many faults changed in each way."""
    counts = Counter(each.change for each in comparison.faults)
    shown = (name for name in FAULT_CHANGES if counts[name] or name != NOT_COMPARED)
    title = f"Faults since {comparison.against}: " + ", ".join(f"{counts[e]} {e}" for e in shown)
    rows = [
        [each.change, each.id or "(not listed)", each.summary, each.workaround, each.detail]
        for each in comparison.faults
    ]
    return Table(title, ["Change", "Fault", "What happens", "Workaround", "Evidence"], rows)
