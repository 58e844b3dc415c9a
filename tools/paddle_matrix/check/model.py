"""`check`: one export, through each loader of each cell, against one reference."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np

from paddle_matrix.config.cells import Cell
from paddle_matrix.config.loaders import LOADERS
from paddle_matrix.errors import UsageError, suggest
from paddle_matrix.exports.arrays import make_inputs, read_arrays, weaknesses
from paddle_matrix.exports.finding import stage_model
from paddle_matrix.exports.reading import read_inputs
from paddle_matrix.project.sources import builtin_source
from paddle_matrix.results.model import Cases, Result
from paddle_matrix.running.batch import run_cells
from paddle_matrix.running.cell import Run

CHECK = builtin_source("jobs", "check_model.py")


@dataclass(frozen=True)
class Request:
    model: Path
    inputs: Sequence[str] = ()
    shapes: Sequence[str] = ()
    expect: Path | None = None
    loaders: Sequence[str] = ()
    rtol: float = 1e-4
    atol: float = 1e-5


class Check:
    """A user's model, copied to `folder` with its inputs, and ready to be tried in cells."""

    def __init__(self, request: Request, folder: Path) -> None:
        self.request = request
        self.loaders = [require_loader(name, "--loader") for name in request.loaders] or [*LOADERS]
        self._folder = folder
        files = stage_model(request.model, folder)
        self.is_pir = ".json" in files
        self.inputs = read_inputs(folder, files)
        self.arrays, self.guesses = make_inputs(self.inputs, request.inputs, request.shapes)
        np.savez(folder / "inputs.npz", *self.arrays)
        if request.expect:
            np.savez(folder / "reference.npz", *read_arrays(request.expect, "--expect"))

    @property
    def reference(self) -> str | None:
        """The file, or the CELL:LOADER, whose outputs count as right."""
        if not (self._folder / "reference.npz").exists():
            return None
        return str(self.request.expect or ":".join(self._reference_route()))

    @property
    def reference_optimises(self) -> bool:
        if self.reference is None or self.request.expect:
            return False
        return LOADERS[self._reference_route()[1]].optimises

    def _reference_route(self) -> tuple[str, str]:
        cell, loader = json.loads((self._folder / "reference.json").read_bytes())
        return cell, loader

    def weaknesses(self) -> list[str]:
        if self.reference is None:
            return []
        outputs = read_arrays(self._folder / "reference.npz", "the reference")
        return weaknesses(outputs, self.request.rtol, self.request.atol)

    def run(
        self, run: Run, cells: Sequence[Cell], reference: tuple[Cell, str] | None = None
    ) -> list[Result]:
        """Without `--expect` or a `reference`, the first cell and loader that runs gives one."""
        results, waiting = [], list(cells)
        if reference:
            cell, loader = reference
            waiting = [other for other in waiting if other is not cell]
            results += self._try(run, [cell], [loader])
        # One at a time, so that which cell is first does not depend on `-j`.
        while waiting and not reference and self.reference is None:
            results += self._try(run, [waiting.pop(0)], self.loaders)
        return results + self._try(run, waiting, [])

    def _try(self, run: Run, cells: Sequence[Cell], may_refer: Sequence[str]) -> list[Result]:
        parameters = {
            "folder": str(self._folder),
            "loaders": list(dict.fromkeys([*may_refer, *self.loaders])),
            "reference_loaders": list(may_refer),
            "rtol": self.request.rtol,
            "atol": self.request.atol,
        }
        job = replace(run.job, sources=[CHECK], parameters=parameters, amend=self._in_users_terms)
        return run_cells(replace(run, job=job), cells)

    def _in_users_terms(self, cell: Cell, version: str, cases: Cases) -> Cases:
        """Tests are named after the loaders, and messages name no folder of ours."""
        ours = f"{self._folder}{os.sep}"
        renamed = {}
        for test, case in cases.items():
            message = case.message.replace(ours, "")
            renamed[case.subject.loader or test] = msgspec.structs.replace(case, message=message)
        return renamed


def require_loader(name: str, flag: str) -> str:
    if name not in LOADERS:
        raise UsageError(f"{flag}: there is no loader {name!r}. {suggest(name, LOADERS)}")
    return name
