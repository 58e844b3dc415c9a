"""A census's rounds: the writers save their exports, then each cell reads its own and theirs."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from paddle_matrix.census import coverage
from paddle_matrix.census.unconverted import with_refusals_skipped
from paddle_matrix.config.cells import Cell
from paddle_matrix.exchange.archive import Entry, read_archive
from paddle_matrix.exchange.reading import Reading
from paddle_matrix.exchange.rounds import write_round
from paddle_matrix.kinds.census import WRITE
from paddle_matrix.results.model import FAILING, Result, TestResult, TestResults
from paddle_matrix.running.batch import retire_results, run_cells
from paddle_matrix.running.cell import Run
from paddle_matrix.running.job import Job
from paddle_matrix.running.repeating import split_only_tests
from paddle_matrix.text import say, shortened, some_of

_WRITE_TEST = "suites/jobs/census_write.py"
# A fault that is already understood shows thousands of times.
_MAX_EXPECTED_DETAIL = 500


@dataclass(frozen=True)
class Writers:
    cells: Sequence[Cell] = ()  # that save their exports in this run
    archived: Sequence[str] = ()  # the ids of those that are only in the archive


def census(
    run: Run, cells: Sequence[Cell], writers: Writers, archive: Path | None, *, resume: bool
) -> list[Result]:
    with tempfile.TemporaryDirectory(prefix="paddle-matrix-") as name:
        scratch = Path(name)
        folder = archive or scratch / "archive"
        entries = read_archive(folder)
        if not resume:
            retire_results(run, cells)
        writing = list({c.id: c for c in (*writers.cells, *(cells if archive else ()))}.values())
        written = {}
        if writing:
            say(f"Saving the exports of {some_of([cell.id for cell in writing])}.")
            results = write_round(_writing(run), writing, folder, entries, scratch)
            written, entries = {each.record.id: each for each in results}, read_archive(folder)
            say("Taking the census.")
        named = [*(cell.id for cell in writers.cells), *writers.archived]
        read = {writer: entries[writer] for writer in named if writer in entries}
        lost = [cell for cell in writing if _is_lost(run.job, written[cell.id], entries)]
        reading = Reading(run.job, lost, read, written, _WRITE_TEST, shows_writing=False)
        job = _with_coverage(reading.job(), run.job.parameters, scratch / "notes")
        identities = {each: _identity(read.get(each), is_kept=bool(archive)) for each in named}
        return run_cells(replace(run, job=replace(job, read_from=identities)), cells, resume=resume)


def _writing(run: Run) -> Run:
    only, others = split_only_tests(run.job.pytest_arguments)
    job = replace(run.job, sources=[WRITE], pytest_arguments=others, runs_workarounds=False)
    is_filtered = bool(replace(job, narrowing=()).filters)
    parameters = {**job.parameters, "only": only, "filtered": is_filtered}
    return replace(run, job=replace(job, parameters=parameters))


def _is_lost(job: Job, written: Result, entries: Mapping[str, Entry]) -> bool:
    """It left no exports, and not because the filter picked none of its cases."""
    picked_none = bool(job.filters and written.record.deselected and not written.cases)
    return written.record.id not in entries and not picked_none


def _identity(entry: Entry | None, *, is_kept: bool) -> str:
    """What `--resume` compares. Exports that are made anew each time are known by their wheel."""
    if entry is None:
        return ""
    return entry.manifest.checksum if is_kept else entry.manifest.writer.wheel.sha256


def _with_coverage(job: Job, asked: Mapping[str, object], notes: Path) -> Job:
    def amend(cell: Cell, version: str, cases: TestResults) -> TestResults:
        operators = coverage.operators_by_case(notes / cell.id)
        weighed = with_refusals_skipped(job.amend(cell, version, cases))
        return {test: _for_keeping(case, operators) for test, case in weighed.items()}

    own = {"notes": str(notes), "promised_other_format": job.matrix.file.promise.other_format}
    return replace(
        job,
        parameters={**asked, **job.parameters, **own},
        amend=amend,
        cover=lambda cell, log: coverage.coverage_of(notes / cell.id, log, cell.axes["ir"]),
    )


def _for_keeping(case: TestResult, operators: Mapping[str, list[str]]) -> TestResult:
    change = msgspec.structs.replace
    if not case.subject.writer and (own := operators.get(case.subject.case)):
        case = change(case, subject=change(case.subject, operators=" ".join(own)))
    if case.detail and case.outcome not in FAILING:
        case = change(case, detail=shortened(case.detail, _MAX_EXPECTED_DETAIL), log="")
    return case
