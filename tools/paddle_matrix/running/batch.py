"""Runs many cells: retires their old results, resumes, and works side by side."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, wait
from dataclasses import replace
from pathlib import Path

import msgspec

from paddle_matrix import system
from paddle_matrix.config.cells import Cell
from paddle_matrix.envs.store import Environment
from paddle_matrix.errors import UsageError
from paddle_matrix.faults.rejudging import Rejudged, rejudged
from paddle_matrix.locks import holding_lock, trying_lock
from paddle_matrix.project.changes import changes_since
from paddle_matrix.results.discovery import read_own_result
from paddle_matrix.results.model import FAILING, Record, Result, Status
from paddle_matrix.results.store import (
    LOG_FILE,
    PAGE_FILE,
    RECORD_FILE,
    require_results_folder,
    retire,
    write_result,
)
from paddle_matrix.running.cell import Run, prepare, run_cell
from paddle_matrix.running.progress import Progress, open_progress
from paddle_matrix.shells import pasteable
from paddle_matrix.text import plural, some_of

_LOCK_FILE = ".lock"
_OF_A_RESULT = {
    "id": "the cell",
    "kind": "the kind of result",
    "filters": "--suite or pytest's arguments",
    "quick": "the plan",
    "matrix_digest": "the matrix",
    "writers": "the writers",
}


def run_cells(
    run: Run, cells: Sequence[Cell], *, resume: bool = False, failed: bool = False
) -> list[Result]:
    """The results of `cells`, in their order. `failed` runs only what is red or missing."""
    cores = system.usable_cores()
    with open_progress(len(cells)) as progress:
        if run.parallel > cores:
            at_a_time = plural(cores, "worker" if run.job.split else "cell")
            progress.say(
                f"This machine has {plural(cores, 'core')}, so it runs {at_a_time} at a time."
            )
            run = replace(run, parallel=cores)
        if problem := run.job.evidence.problem:
            progress.say(f"--resume and sign-off will not accept these results: {problem}.")
        require_results_folder(run.results, map(run.folder, cells))
        run.store.ask_ahead(cell.wheels for cell in cells if cell.supported)
        valid = _still_valid(run, cells, progress, insist=failed) if resume or failed else {}
        only = {name: _tests_to_run(each, failed=failed) for name, each in valid.items()}
        results = {name: valid[name].result for name, tests in only.items() if tests == []}
        earlier = {name: each.result for name, each in valid.items() if name not in results}
        run = replace(run, earlier=earlier, only=only)
        for cell in (cell for cell in cells if cell.id in results):
            _keep(run, cell, results[cell.id])
            progress.finished(cell, results[cell.id], kept=True)
        to_run = [cell for cell in cells if cell.id not in results]
        # A red result stays until its tests have run again, so an interrupt does not lose it.
        pending = retire_results(run, [cell for cell in to_run if cell.id not in run.earlier])
        pending |= {cell.id: run.new_record(cell) for cell in to_run if cell.id in run.earlier}

        def work(cell: Cell) -> None:
            progress.started(cell)
            folder, record = run.folder(cell), pending[cell.id]
            # Two runs of one cell into one folder take turns, or they would share its log.
            with holding_lock(folder / _LOCK_FILE):
                if cell.id not in run.earlier and not _is_awaiting(folder, record):
                    retire(folder)
                    write_result(folder, Result(record, {}))
                results[cell.id] = run_cell(run, cell, record, progress)
            progress.finished(cell, results[cell.id])

        side_by_side(work, to_run, 1 if run.job.split else run.parallel)
    return [results[cell.id] for cell in cells]


def side_by_side(work: Callable[[Cell], None], cells: Sequence[Cell], parallel: int) -> None:
    parallel = min(parallel, system.usable_cores())
    with system.threads(parallel) as pool:
        try:
            futures = [pool.submit(work, cell) for cell in _in_order(list(cells), parallel)]
            for future in wait(futures, return_when=FIRST_EXCEPTION).done:
                future.result()
        except BaseException:
            with system.stopping_children():
                pool.shutdown(cancel_futures=True)
            raise


def retire_results(run: Run, cells: Sequence[Cell]) -> dict[str, Record]:
    """Put `missing` in place of every old result, and return those records by cell."""
    pending = {cell.id: run.new_record(cell, position) for position, cell in enumerate(cells)}
    await_results(run.results, {run.folder(cell): pending[cell.id] for cell in cells})
    return pending


def await_results(results: Path, pending: Mapping[Path, Record]) -> None:
    """A folder in which another run is at work is left to it: that run has done the same."""
    require_results_folder(results, pending)
    (results / PAGE_FILE).unlink(missing_ok=True)
    for folder in filter(Path.exists, pending):  # first, as it needs no disk space
        with trying_lock(folder / _LOCK_FILE) as locked:
            if locked:
                retire(folder)
    for folder, record in pending.items():
        with trying_lock(folder / _LOCK_FILE) as locked:
            if locked:
                write_result(folder, Result(record, {}))


def _is_awaiting(folder: Path, pending: Record) -> bool:
    """Whether the folder is as this run left it, and no other has used it since."""
    try:
        is_ours = pending.attempt.encode() in (folder / RECORD_FILE).read_bytes()
        return is_ours and (folder / LOG_FILE).stat().st_size == 0
    except OSError:
        return False


def _in_order(cells: list[Cell], parallel: int) -> list[Cell]:
    """Side by side, neighbours get different wheels, so none waits for another's install."""
    if parallel == 1:
        return cells
    turns: dict[str, int] = {}
    rank = {}
    for cell in sorted(cells, key=lambda cell: -cell.cost):
        rank[cell.id] = turns[cell.wheels.digest] = (
            turns.get(cell.wheels.digest, 0) + cell.supported
        )
    return sorted(cells, key=lambda cell: rank[cell.id])


