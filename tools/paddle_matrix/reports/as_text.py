"""The grid for a terminal or a log."""

from collections.abc import Iterator

from paddle_matrix.grid import causes, views
from paddle_matrix.grid.model import Advice, Column, Comparison, Grid
from paddle_matrix.grid.release_notes import NOT_COMPARED, UNCHANGED
from paddle_matrix.reports.terminal import command_lines, cut, document, quotation, table, wrap
from paddle_matrix.results.model import NEUTRAL, Status, spell_counts
from paddle_matrix.text import Table, plural, printable, some_of

_MAX_CAUSES = 30
_MAX_TESTS_OF_A_CAUSE = 5
_MAX_CHANGES_OF_A_KIND = 40
_MAX_NAMED_FAULTS = 6
_MAX_NAMED_ISSUES = 3
_MORE = "the HTML and JSON formats have them all"


def render(grid: Grid) -> str:
    lines = [*_changes(grid.comparison)] if grid.comparison else []
    for sentence in grid.answer:  # an upgrade's is one line for each model, however long
        lines += [sentence] if grid.summary else wrap(sentence)
    lines += [""] if grid.answer else []
    lines += _overview(grid)
    lines += _no_verdict(grid)
    if not grid.advice:
        lines += _causes("Failures", causes.failures(grid))
    lines += _causes("To look at", causes.to_look_at(grid))
    lines += _tables(grid.all_tables)
    lines += _cells(grid)
    lines += _advice([*grid.advice, *grid.closing])
    for note in grid.notes:
        lines += wrap(note)
    return document([*lines, *([""] if grid.notes else []), *wrap(views.headline(grid))])


def release_notes(comparison: Comparison) -> Iterator[str]:
    """What has not changed is only named."""
    if not comparison.faults:
        return
    yield from wrap(views.release_notes(comparison).title)
    only_named = (UNCHANGED, NOT_COMPARED)
    changed = [each for each in comparison.faults if each.change not in only_named]
    for each in changed[:_MAX_CHANGES_OF_A_KIND]:
        yield from wrap(f"* {each.change}: {each.id or '(not listed)'} ({each.detail})")
        yield from wrap(printable(each.summary), "    ")
        if each.workaround:
            yield from wrap(printable(f"Workaround: {each.workaround}"), "    ")
    if len(changed) > _MAX_CHANGES_OF_A_KIND:
        yield f"* {len(changed) - _MAX_CHANGES_OF_A_KIND} more; {_MORE}"
    for change in only_named:
        if names := [e.id or "(not listed)" for e in comparison.faults if e.change == change]:
            rest = f"; {_MORE}" if len(names) > _MAX_NAMED_FAULTS else ""
            yield from wrap(f"* {change}: {some_of(names, _MAX_NAMED_FAULTS)}{rest}")
    yield ""


def _changes(comparison: Comparison) -> Iterator[str]:
    yield from release_notes(comparison)
    yield from wrap(views.change_summary(comparison))
    by_kind: dict[str, list[views.ChangeGroup]] = {}
    for group in views.change_groups(comparison):
        by_kind.setdefault(group.kind, []).append(group)
    for kind, groups in by_kind.items():
        for group in groups[:_MAX_CHANGES_OF_A_KIND]:
            yield from wrap(f"{kind}: {group.test} ({group.step}) in {some_of(group.cells)}", "  ")
        if len(groups) > _MAX_CHANGES_OF_A_KIND:
            yield f"  {kind}: {len(groups) - _MAX_CHANGES_OF_A_KIND} more; {_MORE}"
    yield ""


def _overview(grid: Grid) -> Iterator[str]:
    overview = views.overview(grid)
    if overview.rows and not grid.tables:
        rows = [
            [name, *(views.label(column) if column else "" for column in columns)]
            for name, columns in overview.rows.items()
        ]
        yield from table([["", *overview.releases]], rows)
    if overview.others:
        yield from table([], [[column.id, views.label(column)] for column in overview.others])


def _no_verdict(grid: Grid) -> Iterator[str]:
    for (status, reason), columns in views.by_reason(grid, (Status.BROKEN, Status.MISSING)).items():
        yield from wrap(f"{status.upper()}: {reason}")
        yield from wrap(f"in {_names(columns)}", "  ")
        if command := columns[0].command():
            yield from command_lines(command, "  ")
        yield ""


def _causes(title: str, found: list[causes.Cause]) -> Iterator[str]:
    if found:
        yield f"{title}, by cause:"
    for cause in found[:_MAX_CAUSES]:
        heading = f"* {cause.outcome}: {cause.message}"
        yield from wrap(heading) if cause.has_graph else [cut(heading)]
        for test in list(cause.places)[:_MAX_TESTS_OF_A_CAUSE]:
            yield from wrap(test, "    ")
        if len(cause.places) > _MAX_TESTS_OF_A_CAUSE:
            yield f"    and {plural(len(cause.places) - _MAX_TESTS_OF_A_CAUSE, 'more test')}"
        yield from wrap(f"{plural(cause.count, 'time')} in {some_of(cause.cells, 8)}", "    ")
        if cause.locations:
            yield from wrap(f"at {some_of(cause.locations)}", "    ")
        yield from quotation(cause.trace, "    ")
        yield from wrap(printable(cause.citation), "    ") if cause.citation else ()
        for command in filter(None, (cause.command, cause.explain_command)):
            yield from command_lines(command, "    ")
        yield ""
    if len(found) > _MAX_CAUSES:
        yield from (f"{plural(len(found) - _MAX_CAUSES, 'more cause')}; {_MORE}", "")


def _advice(causes: list[Advice]) -> Iterator[str]:
    for each in causes:
        yield from wrap(f"* {each.title}", hang="    ")
        for line in each.lines:
            yield from wrap(line, "    ")
        yield from (f"    | {line}".rstrip() for line in each.traceback.splitlines())
        for command in each.commands:
            yield from command_lines(command, "    ")
        yield ""


def _tables(tables: list[Table]) -> Iterator[str]:
    for each in tables:
        yield f"{each.title}:"
        header = [each.header]
        parts = [name.split("-") for name in each.header[1:]]
        if len({len(part) for part in parts}) == 1 and len(parts[0]) > 3:
            # Cell ids are too wide for a heading, so their parts are stacked.
            *upper, last = zip(*parts, strict=True)
            header = [["", *line] for line in upper] + [[each.header[0], *last]]
        yield from table(header, each.rows)
    for legend in dict.fromkeys(each.legend for each in tables if each.legend):
        yield from (*wrap(legend, hang=""), "")


def _cells(grid: Grid) -> Iterator[str]:
    ran = [column for column in grid.columns if column.cases and not grid.tables]
    for column in sorted(ran, key=lambda column: column.status is Status.PASSED):
        yield from wrap(f"{column.id}: {spell_counts(column.counts)}")
    for owner, failures in views.known_failures(ran).items():
        names = some_of([each.note.id for each in failures], _MAX_NAMED_ISSUES)
        yield from wrap(f"Known issues of {owner}: {names}")
    for sentence in views.remarks(grid):
        yield from wrap(sentence)
    left_out = views.by_reason(grid, NEUTRAL)
    for (status, reason), columns in left_out.items():
        yield from wrap(f"{status}: {reason} ({some_of([column.id for column in columns], 2)})")
    if ran or left_out:
        yield ""


def _names(columns: list[Column]) -> str:
    return some_of([column.id for column in columns], 100)
