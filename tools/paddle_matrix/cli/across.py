"""`paddle-matrix exchange`, `check` and `bisect`."""

import contextlib
import dataclasses
import json
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from paddle_matrix.across import advice
from paddle_matrix.across import bisect as bisection
from paddle_matrix.across.check import Check, Request, require_loader
from paddle_matrix.across.exchange import exchange as run_exchange
from paddle_matrix.across.sources import CHECK, READ
from paddle_matrix.cli.output import say, show_grid
from paddle_matrix.cli.run import choose_cells, known_issues_from, leave_page, repeating_options
from paddle_matrix.config.cells import Cell
from paddle_matrix.config.matrix import EVERYTHING, Matrix, load_matrix
from paddle_matrix.errors import GREEN, NOT_GREEN, UsageError
from paddle_matrix.grid.merge import grid_of
from paddle_matrix.results.model import EXCHANGE, PASSING, Result, Status
from paddle_matrix.running.batch import run_cells
from paddle_matrix.running.cell import Run
from paddle_matrix.running.job import Job
from paddle_matrix.running.sources import user_source


def exchange(options: Namespace) -> int:
    if (options.write_only or options.read_only) and not options.archive:
        raise UsageError("--write-only and --read-only need the models kept. Give --archive DIR.")
    matrix, cells, plan = choose_cells(options)
    cells, plan = matrix.exchange_cells(cells), matrix.exchange_cells(plan)
    if not cells:
        raise UsageError("Every cell named is unsupported. `paddle-matrix list` gives the reasons.")
    # With no archive, a repeat of one reader needs the writers too.
    with_writers = (options.patterns or [EVERYTHING]) if plan[1:] and not options.archive else []
    job = Job(
        matrix,
        [READ],
        timeout=options.timeout or matrix.file.timeout,
        kind=EXCHANGE,
        known_issues=known_issues_from(options, matrix),
        command=["paddle-matrix", "exchange"],
        options=[*with_writers, *repeating_options(options)],
    )
    # A reader of an archive need not have written to it, unless a plan says so.
    writers = plan if options.plan or not options.read_only else []
    results = run_exchange(
        Run(job, options.results, plan, options.jobs),
        cells,
        options.archive,
        writers=writers,
        write=not options.read_only,
        read=not options.write_only,
    )
    grid = grid_of(results)
    return show_grid(grid if options.write_only else leave_page(grid, options.results))


def check(options: Namespace) -> int:
    matrix = load_matrix(options.matrix)
    cells = matrix.select(options.on) if options.on else matrix.default_cells()
    reference = _reference(options.reference, matrix) if options.reference else None
    job = Job(
        matrix,
        [CHECK],
        timeout=options.timeout or matrix.file.timeout,
        command=["paddle-matrix", "check", str(options.model), "--on"],
        options=[*_model_options(options), *repeating_options(options)],
    )
    with _scratch() as folder:
        prepared = Check(_request(options), folder)
        results = prepared.run(Run(job, folder / "results", cells, options.jobs), cells, reference)
        grid = advice.explain(grid_of(results), prepared)
    return show_grid(grid, options.format, options.output)


def bisect(options: Namespace) -> int:
    matrix = load_matrix(options.matrix)
    line = bisection.Line(matrix, options.device, options.graph, options.ir)
    good = bisection.require_release(options.good, "--good")
    bad = bisection.require_release(options.bad, "--bad")
    if good == bad:
        raise UsageError("--good and --bad are the same release. Give two different ones.")
    # No known issues: the fault that is searched for may well be one of them.
    job = Job(
        matrix,
        [user_source(options.suite, Path(), "--suite")] if options.suite else [CHECK],
        timeout=options.timeout or matrix.file.timeout,
        pytest_arguments=options.pytest_arguments,
    )
    with _scratch() as folder:
        model = Check(_request(options), folder) if options.model else None

        def attempt(release: str) -> bisection.Trial:
            cell = line.cell(release)
            run = Run(job, folder / "results", [cell])
            [result] = model.run(run, [cell]) if model else run_cells(run, [cell])
            record = result.record
            status = _follow_working_loaders(model, result) if model and release == good else None
            commit = record.observed.get("commit")
            return bisection.Trial(release, status or record.status, record.reason, commit, cell.id)

        finding = bisection.search(good, bad, lambda: line.releases_between(good, bad), attempt)
    print(_finding_as_json(finding) if options.json else _finding_as_text(finding))
    return NOT_GREEN if finding.between else GREEN


def _follow_working_loaders(model: Check, result: Result) -> Status | None:
    """A loader that fails on the good release too says nothing about the search."""
    working = [loader for loader, case in result.cases.items() if case.outcome in PASSING]
    if not working or result.record.status is not Status.FAILED:
        return None
    say(f"Following only {', '.join(working)}: the other loaders fail on the good release too.")
    model.loaders = working
    return Status.PASSED


def _finding_as_text(finding: bisection.Finding) -> str:
    good, bad = finding.last_good, finding.first_bad
    lines = [
        f"last good: {good.release} (commit {good.commit}, as {good.cell})",
        f"first bad: {bad.release} (commit {bad.commit}, as {bad.cell})",
        f"error: {bad.reason}",
    ]
    if finding.between:
        lines.append("That leaves a range. These lie between the two, and could not be tried:")
        lines += [f"  {each.release}: {each.status}: {each.reason}" for each in finding.between]
    return "\n".join(lines)


def _finding_as_json(finding: bisection.Finding) -> str:
    good, bad = finding.last_good, finding.first_bad
    document = {
        "schema": 1,
        "last_good": good.release,
        "first_bad": bad.release,
        "last_good_commit": good.commit,
        "first_bad_commit": bad.commit,
        "error": bad.reason,
        "untried_between": [each.release for each in finding.between],
        "trials": [dataclasses.asdict(trial) for trial in finding.trials],
    }
    return json.dumps(document, indent=1)


def _request(options: Namespace) -> Request:
    given = options.input, options.shape, options.expect, options.loader
    return Request(options.model, *given, options.rtol, options.atol)


def _model_options(options: Namespace) -> list[str]:
    pairs = [
        (f"--{name}", v) for name in ("input", "shape", "loader") for v in getattr(options, name)
    ]
    pairs += [("--expect", options.expect), ("--reference", options.reference)]
    pairs += [
        (f"--{n}", getattr(options, n))
        for n in ("rtol", "atol")
        if getattr(options, n) != getattr(Request, n)
    ]
    return [str(word) for pair in pairs if pair[1] is not None for word in pair]


def _reference(text: str, matrix: Matrix) -> tuple[Cell, str]:
    pattern, colon, loader = text.rpartition(":")
    cells = matrix.select([pattern]) if colon else []
    if len(cells) != 1:
        raise UsageError(
            f"--reference {text}: name one cell and a loader, as in pir-cpu-ast-3.3.1:jit."
        )
    return cells[0], require_loader(loader, "--reference")


@contextlib.contextmanager
def _scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="paddle-matrix-") as name:
        yield Path(name)
