"""A checkpoint by itself: each cell has to read the keys, dtypes and bits that the file holds."""

import functools
import pickle
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from paddle_matrix import resources
from paddle_matrix.check.causes import ModelResults, RouteResult
from paddle_matrix.check.model import PADDLE_LOAD, Checkpoint
from paddle_matrix.check.routes import ExportRunner, Route, RunOutput
from paddle_matrix.check.verdicts import RouteVerdict, unproved
from paddle_matrix.config.cells import Cell
from paddle_matrix.config.known_issues import Entry
from paddle_matrix.errors import UsageError
from paddle_matrix.faults.matching import KnownFaults, observed_facts
from paddle_matrix.results.fault import Fault
from paddle_matrix.running.calls import Answer, CellCalls
from paddle_matrix.text import plural, some_of

Contents = Mapping[str, Sequence[Any]]  # the dtype, shape and hash, by key


class CheckpointExamination:
    def __init__(self, model: Checkpoint, runner: ExportRunner) -> None:
        self.model, self._runner, self.cells = model, runner, list(model.cells)
        self.reference_cells: set[Cell] = set()
        self._answers: dict[Cell, Answer] = {}
        self._contents = _stored_in(model)

    def seeks_reference_in(self, cell: Cell) -> bool:
        return False

    def seek_reference(self, cell: Cell) -> None:
        """The file itself is the reference."""

    def visit(self, cell: Cell) -> None:
        call = functools.partial(self._runner.call, cell, "cellkit.checkpoints:read_by_paddle")
        self._answers[cell] = call(file=str(self.model.copy))

    def finish(self) -> None:
        """No cell depends on another."""

    def results(self, entries: Sequence[Entry]) -> ModelResults:
        running = (c for c in self.cells if isinstance(self._runner.pool.get(c), CellCalls))
        note = f"It holds {plural(len(self._contents), 'value')}, which `paddle.load` had to give."
        results = [self._result(cell, entries) for cell in running]
        return ModelResults(self.model, results, [note], str(self.model.path))

    def _result(self, cell: Cell, entries: Sequence[Entry]) -> RouteResult:
        answer = self._answers[cell]
        fault = answer.fault or next(differences(answer.value, self._contents), None)
        known = KnownFaults(entries, observed_facts(cell.axes, self._runner.calls(cell).observed))
        issues = known.recognising(fault) if fault else []
        verdict = RouteVerdict(fault)
        if not fault and all(each[0] == "no tensor" for each in self._contents.values()):
            verdict = RouteVerdict(doubt=unproved("it holds no tensor", "Is it the right file?"))
        route = Route(cell, PADDLE_LOAD)
        return RouteResult(self.model, route, verdict, issues, RunOutput.of(answer))


def _stored_in(model: Checkpoint) -> Contents:
    shared = resources.cell_module("checkpoints")
    try:
        with model.copy.open("rb") as file:  # which was vetted
            return dict(shared.contents(pickle.load(file)))
    except (OverflowError, RecursionError, MemoryError):
        raise UsageError(
            f"{model.path}: is nested too deeply, or is over the limit of {shared.MAX_VALUES} "
            "tensors and other values. Save its state_dict by itself."
        ) from None
    except (pickle.PickleError, ValueError, TypeError, LookupError, AttributeError, EOFError):
        raise UsageError(f"{model.path}: is damaged. Save or fetch it again.") from None


def differences(read: Contents, stored: Contents) -> Iterator[Fault]:
    def fault(mismatch: str, text: str) -> Fault:
        return Fault("failed", text, text, stage="compare", mismatch=mismatch)

    if lost := [key for key in stored if key not in read]:
        yield fault("count", f"these keys do not come back: {some_of(lost)}")
    if added := [key for key in read if key not in stored]:
        yield fault("count", f"these keys are not in the file: {some_of(added)}")
    for place, mismatch in enumerate(("dtype", "shape", "values")):
        changed = [key for key in stored if key in read and read[key][place] != stored[key][place]]
        if changed and mismatch == "values":
            yield fault(mismatch, f"these come back with other bits: {some_of(changed)}")
        elif changed:
            was, now = stored[changed[0]][place], read[changed[0]][place]
            more = f", and {len(changed) - 1} more have changed too" if changed[1:] else ""
            yield fault(mismatch, f"{changed[0]} is stored as {was}, and comes back as {now}{more}")
