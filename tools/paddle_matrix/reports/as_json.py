"""The grid for programs, and as the baseline of a later run."""

from typing import Any

import msgspec

from paddle_matrix.grid.model import GRID_SCHEMA, Column, Grid
from paddle_matrix.results.model import Outcome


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
    parts = [encode(head)[:-1]]
    for name, items in lists.items():
        parts += [b',\n"', name.encode(), b'":[\n', b",\n".join(map(encode, items)), b"]"]
    return b"".join([*parts, b"}\n"]).decode()


def _cell(column: Column) -> dict[str, Any]:
    cell = {"id": column.id, "status": column.status, "reason": column.reason}
    entry: dict[str, Any] = {**cell, "counts": column.counts}
    if column.axes:
        entry |= {"axes": column.axes, "kinds": column.kinds}
    if record := next(iter(column.records.values()), None):
        entry |= {"wheel": record.wheel, "commit": record.observed.get("commit")}
        entry["filters"] = [each for record in column.records.values() for each in record.filters]
    return entry


def _test(test: str, columns: list[Column]) -> dict[str, Any]:
    outcomes, messages, issues = {}, {}, {}
    passed = Outcome.PASSED
    for column in columns:
        if (case := column.cases.get(test)) is not None:
            outcome = outcomes[column.id] = case.outcome
            if outcome is not passed:
                messages[column.id] = case.message
                if case.issue:
                    issues[column.id] = case.issue
    entry = {"id": test, "outcomes": outcomes, "messages": messages}
    return entry | {"issues": issues} if issues else entry