def _tests_to_run(earlier: Rejudged, *, failed: bool) -> list[str] | None:
    """None for all of them: a file that did not import, or a death at the end, names no test."""
    record, cases = earlier.result.record, earlier.result.cases
    if record.obstacle:  # a cell that broke runs again under either flag, and keeps that it broke
        return None if record.status is Status.BROKEN else []
    tests = [t for t in cases if cases[t].outcome in FAILING] if failed else earlier.awaiting
    are_ids = all("::" in test and not test.endswith("#2") and "${" not in test for test in tests)
    return tests if are_ids else None


def _keep(run: Run, cell: Cell, result: Result) -> None:
    """A result that needs no run takes on this command's known issues."""
    if result.record.issues_used != (used := run.job.issues_used(cell)):
        record = msgspec.structs.replace(result.record, issues_used=used)
        with holding_lock(run.folder(cell) / _LOCK_FILE):
            write_result(run.folder(cell), Result(record, result.cases))


def _still_valid(
    run: Run, cells: Sequence[Cell], progress: Progress, *, insist: bool
) -> dict[str, Rejudged]:
    """The results that ran on today's wheel, packages, matrix and project, judged anew."""
    found = {cell: read_own_result(run.folder(cell)) for cell in cells}
    ran = {cell: result for cell, result in found.items() if result and result.record.python}
    records, valid = [each.record for each in ran.values()], {}
    for cell, result in ran.items():
        if not (change := _changed(run, cell, result.record, records, progress)):
            valid[cell.id] = rejudged(result, run.job.known_issues, run.job.issues_digest)
        elif insist and not result.record.obstacle:
            raise UsageError(
                f"--failed: the result in {run.folder(cell)} cannot be reused, because {change}. "
                "Run the whole cell again, without --failed. That result came from: "
                + pasteable(result.record.command)
            )
    return valid


def _changed(
    run: Run, cell: Cell, record: Record, others: Sequence[Record], progress: Progress
) -> str:
    today = run.new_record(cell)
    for name, words in _OF_A_RESULT.items():
        if getattr(record, name) != getattr(today, name):
            return f"this differs: {words}"
    used = record.issues_used
    if used is None or (used.digest != run.job.issues_digest and not run.job.kind.is_judged_anew):
        return "this differs: the known issues"
    changes = changes_since(record, run.job.evidence, cell.local_packages, others)
    if changes.problem or changes.absent:
        return changes.problem or f"files that it used are gone: {some_of(list(changes.absent))}"
    with contextlib.ExitStack() as resources:
        environment = prepare(cell, run.store, resources, lambda text: progress.installing(cell))
    if not isinstance(environment, Environment):
        return f"it has no environment ({environment.reason})"
    manifest = environment.manifest
    then_and_now = {
        "the wheel": (record.wheel, manifest.wheel),
        "Python": (record.observed.get("python"), manifest.python),
        "the installed packages": (record.packages, manifest.packages),
    }
    return next(
        (f"this differs: {words}" for words, (then, now) in then_and_now.items() if then != now), ""
    )
