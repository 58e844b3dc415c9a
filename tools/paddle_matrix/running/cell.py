"""The one function that runs a cell. nox, tox and the command are fronts on it."""

import contextlib
import functools
import json
import os
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
from msgspec.structs import replace

from paddle_matrix import system
from paddle_matrix.config.cells import Cell
from paddle_matrix.envs.failures import InstallError, NotForThisMachine
from paddle_matrix.envs.integrity import site_folders
from paddle_matrix.envs.machine import why_device_is_absent
from paddle_matrix.envs.store import Environment, EnvironmentStore, note_label
from paddle_matrix.envs.uv import Log
from paddle_matrix.faults.judging import notes_on
from paddle_matrix.project.source_map import SourceMap
from paddle_matrix.results.attempts import cases_of, merged
from paddle_matrix.results.model import Record, Result, Status, TestResults, Verdict, decide
from paddle_matrix.results.plan import PlanWriter, planned
from paddle_matrix.results.store import LOG_FILE, last_green_packages, write_result
from paddle_matrix.running.job import Job
from paddle_matrix.running.line_coverage import keep_coverage
from paddle_matrix.running.log_copy import copying_log
from paddle_matrix.running.progress import Progress
from paddle_matrix.running.records import as_it_ran, pending_record
from paddle_matrix.running.supervisor import Supervisor
from paddle_matrix.running.variables import (
    cell_variables,
    let_in,
    pytest_options_let_in,
    secrets_in,
)
from paddle_matrix.running.workarounds import prepare_workarounds
from paddle_matrix.text import printable, printable_name


@dataclass(frozen=True)
class Run:
    """What the cells of one run share."""

    job: Job
    results: Path
    plan: Sequence[Cell]
    parallel: int
    store: EnvironmentStore
    earlier: Mapping[str, Result] = field(default_factory=dict)  # to add to, by cell
    only: Mapping[str, list[str] | None] = field(default_factory=dict)  # and with which tests

    @classmethod
    def start(
        cls, job: Job, results: Path, plan: Sequence[Cell], parallel: int = 1, refresh: bool = False
    ) -> "Run":
        """A command's first round. `dataclasses.replace` gives another in the same environments."""
        job.require_supervisable()
        return cls(job, results, plan, parallel, EnvironmentStore(job.matrix.path, refresh=refresh))

    def folder(self, cell: Cell) -> Path:
        return self.job.kind.folder(self.results, cell.id)

    def new_record(self, cell: Cell, position: int = 0) -> Record:
        """The record of an attempt that has no result yet. `position` counts this run's cells."""
        job = self.job
        selecting = job.pytest_arguments if job.kind.runs_one_test else None
        record = pending_record(
            job.kind,
            job.matrix,
            cell,
            command=job.invocation.again(cell.id, job.pytest_arguments),
            repeat=job.invocation.aside(cell.id, selecting),
            explain=job.invocation.explaining(cell.id),
            suites_digest=job.evidence.digest,
            last_green_packages=last_green_packages(self.folder(cell)),
            filters=[*job.filters, *pytest_options_let_in(cell, job.matrix.file.pass_env)],
            other_suites=[printable(each) for each in job.other_suites],
            writers=dict(job.read_from),
            issues_used=job.issues_used(cell),
            **self._plan_writer.fields(position),
        )
        secrets = secrets_in(let_in(job.matrix.file.pass_env), cell)
        return secrets.scrub_result(Result(record, {})).record

    @functools.cached_property
    def _plan_writer(self) -> PlanWriter:
        return PlanWriter([planned(each) for each in self.plan])


def run_cell(run: Run, cell: Cell, pending: Record, progress: Progress) -> Result:
    """Run the job in the cell and write its result over the `pending` one."""

    def log(text: str) -> None:
        progress.installing(cell)
        with (run.folder(cell) / LOG_FILE).open("a", encoding="utf-8") as file:
            file.write(secrets_in(os.environ, cell).scrub(text))  # a build gets every variable

    started = time.monotonic()
    run.job.evidence.package_files(cell.local_packages)  # now, as they are when they are built
    with contextlib.ExitStack() as resources:
        environment = prepare(cell, run.store, resources, log)
        if isinstance(environment, Verdict):
            result = Result(replace(pending, **msgspec.structs.asdict(environment)), {})
        else:
            result = _run_tests(run, cell, environment, pending, progress)
    record = replace(result.record, seconds=round(time.monotonic() - started, 2))
    result = replace(result, record=record)
    system.raise_if_stopping()
    write_result(run.folder(cell), result)
    return result


