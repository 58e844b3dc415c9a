"""The results of `census`: operators, fusions and ways of saving, through every loader."""

from collections.abc import Mapping, Sequence

import msgspec

from paddle_matrix import resources
from paddle_matrix.config.cells import Cell
from paddle_matrix.config.matrix import Matrix
from paddle_matrix.kinds.kind import Kind, wheel_options
from paddle_matrix.project.sources import Source, builtin_source
from paddle_matrix.results.model import Record, Tally
from paddle_matrix.text import Table, some_of

WRITE = builtin_source("jobs", "census_write.py")
CASES_ALONE = builtin_source("jobs", "census_cases.py")  # without the other ways of saving

_JOBS = [resources.SUITES / "jobs" / f"census_{e}.py" for e in ("cases", "saving", "workarounds")]
_READ = Source(resources.ROOT, tuple(map(str, _JOBS)), builtin=True)
_MAX_NAMED = 20
_LEGEND = "An operator counts where an export holds it, and a pass where its log says it fired."


def _usual_cells(matrix: Matrix, cells: Sequence[Cell]) -> list[Cell]:
    """Of those that differ only in their modes, the `ast` one in the release's default IR mode."""
    alike: dict[tuple[str, ...], list[Cell]] = {}
    for cell in matrix.exchange_cells(cells):
        rest = tuple(value for axis, value in cell.axes.items() if axis != "ir")
        alike.setdefault(rest, []).append(cell)
    return [
        min(own, key=lambda cell: cell.axes["ir"] != matrix.default_ir(cell.wheels.version))
        for own in alike.values()
    ]


def _coverage(by_cell: Mapping[str, Record]) -> list[Table]:
    tallies = [
        (cell, name, tally)
        for cell, record in by_cell.items()
        if record.coverage and not record.filters  # a slice is not meant to cover all
        for name, tally in msgspec.structs.asdict(record.coverage).items()
    ]
    counts = [[cell, name, *_counts(tally)] for cell, name, tally in tallies]
    gaps = (
        f"Not covered in {cell}, of its {name}: {some_of(tally.neither, _MAX_NAMED)}."
        for cell, name, tally in tallies
        if tally.neither
    )
    header = ["cell", "of", "covered", "excluded", "neither"]
    return [Table("Coverage", header, counts, " ".join([_LEGEND, *gaps]))] if counts else []


def _counts(tally: Tally) -> list[str]:
    excluded = sum(map(len, tally.excluded.values()))
    return [str(count) for count in (len(tally.covered), excluded, len(tally.neither))]


CENSUS = Kind(
    name="census",
    subfolder="census",
    sources=lambda matrix: [_READ],
    cells=_usual_cells,
    settings=lambda matrix: [msgspec.to_builtins(matrix.file.promise), matrix.file.deselect],
    runs_one_test=True,
    required_by=lambda policy: policy.census,
    gaps=lambda matrix, policy, cell, record, cases: [],
    command="paddle-matrix census {}",
    command_for=lambda cell: f"paddle-matrix census {cell.id}{wheel_options(cell)}",
    summaries=_coverage,
)
