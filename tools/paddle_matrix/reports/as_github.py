"""Failures as GitHub Actions annotations."""

from dataclasses import dataclass

from paddle_matrix.grid import causes, views
from paddle_matrix.grid.model import Grid
from paddle_matrix.results.model import Status
from paddle_matrix.shells import pasteable
from paddle_matrix.text import plural, some_of

_MAX_ANNOTATIONS = 10  # GitHub drops the rest of a step's errors


@dataclass(frozen=True)
class _Annotation:
    title: str
    text: str
    location: str = ""

    def __str__(self) -> str:
        file, _, line = self.location.rpartition(":")
        place = f"file={_property(file)},line={_property(line)}," if file else ""
        return f"::error {place}title={_property(self.title)}::{_data(self.text)}\n"


def render(grid: Grid) -> str:
    lost = views.by_reason(grid, (Status.BROKEN, Status.MISSING))
    errors = [
        _Annotation(f"{status}: {some_of([column.id for column in columns])}", reason)
        for (status, reason), columns in lost.items()
    ]
    further = []
    for cause in causes.failures(grid):
        changed = views.changed_packages([grid.by_id[cell] for cell in cause.cells])
        lines = [cause.message, some_of(list(cause.places)), *changed, pasteable(cause.command)]
        title, text = f"{cause.outcome} in {some_of(cause.cells)}", "\n".join(lines).strip()
        first, *others = cause.locations or [""]
        errors.append(_Annotation(title, text, first))
        further += [_Annotation(title, text, each) for each in others]
    if len(errors) > _MAX_ANNOTATIONS:
        rest = plural(len(errors) - _MAX_ANNOTATIONS + 1, "more cause")
        text = "The summary and the HTML report have them all."
        errors[_MAX_ANNOTATIONS - 1 :] = [_Annotation(rest, text)]
    return "".join(map(str, [*errors, *further][:_MAX_ANNOTATIONS]))


def _data(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")
