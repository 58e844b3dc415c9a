"""What works today, as a page of the manual. It opens with what the newest release gets wrong."""

from collections.abc import Callable, Iterator

from paddle_matrix.grid import views
from paddle_matrix.grid.model import Column, Grid
from paddle_matrix.kinds import CENSUS, KINDS
from paddle_matrix.reports import markdown
from paddle_matrix.results.model import Outcome, TestResult, count_outcomes, spell_counts
from paddle_matrix.text import natural


def compatibility_page(grid: Grid) -> str:
    ran = [column for column in grid.columns if column.cases and "paddle" in column.axes]
    newest = max((column.axes["paddle"] for column in ran), key=natural)
    lines = ["# Compatibility today", "", *_origin(ran), ""]
    lines += _faults(grid, ran, newest, "Silent faults", _is_silent)
    lines += _faults(grid, ran, newest, "Crashes and hangs", lambda case: case.ended_process)
    lines += ["[Known issues](known-issues.md) lists the errors too, and the other releases'.", ""]
    lines += ["## Results", "", f"{views.headline(grid)}.", ""]
    rows = [
        [column.id, kind, column.kinds[kind], spell_counts(count_outcomes(cases.values()))]
        for kind in KINDS
        for column in grid.columns
        if (cases := column.by_kind.get(kind)) is not None and column.cases
    ]
    lines += markdown.table(["Cell", "Kind", "Status", "Tests"], rows)
    legend = ""
    for table in grid.all_tables:
        lines += [f"## {markdown.escape(table.title)}", ""]
        if table.legend != legend:
            lines += [markdown.escape(table.legend), ""]
        lines += markdown.table(table.header, table.rows)
        legend = table.legend
    return markdown.document(lines)


def _is_silent(case: TestResult) -> bool:
    return bool(case.failure and case.failure.is_silent)


def _origin(columns: list[Column]) -> Iterator[str]:
    observed = [record.observed for column in columns for record in column.records.values()]

    def seen(key: str) -> str:
        values = (each[key] for each in observed if each.get(key))
        return ", ".join(sorted({each[-1] if key == "isa" else each for each in values})) or "?"

    yield "Generated from results by `paddle-matrix compatibility`."
    yield markdown.escape(
        f"Device: {seen('device')}. Platform: {seen('platform')}, up to {seen('isa')}. "
        f"Python {seen('python')}, numpy {seen('numpy')}."
    )


def _faults(
    grid: Grid, ran: list[Column], newest: str, title: str, is_wanted: Callable[[TestResult], bool]
) -> Iterator[str]:
    """Those of the release as it is used: in the cells that took the census, if any did."""
    own = [column for column in ran if column.axes["paddle"] == newest]
    own = [column for column in own if CENSUS.name in column.kinds] or own
    faults = [case for column in own for case in column.cases.values() if is_wanted(case)]
    shown = dict.fromkeys(case.issue for case in faults if case.outcome is Outcome.KNOWN)
    yield from (f"## {title} of {markdown.escape(newest)}", "")
    if unlisted := sum(not case.issue for case in faults):
        yield from (f"{unlisted} more tests show one that is no known issue.", "")
    yield from ("| What happens | Through | Workaround | Id |", "|---|---|---|---|")
    for issue, note in grid.known_issues.items():
        if issue in shown:
            loaders = dict.fromkeys(case.subject.loader for case in faults if case.issue == issue)
            through = markdown.escape(", ".join(filter(None, loaders)))
            words = (markdown.prose(note.summary), through, markdown.prose(note.workaround))
            yield f"| {' | '.join(words)} | {markdown.escape(issue)} |"
    yield ""
