"""The grid for programs, and as the baseline of a later run."""

from collections.abc import Iterator
from typing import Any

import msgspec

from paddle_matrix.grid.model import GRID_SCHEMA, Column, Grid
from paddle_matrix.grid.packages import package_changes
from paddle_matrix.grid.stored import started_of, stored_cell
from paddle_matrix.results.model import NO_SUBJECT, Outcome

_OF_ITS_RUN = ("wheel", "commit", "suites_digest", "filters", "quick", "packages")


def render(grid: Grid) -> str:
    return b"".join(pieces(grid)).decode()


def pieces(grid: Grid) -> Iterator[bytes]:
    """One cell or test a line: it stays small, and two grids can be compared with diff."""
    head: dict[str, Any] = {"schema": GRID_SCHEMA, "green": grid.green}
    advice = (" ".join([f"{each.title}.", *each.lines]) for each in grid.advice)
    if notes := [*grid.answer, *advice, *grid.notes]:
        head["notes"] = notes
    if grid.advice:
        head["causes"] = grid.advice
    if started := started_of(grid):
        head["started"] = started
    head |= grid.extra
    lists: dict[str, Any] = {
        "cells": map(_cell, grid.columns),
        "known_issues": grid.known_issues.values(),
        "tests": (_test(test, grid.columns) for test in grid.tests),
    }
    if grid.comparison:
        head["baseline"] = grid.comparison.against
        lists = {"faults": grid.comparison.faults, "changes": grid.comparison.changes, **lists}
    encode = msgspec.json.Encoder().encode
    yield encode(head)[:-1]
    for name, items in lists.items():
        yield f',\n"{name}":[\n'.encode()
        for number, item in enumerate(items):
            yield (b",\n" if number else b"") + encode(item)
        yield b"]"
    yield b"}\n"


def _cell(column: Column) -> dict[str, Any]:
    cell = {"id": column.id, "status": column.status, "reason": column.reason}
    entry: dict[str, Any] = {**cell, "counts": column.counts}
    if column.axes:
        entry |= {"axes": column.axes, "kinds": column.kinds}
    stored = stored_cell(column)
    if column.records:
        entry |= {name: getattr(stored, name) for name in _OF_ITS_RUN}
        entry |= {"deselected": column.deselected, "dropped": column.dropped}
    if stored.last_green_packages:
        entry["last_green_packages"] = stored.last_green_packages
    if changes := package_changes(column.last_green_packages, column.packages):
        entry["package_changes"] = changes
    if column.anew:
        entry["judged_anew"] = column.anew
    if counted := [record.coverage for record in column.records.values() if record.coverage]:
        entry["coverage"] = counted[0]
    return entry


def _test(test: str, columns: list[Column]) -> dict[str, Any]:
    outcomes, seconds, errors, others = {}, {}, {}, {}
    subject, passed = NO_SUBJECT, Outcome.PASSED
    for column in columns:  # once, as this runs for each result
        if (case := column.cases.get(test)) is not None:
            cell, subject = column.id, case.subject
            outcomes[cell], seconds[cell] = case.outcome, case.seconds
            if case.largest_error is not None:
                errors[cell] = case.largest_error
            if case.outcome is not passed:
                others[cell] = case
    where_present = {
        "about": subject if subject != NO_SUBJECT else None,
        "issues": {cell: case.issue for cell, case in others.items() if case.issue},
        "failures": {cell: case.failure for cell, case in others.items() if case.failure},
        "locations": {cell: case.location for cell, case in others.items() if case.location},
        "off_label": [cell for cell, case in others.items() if case.off_label],
        "largest_errors": errors,
    }
    return {
        "id": test,
        "outcomes": outcomes,
        "messages": {cell: case.message for cell, case in others.items()},
        "seconds": seconds,
        **{name: value for name, value in where_present.items() if value},
    }
