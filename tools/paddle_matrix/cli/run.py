"""`paddle-matrix run`, and what it shares with the other commands that run cells."""

from argparse import Namespace
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from paddle_matrix import reports, resources
from paddle_matrix.cli.output import say, show_grid
from paddle_matrix.config import candidate
from paddle_matrix.config.cells import Cell
from paddle_matrix.config.known_issues import Entry
from paddle_matrix.config.matrix import Matrix, load_matrix
from paddle_matrix.envs.machine import find_interpreter
from paddle_matrix.errors import GREEN, UsageError
from paddle_matrix.files import write_atomically
from paddle_matrix.grid.merge import grid_of
from paddle_matrix.grid.model import Grid
from paddle_matrix.results.store import PAGE_FILE
from paddle_matrix.running import shards
from paddle_matrix.running.batch import run_cells
from paddle_matrix.running.cell import Run
from paddle_matrix.running.job import Job, known_issues_of
from paddle_matrix.running.sources import sources_of, user_source

_PYTHONS = [f"3.{minor}" for minor in range(9, 20)]


def run(options: Namespace) -> int:
    grid = run_suites(options)
    return GREEN if grid is None else show_grid(grid)


def run_suites(options: Namespace, front: Sequence[str] = ()) -> Grid | None:
    """The grid of this run's own cells. None for a shard that has nothing to run.

    `front` starts a session, as `nox -s` does. Its user may not have the command installed.
    """
    matrix, cells, plan = choose_cells(options)
    if options.suite:
        sources = [user_source(options.suite, Path(), "--suite")]
    else:
        sources = sources_of(matrix)
    suite_options = [word for suite in options.suite for word in ("--suite", suite)]
    job = Job(
        matrix,
        sources,
        timeout=options.timeout or matrix.file.timeout,
        known_issues=known_issues_from(options, matrix),
        pytest_arguments=options.pytest_arguments,
        retries=options.retries,
        narrowed_by=[f"--suite {suite}" for suite in options.suite],
        options=[*suite_options, *repeating_options(options)],
    )
    if front and not options.wheel:  # a candidate's cells have no sessions
        job = replace(job, command=front, options=["--", *job.options] if job.options else [])
    if options.shard:
        index, count = options.shard
        cells = shards.split(cells, count)[index - 1]
        if not any(cell.supported for cell in cells):
            say(f"Shard {index}/{count} is empty: it has no cell to run.")
            return None
    results = run_cells(Run(job, options.results, plan, options.jobs), cells, resume=options.resume)
    return leave_page(grid_of(results), options.results)


def leave_page(grid: Grid, results: Path) -> Grid:
    write_atomically(results / PAGE_FILE, reports.render(grid, "html"))
    say(f"Details: {results / PAGE_FILE}")
    return grid


def choose_cells(options: Namespace) -> tuple[Matrix, list[Cell], list[Cell]]:
    """The matrix, the cells that the patterns name, and the whole plan that they are part of."""
    matrix = load_matrix(options.matrix)
    select: Callable[[Matrix, Sequence[str]], list[Cell]] = Matrix.select
    if options.wheel:
        matrix = _with_wheel(matrix, options.wheel, options.label or candidate.DEFAULT_LABEL)
        select = candidate.select_candidate_cells
    elif options.label:
        raise UsageError("--label names a candidate wheel. Give --wheel too.")
    cells = select(matrix, options.patterns)
    others = select(matrix, options.plan) if options.plan else []
    return matrix, cells, list(dict.fromkeys([*others, *cells]))


def known_issues_from(options: Namespace, matrix: Matrix) -> list[Entry]:
    return [] if options.no_known_issues else known_issues_of(matrix, options.known_issues)


def repeating_options(options: Namespace) -> list[str]:
    """The options that a repeat of one cell needs, to come out the same."""
    words = []
    if options.matrix and options.matrix.resolve() != resources.find_matrix(None).resolve():
        words += ["--matrix", str(options.matrix)]
    for name in ("wheel", "label", "archive"):
        if value := getattr(options, name, None):
            words += [f"--{name}", str(value)]
    if options.timeout:
        words += ["--timeout", f"{options.timeout:g}"]
    for path in getattr(options, "known_issues", ()):
        words += ["--known-issues", str(path)]
    return words + ["--no-known-issues"] * getattr(options, "no_known_issues", False)


def _with_wheel(matrix: Matrix, path: Path, label: str) -> Matrix:
    wheel = candidate.read_wheel(path)
    pythons = tuple(python for python in _PYTHONS if wheel.runs_on(python))
    built_for = " and ".join(sorted({str(tag) for each in wheel.tag_sets for tag in each}))
    if not pythons:
        raise UsageError(
            f"--wheel: {path.name} is built for {built_for}: another platform, or a Python before "
            "3.9. Give the wheel for this machine."
        )
    if find_interpreter(pythons) is None:
        raise UsageError(
            f"--wheel: {path.name} is built for {built_for}, and Python {pythons[0]} is not "
            "installed. Install it, or give the wheel for a Python that is."
        )
    return candidate.add_candidate(matrix, wheel, label, pythons)