def prepare(
    cell: Cell, store: EnvironmentStore, resources: contextlib.ExitStack, log: Log
) -> Environment | Verdict:
    """The cell's environment, or why it cannot run here. Nothing is downloaded in vain."""
    if cell.reason is not None:
        return Verdict(Status.UNSUPPORTED, cell.reason)
    if absent := why_device_is_absent(cell.device.probe):
        return Verdict(Status.UNAVAILABLE, f"no {cell.axes['device']} device here: {absent}")
    try:
        environment = resources.enter_context(store.use_any(cell.wheels, log, cell.local_packages))
    except NotForThisMachine as error:
        return Verdict(Status.UNAVAILABLE, str(error))
    except InstallError as error:
        cause = secrets_in(os.environ, cell).scrub(str(error))
        return Verdict(Status.BROKEN, f"install failed: {cause}")
    if cell.wheels.file:
        note_label(environment.path, cell.axes["paddle"])
    return environment


def _source_map(job: Job, cell: Cell, environment: Environment) -> SourceMap:
    evidence = job.evidence
    files = evidence.tracked | evidence.for_pytest | evidence.package_files(cell.local_packages)
    sites = site_folders(environment.overlay) if environment.overlay else []
    return SourceMap(evidence.folder, files, sites)


def _located(cases: TestResults, job: Job, sources: SourceMap) -> TestResults:
    """Each failure with its line in the project."""
    own = next((source for source in job.sources if not source.builtin), None)
    if own is None:
        return cases
    traced = {test: case for test, case in cases.items() if case.detail}
    return cases | {
        test: replace(case, location=sources.location(case.detail, own.root))
        for test, case in traced.items()
    }


def _run_tests(
    run: Run, cell: Cell, environment: Environment, pending: Record, progress: Progress
) -> Result:
    job, earlier = run.job, run.earlier.get(cell.id)
    only = run.only.get(cell.id)
    cores = max(system.usable_cores() // run.parallel, 1)
    variables = cell_variables(cell, environment, job.matrix.file.pass_env, cores)
    secrets = secrets_in(variables, cell)
    sources = _source_map(job, cell, environment)
    with tempfile.TemporaryDirectory(prefix="paddle-matrix-", ignore_cleanup_errors=True) as name:
        scratch = Path(name).resolve()
        parameters = scratch / "parameters.json"
        asked = dict(job.parameters)
        if job.runs_workarounds:
            asked["workarounds"] = prepare_workarounds(job, cell, environment, scratch)
        parameters.write_text(json.dumps(asked), "utf-8")
        supervisor = Supervisor(
            job,
            cell,
            environment.python,
            variables | {"PADDLE_MATRIX_PARAMETERS": str(parameters)},
            scratch,
            scratch / LOG_FILE,
            run.folder(cell),
            on_progress=lambda done, total: progress.testing(cell, done, total),
            shares=run.parallel if job.split else 1,
            only=only,
        )
        with copying_log(supervisor.log, run.folder(cell) / LOG_FILE, secrets):
            supervisor.run()
            folder, python = run.folder(cell), environment.python
            if problem := keep_coverage(scratch, folder, python, variables, sources):
                with supervisor.log.open("a", encoding="utf-8") as log:
                    log.write(problem)
        uses = supervisor.file_uses()

    findings = supervisor.findings
    left_out = findings.collection.left_out
    cases = job.amend(cell, findings.observed.get("paddle", ""), supervisor.cases)
    cases = _located(cases, job, sources)
    kept, from_checkout = findings.keeper.kept, findings.from_checkout
    project, project_files = job.evidence.after_run(cell.local_packages, uses)
    coverage = job.cover(cell, run.folder(cell) / LOG_FILE)
    if earlier:
        coverage = earlier.record.coverage if only else coverage
        cases = secrets.scrub_result(Result(pending, cases)).cases  # whose ids it has so
        from_checkout.update(earlier.record.from_checkout)
        if project and (before := earlier.record.project) and only:  # the other tests read too
            untracked = before.untracked | project.untracked
            uncounted = project.uncounted | before.uncounted
            project = replace(before, untracked=untracked, uncounted=uncounted)
            project_files = earlier.record.project_files
        cases = merged(cases_of(earlier), cases, is_whole=only is None and not supervisor.obstacle)
        kept = list(dict.fromkeys([*earlier.record.exports, *kept]))
    verdict = decide(cases, supervisor.obstacle)
    record = replace(
        as_it_ran(pending, cell, environment, variables, findings.observed),
        status=verdict.status,
        reason=verdict.reason,
        library=environment.library,
        under_test={} if from_checkout else environment.under_test,
        from_checkout=sorted(from_checkout),
        project=project,
        project_files=project_files,
        deselected=[printable_name(test) for test in left_out],
        dropped=[printable_name(test) for test, asked in left_out.items() if not asked],
        exports=kept,
        coverage=coverage,
        known_issues=notes_on(cases, job.known_issues),
    )
    return secrets.scrub_result(Result(record, cases))
