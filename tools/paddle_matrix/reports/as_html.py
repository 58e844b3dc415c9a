"""The grid as one page that works offline.

The overview is plain HTML. The tests are data, one letter for each result, from which the page's
script draws only the rows in view; that keeps a large grid small and quick.
"""

from collections.abc import Sequence
from typing import Any

from paddle_matrix.grid import causes, operators, views
from paddle_matrix.grid.known_faults import faults_in
from paddle_matrix.grid.model import Column, Grid, repeats_one_test
from paddle_matrix.reports import pages
from paddle_matrix.results.model import FAILING, SUITES, Outcome, Status
from paddle_matrix.text import Table

_LETTERS = {outcome: chr(ord("a") + rank) for rank, outcome in enumerate(Outcome)}
_ABSENT = "."
_MAX_LISTED = 50
_WORDY = 40  # characters; a table with a longer entry holds sentences
_SHOWN = (
    *("kind", "command", "repeat", "explain", "exports", "started", "observed", "wheel"),
    *("filters", "deselected", "variables", "packages", "under_test"),
)


def render(
    grid: Grid,
    *,
    title: str = "",
    approved: bool | None = None,
    above: Sequence[Table] = (),
    below: Sequence[Table] = (),
) -> str:
    """A sign-off puts its own verdict in the title, and its tables above and below the overview."""
    row_of = {test: row for row, test in enumerate(grid.tests)}
    data = _data(grid, row_of)
    has_operators = bool(data["operators"]["rows"])
    comparison, leading = grid.comparison, grid.tables if grid.answer and not grid.summary else []
    groups = views.change_groups(comparison) if comparison else []
    has_notes = comparison and comparison.faults and approved is None  # or they are `above`
    vanished: dict[str, list[str]] = {}
    for change in comparison.changes if comparison else ():
        if change.kind == "vanished":
            vanished.setdefault(change.cell, []).append(change.test)
    return pages.render(
        "report/grid.html",
        scripts=[
            "common.js",
            "commands.js",
            "search.js",
            "squares.js",
            "detail.js",
            "grid.js",
            *(["operators.js"] if has_operators else []),
        ],
        data=data,
        grid=grid,
        answer=grid.answer[len(grid.summary.rows) if grid.summary else 0 :],
        title=title or views.headline(grid),
        green=grid.green if approved is None else approved,
        above=[*above, *([grid.summary] if grid.summary else [])],
        leading=leading,
        overview=views.overview(grid),
        label=views.label,
        symbols=views.SYMBOLS,
        change_summary=comparison and views.change_summary(comparison),
        release_notes=views.release_notes(comparison) if comparison and has_notes else None,
        changes=[group for group in groups if group.kind != "vanished"],
        vanished=vanished,
        stand_ins=comparison.stand_ins if comparison else {},
        no_verdict=views.by_reason(grid, (Status.BROKEN, Status.MISSING)),
        causes=[] if grid.advice else causes.failures(grid),
        to_look_at=causes.to_look_at(grid),
        remarks=views.remarks(grid),
        tables=[*below, *grid.all_tables[len(leading) :]],
        is_wordy=lambda table: any(len(text) > _WORDY for row in table.rows for text in row[1:]),
        rows_of=lambda tests: str([row_of[test] for test in tests]),
        has_operators=has_operators,
        limit=_MAX_LISTED,
    )


def _data(grid: Grid, row_of: dict[str, int]) -> dict[str, Any]:
    texts: dict[str, int] = {"": 0}  # each distinct message, trace and log is stored once
    error_texts: dict[str, int] = {"": 0}
    cells = []
    for column in grid.columns:
        letters, details, errors = [_ABSENT] * len(row_of), {}, [0] * len(row_of)
        for test, case in column.cases.items():
            row = row_of[test]
            letters[row] = _LETTERS[case.outcome]
            if case.largest_error is not None:
                errors[row] = error_texts.setdefault(f"{case.largest_error:.2g}", len(error_texts))
            if case.message or case.detail or case.log:
                parts = (case.message, case.detail, case.log, case.issue)
                details[row] = [texts.setdefault(part, len(texts)) for part in parts]
        results: dict[str, Any] = {"results": "".join(letters), "details": details}
        results["faults"] = _faults(grid, column, row_of)
        cells.append({**_about(column), **results, "errors": errors if any(errors) else []})
    changes = grid.comparison.changes if grid.comparison else []
    return {
        "tests": grid.tests,
        "cells": cells,
        "texts": list(texts),
        "errors": list(error_texts),
        "outcomes": {letter: outcome for outcome, letter in _LETTERS.items()},
        "failing": sorted(FAILING),
        "symbols": views.SYMBOLS,
        "issues": grid.known_issues,
        "changed": sorted({row_of[c.test] for c in changes if c.test in row_of}),
        "advice": [[each.title, each.lines, each.cells] for each in grid.advice],
        "usualKind": SUITES,
        "kinds": _kinds_of_rows(grid, row_of),
        "operators": _operators(grid, row_of),
    }


def _faults(grid: Grid, column: Column, row_of: dict[str, int]) -> list[list[object]]:
    shown = (each for each in faults_in(column) if each.issue in grid.known_issues)
    return [[each.issue, each.severity, each.count, row_of[each.test]] for each in shown]


def _operators(grid: Grid, row_of: dict[str, int]) -> dict[str, Any]:
    """Each square is its worst harm, whether that is red, and the rows of all its tests."""
    routes, rows = operators.operator_table(grid)

    def square(results: list[operators.CaseResult]) -> list[int]:
        worst = max(results)
        return [worst.harm, int(worst.is_red), *(row_of[each.test] for each in results)]

    listed = [
        (
            row.calls,
            " ".join(sorted(row.operators)),
            [square(row.results[route]) if route in row.results else None for route in routes],
        )
        for row in rows
    ]
    cells = (grid.by_id[cell] for cell in dict.fromkeys(route[0] for route in routes))
    partial = [column.id for column in cells if not operators.has_whole_census(column)]
    return {"routes": routes, "rows": listed, "partial": partial}


def _kinds_of_rows(grid: Grid, row_of: dict[str, int]) -> dict[int, str]:
    """For the tests that are not of the usual kind."""
    return {
        row_of[test]: kind
        for column in grid.columns
        for kind, cases in column.by_kind.items()
        if kind != SUITES
        for test in cases
    }


def _about(column: Column) -> dict[str, Any]:
    return {
        "id": column.id,
        "status": column.status,
        "reason": column.reason,
        "axes": column.axes,
        "command": column.command(),
        "scope": views.scope(column),
        "repeats": list(column.repeats.items()),
        "files": list(column.files),
        "records": {
            kind: {name: getattr(record, name) for name in _SHOWN}
            | {"oneTest": repeats_one_test(record)}
            for kind, record in column.records.items()
        },
    }
