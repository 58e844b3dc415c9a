"""`census --random`: draws the graphs, runs them in each cell, and diagnoses what fails."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from paddle_matrix.census import generating
from paddle_matrix.census.diagnosing import Diagnoser
from paddle_matrix.census.recognising import Recogniser
from paddle_matrix.census.shrinking import Shrinker
from paddle_matrix.census.unconverted import with_refusals_skipped
from paddle_matrix.config.cells import Cell
from paddle_matrix.faults.matching import observed_facts
from paddle_matrix.results.model import FAILING, Result, TestResults
from paddle_matrix.running.batch import retire_results, run_cells
from paddle_matrix.running.calls import CellCalls, CellPool
from paddle_matrix.running.cell import Run
from paddle_matrix.running.job import Job
from paddle_matrix.running.repeating import split_only_tests
from paddle_matrix.text import plural, say


def run_random_graphs(
    run: Run, cells: Sequence[Cell], count: int, seed: int, *, resume: bool
) -> list[Result]:
    job = run.job
    if not resume:
        retire_results(run, cells)
    only_tests, _ = split_only_tests(job.pytest_arguments)
    lines = generating.draw(job.matrix, generating.graph_names(count, seed, only_tests))
    with_graphs = replace(
        job,
        parameters={**job.parameters, "graphs": lines},
        amend=lambda cell, version, cases: _diagnosed(job, cell, lines, cases),
    )
    return run_cells(replace(run, job=with_graphs), cells, resume=resume)


def _diagnosed(job: Job, cell: Cell, lines: Mapping[str, str], cases: TestResults) -> TestResults:
    """If the cell breaks on the way, the rest stay red as they are."""
    cases = with_refusals_skipped(cases)
    failed = {case.subject.case for case in cases.values() if case.outcome in FAILING}
    by_graph: dict[str, TestResults] = {name: {} for name in lines if name in failed}
    for test, case in cases.items():
        by_graph.get(case.subject.case, {})[test] = case
    diagnosed: TestResults = {}

    def diagnose() -> None:
        calls = pool.get(cell)
        assert isinstance(calls, CellCalls)
        shrinker = Shrinker(calls, Path(scratch), job.timeout)
        facts = observed_facts(cell.axes, calls.observed)
        diagnoser = Diagnoser(shrinker, Recogniser(job.known_issues, facts, shrinker))
        for name, own in by_graph.items():
            diagnosed.update(diagnoser.diagnose(lines[name], own))

    if by_graph:
        say(f"{cell.id}: shrinking {plural(len(by_graph), 'graph')}")
        with (
            tempfile.TemporaryDirectory(prefix="paddle-matrix-") as scratch,
            CellPool(job.matrix, [generating.PROBES]) as pool,
        ):
            pool.use(cell, diagnose)
    return cases | diagnosed
