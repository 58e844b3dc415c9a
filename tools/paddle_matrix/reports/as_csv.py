"""The grid for a spreadsheet: a row for each cell, then one for each of its tests."""

import csv
import io

from paddle_matrix.grid.model import Grid

_HEADER = ("cell", "status", "test", "outcome", "message", "change", "seconds", "largest_error")
_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def render(grid: Grid) -> str:
    changes = grid.comparison.changes if grid.comparison else []
    kinds = {(change.cell, change.test): change.kind for change in changes}
    rows: list[list[object]] = [list(_HEADER)]
    for column in grid.columns:
        rows.append([column.id, column.status, "", "", column.reason])
        for test, case in sorted(column.cases.items()):
            result = [test, case.outcome, case.message, kinds.pop((column.id, test), "")]
            rows.append([column.id, column.status, *result, case.seconds, case.largest_error])
    rows += [[cell, "", test, "", "", kind] for (cell, test), kind in kinds.items()]
    output = io.StringIO()
    csv.writer(output, lineterminator="\n", quoting=csv.QUOTE_ALL).writerows(
        [*map(_as_text, row), *[""] * (len(_HEADER) - len(row))] for row in rows
    )
    return output.getvalue()


def _as_text(value: object) -> object:
    """An apostrophe keeps a spreadsheet from running the value as a formula."""
    if not isinstance(value, str):
        return value
    is_formula = value.lstrip().startswith(_FORMULA_STARTS) or value.startswith(("\t", "\r"))
    return f"'{value}" if is_formula else value
