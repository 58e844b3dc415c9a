"""`plan`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from paddle_matrix.ci import github, gitlab
from paddle_matrix.ci.jobs import CiJob, Pipeline, plan_jobs
from paddle_matrix.config.cells import Cell
from paddle_matrix.config.check_requests import checked_cells
from paddle_matrix.config.matrix import EVERYTHING, Matrix, load_matrix
from paddle_matrix.errors import UsageError, suggest
from paddle_matrix.kinds import CENSUS, EXCHANGE


@dataclass(frozen=True, kw_only=True)
class PlanOptions:
    ci: str
    matrix: Path | None = None
    patterns: Sequence[str] = ()
    shards: int | None = None
    hosted_only: bool = False
    enable: str = ""
    outputs: bool = False
    no_census: bool = False
    quick: bool = False
    refresh: bool = False


def plan(options: PlanOptions) -> str:
    """The document for the service."""
    matrix = load_matrix(options.matrix)
    matrix = matrix.quick_plan() if options.quick else matrix
    enabled = options.enable.replace(",", " ").split()
    for device in enabled:
        if device not in matrix.file.device:
            hint = suggest(device, matrix.file.device)
            raise UsageError(f"--enable: {matrix.path} has no device {device!r}. {hint}")

    def has_runner(cell: Cell) -> bool:
        return not options.hosted_only or cell.device.hosted or cell.axes["device"] in enabled

    cells = matrix.in_plan([*filter(has_runner, matrix.select(options.patterns))])
    checked = [*filter(has_runner, checked_cells(matrix))] if matrix.plans_check else []
    pipeline = _pipeline(matrix, cells, checked, options)
    if options.ci == "gitlab":
        inside = matrix.path.resolve().is_relative_to(Path.cwd().resolve())
        file = matrix.path.resolve().relative_to(Path.cwd().resolve()) if inside else matrix.path
        child = gitlab.child_pipeline(
            pipeline, file.as_posix(), quick=matrix.is_quick, refresh=options.refresh
        )
        return json.dumps(child, indent=2)  # JSON is YAML too, and has only one way to quote
    if options.outputs:
        return "\n".join(f"{name}={value}" for name, value in github.outputs(pipeline).items())
    return github.strategy_matrix(pipeline.run)


def _pipeline(
    matrix: Matrix, cells: list[Cell], checked: list[Cell], options: PlanOptions
) -> Pipeline:
    limit = gitlab.MAX_SHARES if options.ci == "gitlab" else github.MAX_JOBS
    jobs = plan_jobs(cells, shards=options.shards, limit=limit)
    across: Sequence[CiJob] = ()
    together: Sequence[CiJob] = ()
    if matrix.plans_exchange:
        EXCHANGE.sources(matrix)  # a wrong path stops the pipeline here
        if matrix.file.exchange.own_suites and not matrix.file.exchange.upload:
            together = plan_jobs(cells, shards=1, limit=limit)
        else:
            across = jobs
    # Not in another IR mode than the release's own: nobody has listed the faults there.
    counted = CENSUS.cells(matrix, cells) if matrix.plans_census and not options.no_census else []
    counted = [c for c in counted if c.axes["ir"] == matrix.default_ir(c.wheels.version)]
    census = plan_jobs(counted, shards=options.shards, limit=limit) if counted else []
    check = plan_jobs(checked, shards=1, limit=limit) if checked else []
    return Pipeline(_as_patterns(matrix, cells), jobs, across, together, census, check)


def _as_patterns(matrix: Matrix, cells: list[Cell]) -> str:
    """The plan in few words, since it travels in an environment variable."""
    if len(cells) == len(matrix.cells):
        return EVERYTHING
    left, patterns = dict.fromkeys(cells), []
    for group in dict.fromkeys(cell.group for cell in cells):
        members = matrix.select([f"{group}-*"])
        if all(cell in left for cell in members):
            patterns.append(f"{group}-*")
            for cell in members:
                del left[cell]
    return " ".join([*patterns, *(cell.id for cell in left)])
