"""The grid for a spreadsheet: a row for each cell, then one for each of its tests."""

import csv
import io

from paddle_matrix.grid.model import Grid

_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def render(grid: Grid) -> str:
    changes = grid.comparison.changes if grid.comparison else []
    kinds = {(change.cell, change.test): change.kind for change in changes}
    rows = [["cell", "status", "test", "outcome", "message", "change"]]
    for column in grid.columns:
        rows.append([column.id, column.status, "", "", column.reason, ""])
        for test, case in sorted(column.cases.items()):
            change = kinds.pop((column.id, test), "")
            rows.append([column.id, column.status, test, case.outcome, case.message, change])
    rows += [[cell, "", test, "", "", kind] for (cell, test), kind in kinds.items()]
    output = io.StringIO()
    csv.writer(output, lineterminator="\n", quoting=csv.QUOTE_ALL).writerows(
        [_as_text(value) for value in row] for row in rows
    )
    return output.getvalue()


def _as_text(value: str) -> str:
    """An apostrophe keeps a spreadsheet from running the value as a formula."""
    is_formula = value.lstrip().startswith(_FORMULA_STARTS) or value.startswith(("\t", "\r"))
    return f"'{value}" if is_formula else value
