"""`zoo`."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from paddle_matrix import resources
from paddle_matrix.check.causes import RouteResult
from paddle_matrix.check.checking import examination_of, results_of
from paddle_matrix.check.preparing import prepare_models
from paddle_matrix.check.results import case_of
from paddle_matrix.check.routes import ExportRunner, open_runner
from paddle_matrix.check.scheduling import examine
from paddle_matrix.commands.options import CellOptions
from paddle_matrix.commands.run import leave_page
from paddle_matrix.config.cells import Cell
from paddle_matrix.config.check_requests import Request
from paddle_matrix.config.matrix import Matrix
from paddle_matrix.errors import UsageError, suggest
from paddle_matrix.faults.judging import Attempt, notes_on
from paddle_matrix.faults.matching import as_in_a_test
from paddle_matrix.grid.merge import grid_of
from paddle_matrix.grid.model import Grid
from paddle_matrix.kinds import ZOO
from paddle_matrix.kinds.zoo import ZOO_FILE
from paddle_matrix.project.sources import builtin_source
from paddle_matrix.results.model import Record, Result, Subject, TestResults, Verdict, decide
from paddle_matrix.results.store import write_result
from paddle_matrix.running.batch import await_results
from paddle_matrix.running.job import Job
from paddle_matrix.running.records import as_it_ran, pending_record
from paddle_matrix.text import flag


@dataclass(frozen=True, kw_only=True)
class ZooOptions(CellOptions):
    model: Sequence[str] = ()

    def cells(self) -> tuple[Matrix, list[Cell]]:
        matrix, named, _ = self.choose()
        usual = [cell for cell in matrix.default_cells() if cell in named]
        return matrix, named if self.patterns else usual or ZOO.cells(matrix, named)


def zoo(options: ZooOptions) -> Grid:
    (matrix, cells), names = options.cells(), _models(options.model)
    job = Job(
        matrix,
        [builtin_source("jobs", "zoo.py")],
        timeout=options.timeout or matrix.file.timeout,
        kind=ZOO,
        known_issues=options.entries(matrix),
        more_issues=options.known_issues,
        ignores_issues=options.no_known_issues,
    )
    filters = [" ".join(flag("--model", *options.model))] if options.model else []
    pending = {
        cell: pending_record(
            ZOO, matrix, cell, command=ZOO.command.format(cell.id), filters=filters
        )
        for cell in cells
    }
    await_results(options.results, {ZOO.folder(options.results, c.id): pending[c] for c in cells})
    with open_runner(matrix, options.timeout) as runner:
        sources = [resources.ROOT / f"{ZOO_FILE}:{name}" for name in names]
        request = Request(models=sources, on=[cell.id for cell in cells], train=True)
        examinations = [examination_of(each, runner) for each in prepare_models([request], runner)]
        examine(examinations, runner, options.jobs or 1)
        routes = {
            n: results_of(e, runner, []).routes for n, e in zip(names, examinations, strict=True)
        }
        results = [_result(job, pending[cell], cell, runner, routes) for cell in cells]
    for each in results:
        write_result(ZOO.folder(options.results, each.record.id), each)
    return leave_page(grid_of(results), options.results)


def _models(asked: Sequence[str]) -> list[str]:
    body = ast.parse((resources.ROOT / ZOO_FILE).read_bytes()).body
    names = [e.name for e in body if isinstance(e, ast.FunctionDef) and not e.name.startswith("_")]
    for name in (each for each in asked if each not in names):
        raise UsageError(f"--model: the zoo has no model {name!r}. {suggest(name, names)}")
    return [name for name in names if name in asked or not asked]


def _result(
    job: Job,
    pending: Record,
    cell: Cell,
    runner: ExportRunner,
    routes: dict[str, Sequence[RouteResult]],
) -> Result:
    """Unlike in `check`, a known issue excuses a route."""
    calls = runner.pool.get(cell)
    if isinstance(calls, Verdict):
        return Result(replace(pending, status=calls.status, reason=calls.reason), {})
    judge, cases = job.judge_in(cell, calls.observed), TestResults()
    for name, result in (
        (n, e) for n, own in routes.items() for e in own if e.route.cell.id == cell.id
    ):
        test, fault = f"{ZOO_FILE}::{name}[{result.route.loader}]", result.verdict.fault
        subject = Subject(case=name, loader=result.route.loader)
        case = case_of(result)
        if not result.verdict.doubt:
            judged = judge.judge(Attempt(test, subject, [as_in_a_test(fault)] if fault else []))
            case = replace(judged, seconds=case.seconds, largest_error=case.largest_error)
        cases[test] = replace(case, subject=subject)
    verdict = decide(cases)
    record = replace(
        as_it_ran(pending, cell, calls.environment, calls.launcher.variables, calls.observed),
        status=verdict.status,
        reason=verdict.reason,
        known_issues=notes_on(cases, job.known_issues),
        issues_used=job.issues_used(cell),
    )
    return calls.secrets.scrub_result(Result(record, cases))
