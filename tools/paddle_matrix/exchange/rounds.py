"""The two rounds of an exchange: every cell saves the models, then loads what every cell saved."""

import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from paddle_matrix.config.cells import Cell
from paddle_matrix.errors import UsageError
from paddle_matrix.exchange.archive import Entry, add_models, lacking_from, read_archive
from paddle_matrix.exchange.own_files import OwnFiles
from paddle_matrix.exchange.reading import Reading, is_explained
from paddle_matrix.kinds.exchange import WRITE
from paddle_matrix.results.model import Result
from paddle_matrix.running.batch import retire_results, run_cells
from paddle_matrix.running.cell import Run
from paddle_matrix.running.repeating import split_only_tests

_STAGING = "staging"


def exchange(
    run: Run,
    cells: Sequence[Cell],
    archive: Path | None,
    *,
    writers: Sequence[Cell] = (),
    planned: Sequence[Cell] = (),
    write: bool = True,
    read: bool = True,
) -> list[Result]:
    """`run` gives the results folder, the plan and the job's settings.

    `writers` save their models too, and read none. The models of `planned` have to be there.
    """
    job = run.job
    has_builtin = any(source.builtin for source in job.sources)
    writes = [WRITE if source.builtin else source for source in job.sources]
    writing = replace(run, job=replace(job, sources=writes, exchanging="write"))
    with tempfile.TemporaryDirectory(prefix="paddle-matrix-") as name:
        scratch = Path(name)
        only = split_only_tests(job.pytest_arguments)[0]
        if only and all(map(_is_write, only)):
            return _only_writing(writing, cells, writers, scratch)
        models = archive or scratch / "archive"
        entries = read_archive(models)
        own = None if writes == [WRITE] else OwnFiles(job, archive, scratch)
        parts = ([entries] if has_builtin else []) + ([own.entries()] if own else [])
        if not write and not any(parts):
            raise UsageError(f"--archive: {archive} holds no models. Write some there first.")
        if read:
            retire_results(run, cells)
        written: list[Result] = []
        if write:
            wanting = (w for w in writers if not all(_is_complete(w, each, run) for each in parts))
            saving = list(dict.fromkeys([*cells, *wanting]))
            writing = replace(writing, job=replace(writing.job, pytest_arguments=()))
            written = write_round(writing, saving, models, entries, scratch)
            entries = read_archive(models)
            if own:
                own.add(saving, [_part(each, is_own=True) for each in written], scratch / _STAGING)
        if not read:
            return written
        reading = Reading(
            job,
            [*planned, *writers],
            entries if has_builtin else None,
            {each.record.id: each for each in written},
            shows_writing=not only,
            own=own.entries() if own else None,
        )
        return run_cells(replace(run, job=reading.job()), cells)


def _is_write(test: str) -> bool:
    """By its id: it names no writer, and is in no class."""
    return "@" not in test and test.count("::") == 1


def _part(result: Result, *, is_own: bool) -> Result:
    """With the writes of the project's files alone, or with those of the tool's models."""
    cases = {t: case for t, case in result.cases.items() if bool(case.subject.saved) == is_own}
    return Result(result.record, cases)


def writer_of(test: str) -> str:
    """For --only-test, where the id is all that is known: of a read, or of a lost writer."""
    found = re.search(r"@([^@\]]+)\]$|^[^:]+::([^\[]+)$", test)
    return found[1] or found[2] if found else ""


def _only_writing(
    run: Run, cells: Sequence[Cell], lost: Sequence[Cell], scratch: Path
) -> list[Result]:
    """A test that saves a model; or all those of a writer that left none."""
    job = replace(run.job, parameters={"staging": str(scratch)})
    if lost:
        job = replace(job, pytest_arguments=["-k", "test_"])  # so that it counts as filtered
    return run_cells(replace(run, job=job, plan=lost or cells), lost or cells)


def _is_complete(writer: Cell, entries: Mapping[str, Entry], run: Run) -> bool:
    """Then its release need not be installed."""
    models = entries[writer.id].manifest.models.values() if writer.id in entries else ()
    return bool(models) and all(each.files or is_explained(each, run.job) for each in models)


def write_round(
    run: Run, cells: Sequence[Cell], archive: Path, entries: Mapping[str, Entry], scratch: Path
) -> list[Result]:
    """Run the job that saves models in each cell, and add to the archive what it lacks."""
    staging = scratch / _STAGING
    job = replace(run.job, parameters={**run.job.parameters, "staging": str(staging)})
    # Not among the results: a cell that has written, but read nothing, must not look green.
    results = run_cells(replace(run, job=job, results=scratch / "results"), cells)
    for cell, whole in zip(cells, results, strict=True):
        result = _part(whole, is_own=False)
        wheel, old = result.record.wheel, entries.get(cell.id)
        if not result.cases or wheel is None:
            continue
        if old and not cell.wheels.is_release and old.manifest.writer.wheel.sha256 != wheel.sha256:
            raise UsageError(
                f"{old.folder}: was written by another build of {cell.axes['paddle']}, and a "
                "model is never overwritten. Give this build its own label, or another archive."
            )
        if lacking_from(old.manifest if old else None, result):  # or the archive may be read-only
            folder = old.folder if old else archive / cell.id
            add_models(folder, cell, result, staging / cell.id)
    return results
