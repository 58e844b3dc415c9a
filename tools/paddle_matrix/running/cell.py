"""The one function that runs a cell. nox, tox and the command are fronts on it."""

import contextlib
import json
import os
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from msgspec.structs import replace

from paddle_matrix import system
from paddle_matrix.config.cells import Cell
from paddle_matrix.config.matrix import Matrix
from paddle_matrix.envs.install import InstallError, Log, candidate_wheel
from paddle_matrix.envs.machine import find_interpreter, why_device_is_absent
from paddle_matrix.envs.store import Environment, EnvironmentStore
from paddle_matrix.files import digest_of
from paddle_matrix.results.model import EXCHANGE, Planned, Record, Result, Status, Verdict, decide
from paddle_matrix.results.store import LOG_FILE, result_folder, write_result
from paddle_matrix.running.job import Job
from paddle_matrix.running.progress import Progress
from paddle_matrix.running.supervisor import Supervisor
from paddle_matrix.running.variables import cell_variables, without_secrets


@dataclass(frozen=True)
class Run:
    """What the cells of one run share."""

    job: Job
    results: Path
    plan: Sequence[Cell]
    parallel: int = 1
    store: EnvironmentStore = field(default_factory=EnvironmentStore)

    def folder(self, cell: Cell) -> Path:
        return result_folder(self.results, self.job.kind, cell.id)

    def new_record(self, cell: Cell) -> Record:
        """The record of an attempt that has no result yet."""
        return Record(
            id=cell.id,
            kind=self.job.kind,
            status=Status.MISSING,
            reason="its run was interrupted, or is still going",
            axes=cell.axes,
            attempt=os.urandom(8).hex(),
            started=datetime.now(UTC).isoformat(timespec="microseconds"),
            command=self.job.command_for(cell),
            # Named from the start: a candidate that fails to install is still the one to sign off.
            wheel=candidate_wheel(cell.wheels),
            matrix_digest=matrix_digest(self.job.matrix, cell, self.job.kind),
            suites_digest=self.job.suites_digest,
            filters=self.job.filters,
            plan=[planned(each) for each in self.plan],
        )


def planned(cell: Cell) -> Planned:
    return Planned(cell.id, cell.axes, cell.reason)


def matrix_digest(matrix: Matrix, cell: Cell, kind: str) -> str:
    if kind == EXCHANGE:
        return digest_of([cell.digest, msgspec.to_builtins(matrix.file.promise)])
    return cell.digest


def run_cell(run: Run, cell: Cell, pending: Record, progress: Progress) -> Result:
    """Run the job in the cell and write its result over the `pending` one."""

    def log(text: str) -> None:
        progress.installing(cell)
        with (run.folder(cell) / LOG_FILE).open("a", encoding="utf-8") as file:
            file.write(text)

    started = time.monotonic()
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
    interpreter = find_interpreter(cell.wheels.pythons)
    if interpreter is None:
        pythons = " or ".join(cell.wheels.pythons)
        return Verdict(Status.UNAVAILABLE, f"Python {pythons} is not installed")
    try:
        return resources.enter_context(store.use(cell.wheels, interpreter, log))
    except InstallError as error:
        return Verdict(Status.BROKEN, f"install failed: {error}")


def _run_tests(
    run: Run, cell: Cell, environment: Environment, pending: Record, progress: Progress
) -> Result:
    job = run.job
    cores = max(system.usable_cores() // run.parallel, 1)
    variables = cell_variables(cell, environment, job.matrix.file.pass_env, cores)
    with tempfile.TemporaryDirectory(prefix="paddle-matrix-", ignore_cleanup_errors=True) as name:
        scratch = Path(name).resolve()
        parameters = scratch / "parameters.json"
        parameters.write_text(json.dumps(job.parameters), "utf-8")
        supervisor = Supervisor(
            job,
            cell,
            environment.python,
            variables | {"PADDLE_MATRIX_PARAMETERS": str(parameters)},
            scratch,
            (run.folder(cell) / LOG_FILE).absolute(),
            on_progress=lambda done, total: progress.testing(cell, done, total),
        )
        supervisor.run()
    cases = job.amend(cell, supervisor.observed.get("paddle", ""), supervisor.cases)
    verdict = decide(cases, supervisor.obstacle)
    record = replace(
        pending,
        status=verdict.status,
        reason=verdict.reason,
        python=str(environment.python),
        observed=supervisor.observed,
        wheel=environment.manifest.wheel,
        packages=environment.manifest.packages,
        variables=without_secrets(variables),
        known_issues=supervisor.judge.notes(cases) if supervisor.judge else [],
    )
    return Result(record, cases)
