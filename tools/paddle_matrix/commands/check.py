"""`check`."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from paddle_matrix.check import advice
from paddle_matrix.check.model import CHECK, Check, Request, require_loader
from paddle_matrix.commands.options import RunningOptions, flag
from paddle_matrix.config.cells import Cell
from paddle_matrix.config.matrix import Matrix, load_matrix
from paddle_matrix.errors import UsageError
from paddle_matrix.grid.merge import grid_of
from paddle_matrix.grid.model import Grid
from paddle_matrix.running.cell import Run
from paddle_matrix.running.job import Job
from paddle_matrix.running.repeating import Invocation


@dataclass(frozen=True, kw_only=True)
class ModelOptions(RunningOptions):
    input: Sequence[str] = ()
    shape: Sequence[str] = ()
    expect: Path | None = None
    loader: Sequence[str] = ()
    rtol: float = Request.rtol
    atol: float = Request.atol

    def request(self, model: Path) -> Request:
        return Request(
            model, self.input, self.shape, self.expect, self.loader, self.rtol, self.atol
        )

    def words(self) -> list[str]:
        return [
            *flag("--input", *self.input),
            *flag("--shape", *self.shape),
            *flag("--loader", *self.loader),
            *flag("--expect", self.expect),
            *flag("--rtol", self.rtol) * (self.rtol != Request.rtol),
            *flag("--atol", self.atol) * (self.atol != Request.atol),
            *super().words(),
        ]


@dataclass(frozen=True, kw_only=True)
class CheckOptions(ModelOptions):
    model: Path
    on: Sequence[str] = ()
    reference: str | None = None

    def words(self) -> list[str]:
        return [*flag("--reference", self.reference), *super().words()]


def check(options: CheckOptions) -> Grid:
    matrix = load_matrix(options.matrix)
    cells = matrix.select(options.on) if options.on else matrix.default_cells()
    reference = _reference(options.reference, matrix) if options.reference else None
    front = ("paddle-matrix", "check", str(options.model), "--on")
    job = Job(
        matrix,
        [CHECK],
        timeout=options.timeout or matrix.file.timeout,
        invocation=Invocation(front, options.words(), results=None),
    )
    with tempfile.TemporaryDirectory(prefix="paddle-matrix-") as name:
        prepared = Check(options.request(options.model), Path(name))
        run = Run.start(job, Path(name, "results"), cells, options.jobs)
        return advice.explain(grid_of(prepared.run(run, cells, reference)), prepared)


def _reference(text: str, matrix: Matrix) -> tuple[Cell, str]:
    pattern, colon, loader = text.rpartition(":")
    cells = matrix.select([pattern]) if colon else []
    if len(cells) != 1:
        raise UsageError(
            f"--reference {text}: name one cell and a loader, as in pir-cpu-ast-3.3.1:jit."
        )
    return cells[0], require_loader(loader, "--reference")
