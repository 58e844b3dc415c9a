"""The grid for programs, and as the baseline of a later run."""

from typing import Any

import msgspec

from paddle_matrix.grid.model import GRID_SCHEMA, Column, Grid
from paddle_matrix.results.model import NO_SUBJECT, Outcome


def render(grid: Grid) -> str:
    """One cell or test a line: it stays small, and two grids can be compared with diff."""
    head: dict[str, Any] = {"schema": GRID_SCHEMA, "green": grid.green}
    if grid.notes:
        head["notes"] = grid.notes
    head |= grid.extra
    lists: dict[str, Any] = {
        "cells": map(_cell, grid.columns),
        "known_issues": grid.known_issues.values(),
        "tests": (_test(test, grid.columns) for test in grid.tests),
    }
    if grid.comparison:
        head["baseline"] = grid.comparison.against
        lists = {"changes": grid.comparison.changes, **lists}
    encode = msgspec.json.Encoder().encode
    document = bytearray(encode(head)[:-1])  # one buffer, as a large grid's copies add up
    for name, items in lists.items():
        document += f',\n"{name}":[\n'.encode()
        for number, item in enumerate(items):
            document += b",\n" * bool(number) + encode(item)
        document += b"]"
    document += b"}\n"
    return document.decode()


def _cell(column: Column) -> dict[str, Any]:
    cell = {"id": column.id, "status": column.status, "reason": column.reason}
    entry: dict[str, Any] = {**cell, "counts": column.counts}
    if column.axes:
        entry |= {"axes": column.axes, "kinds": column.kinds}
    if record := next(iter(column.records.values()), None):
        entry |= {"wheel": record.wheel, "commit": record.observed.get("commit")}
        entry["filters"] = [each for record in column.records.values() for each in record.filters]
        entry |= {"deselected": column.deselected, "dropped": column.dropped}
    return entry


def _test(test: str, columns: list[Column]) -> dict[str, Any]:
    cases = {column.id: case for column in columns if (case := column.cases.get(test))}
    others = {cell: case for cell, case in cases.items() if case.outcome is not Outcome.PASSED}
    errors = {c: case.largest_error for c, case in cases.items() if case.largest_error is not None}
    subject = next(iter(cases.values())).subject
    where_present = {
        "about": subject if subject != NO_SUBJECT else None,
        "issues": {cell: case.issue for cell, case in others.items() if case.issue},
        "failures": {cell: case.failure for cell, case in others.items() if case.failure},
        "off_label": [cell for cell, case in others.items() if case.off_label],
        "largest_errors": errors,
    }
    return {
        "id": test,
        "outcomes": {cell: case.outcome for cell, case in cases.items()},
        "messages": {cell: case.message for cell, case in others.items()},
        "seconds": {cell: case.seconds for cell, case in cases.items()},
        **{name: value for name, value in where_present.items() if value},
    }
