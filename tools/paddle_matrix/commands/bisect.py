"""`bisect`."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from paddle_matrix.bisect.releases import Line, require_release
from paddle_matrix.bisect.search import Finding, Trial, search
from paddle_matrix.check.model import CHECK, Check
from paddle_matrix.commands.check import ModelOptions
from paddle_matrix.config.matrix import load_matrix
from paddle_matrix.errors import UsageError
from paddle_matrix.project.sources import user_source
from paddle_matrix.results.model import PASSING, Result, Status
from paddle_matrix.running.batch import run_cells
from paddle_matrix.running.cell import Run
from paddle_matrix.running.job import Job
from paddle_matrix.text import say


@dataclass(frozen=True, kw_only=True)
class BisectOptions(ModelOptions):
    good: str
    bad: str
    suite: Sequence[str] = ()
    model: Path | None = None
    device: str = "cpu"
    graph: str = "ast"
    ir: str | None = None
    pytest_arguments: Sequence[str] = ()


def bisect(options: BisectOptions) -> Finding:
    matrix = load_matrix(options.matrix)
    line = Line(matrix, options.device, options.graph, options.ir)
    good, bad = require_release(options.good, "--good"), require_release(options.bad, "--bad")
    if good == bad:
        raise UsageError("--good and --bad are the same release. Give two different ones.")
    # No known issues: the fault that is searched for may well be one of them.
    job = Job(
        matrix,
        [user_source(options.suite, Path(), "--suite")] if options.suite else [CHECK],
        timeout=options.timeout or matrix.file.timeout,
        pytest_arguments=options.pytest_arguments,
    )
    with tempfile.TemporaryDirectory(prefix="paddle-matrix-") as name:
        model = Check(options.request(options.model), Path(name)) if options.model else None

        def attempt(release: str) -> Trial:
            cell = line.cell(release)
            run = Run.start(job, Path(name, "results"), [cell])
            [result] = model.run(run, [cell]) if model else run_cells(run, [cell])
            record = result.record
            status = _follow_working_loaders(model, result) if model and release == good else None
            commit = record.observed.get("commit")
            return Trial(release, status or record.status, record.reason, commit, cell.id)

        return search(good, bad, lambda: line.releases_between(good, bad), attempt)


def _follow_working_loaders(model: Check, result: Result) -> Status | None:
    """A loader that fails on the good release too says nothing about the search."""
    working = [loader for loader, case in result.cases.items() if case.outcome in PASSING]
    if not working or result.record.status is not Status.FAILED:
        return None
    say(f"Following only {', '.join(working)}: the other loaders fail on the good release too.")
    model.loaders = working
    return Status.PASSED
