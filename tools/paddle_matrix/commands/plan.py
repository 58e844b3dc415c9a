"""`plan`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from paddle_matrix.ci import github, gitlab
from paddle_matrix.ci.jobs import plan_jobs
from paddle_matrix.config.cells import Cell
from paddle_matrix.config.matrix import EVERYTHING, Matrix, load_matrix
from paddle_matrix.errors import UsageError, suggest


@dataclass(frozen=True, kw_only=True)
class PlanOptions:
    ci: str
    matrix: Path | None = None
    patterns: Sequence[str] = ()
    shards: int | None = None
    hosted_only: bool = False
    enable: str = ""
    outputs: bool = False


def plan(options: PlanOptions) -> str:
    """The document for the service."""
    matrix = load_matrix(options.matrix)
    enabled = options.enable.replace(",", " ").split()
    for device in enabled:
        if device not in matrix.file.device:
            hint = suggest(device, matrix.file.device)
            raise UsageError(f"--enable: {matrix.path} has no device {device!r}. {hint}")
    cells = [
        cell
        for cell in matrix.select(options.patterns)
        if not options.hosted_only or cell.device.hosted or cell.axes["device"] in enabled
    ]
    whole = _as_patterns(matrix, cells)
    if options.ci == "gitlab":
        jobs = plan_jobs(cells, shards=options.shards, limit=gitlab.MAX_SHARES)
        inside = matrix.path.resolve().is_relative_to(Path.cwd().resolve())
        file = matrix.path.resolve().relative_to(Path.cwd().resolve()) if inside else matrix.path
        # JSON is YAML too, and has only one way to quote.
        return json.dumps(gitlab.child_pipeline(jobs, whole, file.as_posix()), indent=2)
    jobs = plan_jobs(cells, shards=options.shards, limit=github.MAX_JOBS)
    document = json.dumps(github.strategy_matrix(jobs))
    return f"matrix={document}\ncells={whole}" if options.outputs else document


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
