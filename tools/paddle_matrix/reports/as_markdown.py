"""The grid for a pull request or a step summary."""

from collections.abc import Iterator

from paddle_matrix.grid import causes, views
from paddle_matrix.grid.model import Advice, Column, Comparison, Grid
from paddle_matrix.reports.markdown import block, code, command, document, escape, prose, table
from paddle_matrix.results.model import NEUTRAL, Status
from paddle_matrix.text import Table, plural, some_of

_MAX_TESTS_OF_A_CAUSE = 20
_MAX_OPEN_ROWS = 10
_FAILURES = "Failures, by cause"


def render(grid: Grid) -> str:
    return document(lines(grid))


def lines(grid: Grid, heading: str = "") -> Iterator[str]:
    """A document with a verdict of its own gives a `heading`, in place of the grid's verdict."""
    yield from (f"## {heading or views.headline(grid)}", "")
    for sentence in grid.answer:
        yield from (escape(sentence), "")
    if grid.answer:
        yield from _tables(grid.tables)
    if grid.comparison and not heading:
        yield from release_notes(grid.comparison, "###")
    if grid.comparison:
        yield from (f"### {escape(views.change_summary(grid.comparison))}", "")
        if groups := views.change_groups(grid.comparison):
            rows = ([g.kind, g.test, g.step, some_of(g.cells)] for g in groups)
            yield from table(["Change", "Test", "Outcome", "Cells"], rows)
    overview = views.overview(grid)
    if overview.rows and not grid.answer:
        rows = ([name, *map(_label, columns)] for name, columns in overview.rows.items())
        yield from table(["", *overview.releases], rows)
    if overview.others:
        yield from table(["File", "Status"], ([each.id, _label(each)] for each in overview.others))
    for note in grid.notes:
        yield from (escape(note), "")
    yield from _reasons("Cells with no verdict", grid, Status.BROKEN, Status.MISSING)
    yield from _advice(grid.advice) if grid.advice else _causes(_FAILURES, causes.failures(grid))
    yield from _causes("To look at", causes.to_look_at(grid))
    for sentence in views.remarks(grid):
        yield from (escape(sentence), "")
    if not grid.answer and (counts := views.counts(grid)).rows:
        yield from (f"### {counts.title}", "", *table(counts.header, counts.rows))
    if not heading:  # such a document lists them itself
        yield from _known_failures(grid)
    yield from _tables(grid.all_tables[len(grid.tables) * bool(grid.answer) :])
    yield from _reasons("Cells that did not run", grid, *NEUTRAL)


def release_notes(comparison: Comparison, level: str) -> Iterator[str]:
    notes = views.release_notes(comparison)
    if notes.rows:
        yield from (f"{level} {escape(notes.title)}", "", *table(notes.header, notes.rows))


def _known_failures(grid: Grid) -> Iterator[str]:
    for owner, failures in views.known_failures(grid.columns).items():
        rows = ([each.note.id, each.note.summary, some_of(each.tests, 2)] for each in failures)
        listed = table(["Known issue", "What happens", "Tests"], rows)
        title = f"Failed as expected: {plural(len(failures), 'known issue')} of {owner}"
        if len(failures) > _MAX_OPEN_ROWS:
            yield from (f"<details><summary>{title}</summary>", "", *listed, "</details>", "")
        else:
            yield from (f"### {title}", "", *listed)


def _tables(tables: list[Table]) -> Iterator[str]:
    for each in tables:
        yield from (f"### {escape(each.title)}", "", *table(each.header, each.rows))
        yield from (escape(each.legend), "")


def _advice(found: list[Advice]) -> Iterator[str]:
    yield from (f"### {_FAILURES}", "")
    for each in found:
        yield f"- {code(each.title)}"
        yield from (f"  - {prose(line)}" for line in each.lines)
        yield from (f"  - {code(line)}" for line in each.traceback.splitlines() if line.strip())
        yield from (f"  - Next: {command(step)}" for step in each.commands)
    yield ""


def _label(column: Column | None) -> str:
    return f"{views.SYMBOLS[column.status]} {views.label(column)}" if column else ""


def _reasons(title: str, grid: Grid, *statuses: Status) -> Iterator[str]:
    if groups := views.by_reason(grid, statuses):
        rows = (
            [status, reason, some_of([column.id for column in columns], 100)]
            for (status, reason), columns in groups.items()
        )
        yield from (f"### {title}", "", *table(["Status", "Reason", "Cells"], rows))


def _causes(title: str, found: list[causes.Cause]) -> Iterator[str]:
    if found:
        yield from (f"### {title}", "")
    for cause in found:
        yield f"- **{cause.outcome}**, {plural(cause.count, 'time')}: {code(cause.message)}"
        if cause.locations:
            yield f"  - At {code(some_of(cause.locations))}"
        for test, columns in list(cause.places.items())[:_MAX_TESTS_OF_A_CAUSE]:
            yield f"  - {code(test)} in {escape(some_of([column.id for column in columns]))}"
        if len(cause.places) > _MAX_TESTS_OF_A_CAUSE:
            yield f"  - and {plural(len(cause.places) - _MAX_TESTS_OF_A_CAUSE, 'more test')}"
        if cause.citation:
            yield f"  - {prose(cause.citation)}"
        if cause.command:
            yield f"  - Repeat: {command(cause.command)}"
        if cause.explain_command:
            yield f"  - Explain: {command(cause.explain_command)}"
        if cause.trace:
            yield from ("", block(cause.trace, "  "), "")
    yield ""
