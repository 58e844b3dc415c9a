"""Reads runs one at a time, and keeps five bytes of each result."""

import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paddle_matrix.errors import UsageError
from paddle_matrix.grid.merge import merge
from paddle_matrix.grid.stored import StoredCell, StoredGrid, read_grid, started_of, stored_cell
from paddle_matrix.kinds import KINDS
from paddle_matrix.outputs import require_output_file
from paddle_matrix.results.discovery import find_results
from paddle_matrix.results.model import FAILING, Outcome, Status, is_green
from paddle_matrix.results.store import RECORD_FILE
from paddle_matrix.text import one_line, printable_name, say

MAX_RUNS = 10_000
MAX_RESULTS = 200_000_000  # runs times tests of cells: a gigabyte

_WITH_A_FAILURE = {*FAILING, Outcome.FLAKY, Outcome.KNOWN, Outcome.INCOMPATIBLE}

ABSENT = 0
CODES = {outcome: code for code, outcome in enumerate(Outcome, 1)}

_Results = Iterable[tuple[str, str, Outcome, float, str]]  # cell, test, outcome, seconds, message
_START_OF_A_HISTORY = re.compile(rb'\s*\{\s*"schema":\s*\d+,\s*"runs"')


@dataclass(frozen=True)
class PastRun:
    id: str
    started: datetime
    cells: dict[str, StoredCell]

    @property
    def is_green(self) -> bool:
        return is_green(cell.status or Status.MISSING for cell in self.cells.values())


@dataclass(frozen=True)
class Timeline:
    """A row for each test of each cell, and a column for each run, from the oldest."""

    runs: list[PastRun]
    rows: list[tuple[str, str]]  # cell and test
    outcomes: NDArray[np.uint8]
    seconds: NDArray[np.float32]
    messages: dict[int, str]  # of each row's latest failure


@dataclass(frozen=True)
class _Column:
    run: PastRun
    outcomes: NDArray[np.uint8]
    seconds: NDArray[np.float32]


def read_timeline(paths: Sequence[str], output: Path | None = None) -> Timeline:
    """`output` is the file that the caller will write."""
    found = list(dict.fromkeys(run for path in paths for run in _runs_at(Path(path))))
    require_output_file("-o", output, found)
    if len(found) > MAX_RUNS:
        raise UsageError(f"{len(found)} runs are over the limit of {MAX_RUNS}. Give fewer.")
    rows: dict[tuple[str, str], int] = {}
    columns: dict[object, _Column] = {}
    failures: dict[int, tuple[datetime, str]] = {}
    for path, name in zip(found, _names(found), strict=True):
        started, cells, results = _read(path, output)
        listed = list(results)
        places = [rows.setdefault((cell, test), len(rows)) for cell, test, *_ in listed]
        if len(rows) * (len(columns) + 1) > MAX_RESULTS:
            raise UsageError(
                f"{path}: takes the history past {MAX_RESULTS} results. Give fewer runs."
            )
        outcomes, seconds = np.zeros(len(rows), np.uint8), np.zeros(len(rows), np.float32)
        outcomes[places] = [CODES[outcome] for _, _, outcome, _, _ in listed]
        seconds[places] = np.clip([taken for _, _, _, taken, _ in listed], 0, 1e9)
        run = PastRun(name, _clock(path, started), {cell.id: cell for cell in cells})
        for row, (_, _, outcome, _, message) in zip(places, listed, strict=True):
            if message and outcome in _WITH_A_FAILURE:
                latest = run.started, message
                failures[row] = max(failures.get(row, latest), latest)
        # A folder and the grid that was made of it are one run. A re-run may keep the clock.
        statuses = sorted((cell.id, cell.status) for cell in cells)
        columns.setdefault((started or path, *statuses), _Column(run, outcomes, seconds))
    ordered = sorted(columns.values(), key=lambda column: (column.run.started, column.run.id))
    return Timeline(
        [each.run for each in ordered],
        [(printable_name(cell), printable_name(test)) for cell, test in rows],
        _table([each.outcomes for each in ordered], len(rows), np.uint8),
        _table([each.seconds for each in ordered], len(rows), np.float32),
        {row: one_line(message) for row, (_, message) in failures.items()},
    )


def _table(columns: Sequence[NDArray[Any]], height: int, dtype: type[Any]) -> NDArray[Any]:
    """A column lacks the rows that only later ones brought."""
    filled = np.zeros((height, len(columns)), dtype)
    for number, values in enumerate(columns):
        filled[: len(values), number] = values
    return filled


def _runs_at(path: Path) -> list[Path]:
    """A folder that is no run's results is a store of runs: its grids, zips and result folders."""
    if not path.is_dir():
        return [path]
    entries = [each for each in sorted(path.iterdir()) if not each.name.startswith(".")]
    folders = _repeated_results([each for each in entries if each.is_dir()])
    if not folders and any(itertools.chain(path.rglob("*.xml"), path.rglob(RECORD_FILE))):
        return [path]
    stored = (e for e in entries if e.suffix.lower() in (".json", ".zip") and e.is_file())
    return [*folders, *itertools.filterfalse(_is_a_history, stored)] or [path]


def _repeated_results(folders: Sequence[Path]) -> list[Path]:
    """The result folders, if two hold the same cell. Otherwise they are shards of one run."""
    of_kinds = {kind.subfolder for kind in KINDS.values()}
    cells = {
        folder: {each.parent.relative_to(folder) for each in folder.glob(f"*/**/{RECORD_FILE}")}
        for folder in folders
        if folder.name not in of_kinds
    }
    held = [cell for own in cells.values() for cell in own]
    return [folder for folder in cells if cells[folder]] if len(set(held)) < len(held) else []


def _is_a_history(file: Path) -> bool:
    """As this command writes one."""
    with file.open("rb") as opened:
        return bool(_START_OF_A_HISTORY.match(opened.read(200)))


def _names(paths: Sequence[Path]) -> list[str]:
    short = [path.stem if path.is_file() else path.absolute().name for path in paths]
    return [*map(printable_name, short if len(set(short)) == len(short) else map(str, paths))]


def _read(path: Path, output: Path | None) -> tuple[str, list[StoredCell], _Results]:
    if path.suffix.lower() == ".json" and path.is_file():
        stored = read_grid(path)
        return stored.started, stored.cells, _results_of(stored)
    found = find_results([str(path)])
    require_output_file("-o", output, (each.file for each in found))
    grid = merge(found)
    cases = ((each.id, *item) for each in grid.columns for item in each.cases.items())
    results = ((cell, test, case.outcome, case.seconds, case.message) for cell, test, case in cases)
    return started_of(grid), list(map(stored_cell, grid.columns)), results


def _results_of(grid: StoredGrid) -> _Results:
    for test in grid.tests:
        for cell, outcome in test.outcomes.items():
            yield cell, test.id, outcome, test.seconds.get(cell, 0.0), test.messages.get(cell, "")


def _clock(path: Path, started: str) -> datetime:
    if not started:
        say(f"{path}: has no clock of its own, so it is placed by the file's date.")
        return datetime.fromtimestamp(path.stat().st_mtime, UTC)
    try:
        clock = datetime.fromisoformat(started)
    except ValueError as error:
        raise UsageError(f"{path}: started: {error}. Write the grid again.") from None
    return clock if clock.tzinfo else clock.replace(tzinfo=UTC)
