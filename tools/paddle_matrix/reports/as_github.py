"""Failures as GitHub Actions annotations."""

from paddle_matrix.grid import causes, views
from paddle_matrix.grid.model import Grid
from paddle_matrix.results.model import Status
from paddle_matrix.text import plural, some_of

_MAX_ANNOTATIONS = 10  # GitHub drops the rest of a step's errors


def render(grid: Grid) -> str:
    errors = [
        (f"{status}: {some_of([column.id for column in columns])}", reason)
        for (status, reason), columns in views.by_reason(
            grid, (Status.BROKEN, Status.MISSING)
        ).items()
    ]
    for cause in causes.failures(grid):
        text = "\n".join([cause.message, some_of(list(cause.places)), cause.command])
        errors.append((f"{cause.outcome} in {some_of(cause.cells)}", text.strip()))
    if len(errors) > _MAX_ANNOTATIONS:
        rest = plural(len(errors) - _MAX_ANNOTATIONS + 1, "more cause")
        errors[_MAX_ANNOTATIONS - 1 :] = [(rest, "The summary and the HTML report have them all.")]
    return "".join(f"::error title={_title(title)}::{_data(text)}\n" for title, text in errors)


def _data(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _title(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")
