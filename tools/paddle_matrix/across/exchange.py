"""`exchange`: every cell saves the models, and then loads what every cell saved."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from paddle_matrix.across.archive import Entry, add_entry, read_archive
from paddle_matrix.across.promise import is_promised
from paddle_matrix.across.sources import READ, WRITE
from paddle_matrix.config.cells import Cell, facts_of
from paddle_matrix.config.selectors import Facts
from paddle_matrix.errors import UsageError
from paddle_matrix.grid.exchange_view import NOT_WRITTEN, parse_read
from paddle_matrix.grid.model import EXCHANGE_TESTS
from paddle_matrix.results.model import Case, Outcome, Result, Status
from paddle_matrix.running.batch import retire_results, run_cells
from paddle_matrix.running.cell import Run
from paddle_matrix.running.job import Cases


def exchange(
    run: Run,
    cells: Sequence[Cell],
    archive: Path | None,
    *,
    writers: Sequence[Cell],
    write: bool,
    read: bool,
) -> list[Result]:
    """`run` gives the results folder, the plan and the job's settings. `writers` are the cells
    whose models have to be there to read.
    """
    with tempfile.TemporaryDirectory(prefix="paddle-matrix-") as name:
        scratch = Path(name)
        archive = archive or scratch / "archive"
        entries = read_archive(archive)
        if not write and not entries:
            raise UsageError(f"--archive: {archive} holds no models. Write some there first.")
        if read:
            retire_results(run, cells, {cell.id: run.new_record(cell) for cell in cells})
        written = _write(run, cells, archive, entries, scratch) if write else []
        if not read:
            return written
        if write:
            entries = read_archive(archive)
        reading = _Reading(run, writers, entries, {r.record.id: r for r in written})
        job = replace(
            run.job,
            sources=[READ],
            parameters={"models": reading.models()},
            writer_of=reading.writer_of,
            amend=reading.amend,
        )
        return run_cells(replace(run, job=job), cells)


def _write(
    run: Run, cells: Sequence[Cell], archive: Path, entries: Mapping[str, Entry], scratch: Path
) -> list[Result]:
    staging = scratch / "staging"
    job = replace(run.job, sources=[WRITE], parameters={"staging": str(staging)})
    # Not among the results: a cell that has written, but read nothing, must not look green.
    results = run_cells(replace(run, job=job, results=scratch / "results"), cells)
    for cell, result in zip(cells, results, strict=True):
        wheel, old = result.record.wheel, entries.get(cell.id)
        if not result.cases or wheel is None:
            continue
        if old is None:
            add_entry(archive, cell, result, staging / cell.id)
        elif not cell.wheels.is_release and old.manifest.writer.wheel.sha256 != wheel.sha256:
            raise UsageError(
                f"{old.folder}: was written by another build of {cell.axes['paddle']}, and an "
                "entry is never overwritten. Give this build its own label, or another archive."
            )
    return results


@dataclass(frozen=True)
class _Reading:
    run: Run
    writers: Sequence[Cell]
    entries: Mapping[str, Entry]
    written: Mapping[str, Result]  # in this run

    def models(self) -> list[dict[str, object]]:
        return [
            {
                "model": name,
                "writer": writer,
                "folder": str((entry.folder / name).absolute()),
                "rtol": entry.manifest.rtol,
                "atol": entry.manifest.atol,
                "not_written": not model.files and f"{NOT_WRITTEN}: {model.case.message}",
            }
            for writer, entry in self.entries.items()
            for name, model in entry.manifest.models.items()
        ]

    def writer_of(self, test: str) -> Facts | None:
        read = parse_read(test)
        if read is None:
            return None
        writer = self.entries[read.writer].manifest.writer
        return facts_of(writer.axes, writer.paddle)

    def amend(self, cell: Cell, version: str, cases: Cases) -> Cases:
        """Add how the cell's own writing went, and set apart the failures outside the promise."""
        for test, case in cases.items():
            # A crash or a hang stays what it is: nothing excuses taking the process down.
            if case.outcome is Outcome.FAILED and (read := parse_read(test)):
                writer = self.entries[read.writer].manifest.writer
                if not is_promised(
                    self.run.job.matrix.file.promise,
                    read.loader,
                    writer=(writer.axes["ir"], writer.paddle),
                    reader=(cell.axes["ir"], version),
                ):
                    cases[test] = msgspec.structs.replace(case, outcome=Outcome.INCOMPATIBLE)
        return self._own_writing(cell) | cases | self._lost_writers()

    def _own_writing(self, cell: Cell) -> Cases:
        if cell.id in self.written:
            return self.written[cell.id].cases
        entry = self.entries.get(cell.id)
        return {m.test: m.case for m in entry.manifest.models.values()} if entry else {}

    def _lost_writers(self) -> Cases:
        """A writer that was planned, and left no entry, must not just drop out of the table."""
        lost = {}
        for cell in self.writers:
            record = self.written[cell.id].record if cell.id in self.written else None
            if cell.id not in self.entries and not (record and record.status is Status.UNAVAILABLE):
                reason = record.reason if record else "the archive has no entry of this writer"
                lost[f"{EXCHANGE_TESTS}write.py::{cell.id}"] = Case(Outcome.MISSING, reason)
        return lost
