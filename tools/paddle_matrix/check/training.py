"""`--train`: holds resumed and fine-tuned training to the same steps in eager mode."""

import dataclasses
import math
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from paddle_matrix.check.causes import RouteResult
from paddle_matrix.check.eager import EagerRuns, call_source
from paddle_matrix.check.model import FINE_TUNE, RESUME, SourceModel
from paddle_matrix.check.routes import ExportRunner, Route, RunOutput
from paddle_matrix.check.samples import Sample
from paddle_matrix.check.verdicts import Doubt, RouteVerdict, unproved
from paddle_matrix.config.cells import Cell
from paddle_matrix.exports.arrays import Array, load_arrays, save_arrays
from paddle_matrix.exports.graph import Graph
from paddle_matrix.exports.staging import Export
from paddle_matrix.faults.matching import KnownFaults
from paddle_matrix.results.fault import Fault
from paddle_matrix.text import plural, some_of

_CALLS = "cellkit.source.training"
_OF_THE_MOVE, _OF_THE_VALUE, _OF_THE_LOSS = 1e-3, 2**-21, 1e-5  # always allowed
_NUDGES, _MARGIN = (1, 2), 30
_TELLING = 0.5  # of a weight's move: with a larger allowance, a wrong step could pass
_IN_EVAL_MODE = {"batch_norm": "BatchNorm", "sync_batch_norm": "BatchNorm", "dropout": "Dropout"}


@dataclass(frozen=True, eq=False)
class Steps:
    """What a cell saw as it trained."""

    ran: RunOutput
    folder: Path
    losses: Mapping[int, float] = dataclasses.field(default_factory=dict)  # by step, from 0
    keys: Sequence[str] = ()
    classes: Sequence[str] = ()  # of the optimizer and its scheduler
    has_gradients: bool = True
    needed_collection: bool = False  # of garbage, or a longer training would have crashed
    # Only of eager mode.
    moved: Mapping[str, float] = dataclasses.field(default_factory=dict)  # by all the steps
    loss_in_eval_mode: float = math.nan

    @property
    def state(self) -> dict[str, Array]:
        """Every parameter and buffer, after the last step."""
        return dict(zip(self.keys, load_arrays(self.folder / "state"), strict=True))


def verdict_on(got: Steps, wanted: Steps, nudged: Sequence[Steps] = ()) -> RouteVerdict:
    """`nudged` are eager mode's steps from weights that were changed as rounding might."""
    for step, loss in got.losses.items():
        right = wanted.losses[step]
        noise = max((abs(each.losses[step] - right) for each in nudged), default=0)
        if not abs(loss - right) <= _OF_THE_LOSS * abs(right) + _MARGIN * noise:
            return _wrong(
                f"at step {step + 1} the loss is {loss:.6g}, and {right:.6g} in eager mode"
            )
    own, others = got.state, [each.state for each in nudged]
    wrong, telling, largest = [], [], 0.0
    for key, right_values in wanted.state.items():
        moved = wanted.moved[key]
        if key not in own or own[key].shape != right_values.shape:
            wrong += [key] if moved else []  # an export leaves out what it does not use
            continue
        noise = max((_size(each[key] - right_values) for each in others), default=0)
        allowed = _OF_THE_MOVE * moved + _OF_THE_VALUE * _size(right_values) + _MARGIN * noise
        if not np.array_equal(own[key], right_values):
            wrong += [] if _size(own[key] - right_values) <= allowed else [key]
            largest = max(largest, float(np.abs(own[key] - right_values).max()))
        telling += [allowed < _TELLING * moved] if moved else []
    if wrong:
        verb = "differs" if len(wrong) == 1 else "differ"
        return _wrong(f"after the last step, {some_of(wrong)} {verb} from eager mode's")
    if not telling:
        why = "the steps change no weight"
        return RouteVerdict(doubt=unproved(why, "Give a --loss that depends on the weights."))
    if largest and sum(telling) < len(telling) / 2:
        why = "rounding alone changes these steps as much as a fault would"
        return RouteVerdict(doubt=unproved(why, "Give a larger batch with --shape or --input."))
    return RouteVerdict(largest_error=largest)


def _size(values: Array) -> float:
    """An infinity, as in a mask, counts for nothing."""
    return float(np.linalg.norm(values[~np.isinf(values)]))


def _wrong(text: str) -> RouteVerdict:
    return RouteVerdict(Fault("failed", text, text, stage="compare", mismatch="values"))


class TrainingRoutes:
    def __init__(self, model: SourceModel, runner: ExportRunner, eager: EagerRuns) -> None:
        self._model, self._runner, self._eager = model, runner, eager
        self._references: dict[tuple[Cell, bool, int], Steps] = {}
        self._judged: dict[Route, tuple[RouteVerdict, Steps]] = {}
        self._with_cause: dict[Route, Graph] = {}  # whose fault names its cause
        self._lock = threading.Lock()

    def resume(self, cell: Cell, writer: Cell) -> None:
        route, wanted = Route(cell, RESUME), self._in_eager_mode(writer, with_state=True)
        if not self._is_usable(route, wanted, writer):
            return
        if self._has_state and cell is not writer:  # so this cell reads the user's own file too
            self._judge(route, self._in_eager_mode(cell, with_state=True), writer)
            if not self._judged[route][0].is_green:
                return
        more = {"source": self._eager.arguments, "checkpoint": str(wanted.folder)}
        self._judge(route, self._steps(cell, "resume", self._sample.file, **more), writer)

    def fine_tune(
        self, cell: Cell, reference: Cell, export: Export, keys: Mapping[str, str]
    ) -> None:
        route, wanted = Route(cell, FINE_TUNE), self._in_eager_mode(reference, with_state=False)
        if not self._is_usable(route, wanted, reference):
            return
        given = dict(zip(self._sample.shapes, load_arrays(self._sample.file), strict=True))
        inputs = (given[each.name] for each in export.graph.inputs)
        file = save_arrays(self._runner.new_folder() / "inputs", inputs)
        got = self._steps(cell, "fine_tune", file, prefix=str(export.prefix), keys=keys)
        if not got.has_gradients and any(wanted.moved.values()):
            self._with_cause[route] = export.graph
            self._judged[route] = _wrong("after `jit.load`, no gradient reaches a weight"), got
        elif got.losses and _is_in_eval_mode(got.losses[0], wanted):
            self._with_cause[route] = export.graph
            self._judged[route] = _stays_in_eval_mode(export.graph, got, wanted), got
        else:
            self._judge(route, got, reference)

    def result(self, route: Route, known: KnownFaults) -> RouteResult:
        verdict, steps = self._judged[route]
        fault, graph = verdict.fault, self._with_cause.get(route)
        issues = []
        if fault and graph:
            issues = known.of_model([route.loader], graph, fault)
        elif fault and route.loader == RESUME:
            issues = known.of_calls(steps.classes)
        if fault and not issues:
            issues = known.recognising(fault)
        return RouteResult(
            self._model, route, verdict, issues, steps.ran, is_cause_proved=bool(graph)
        )

    def notes(self) -> Iterator[str]:
        training = self._model.training
        if steps := next((e for e in self._references.values() if e.losses), None):
            assert training is not None
            loss = training.loss.shown if training.loss else "a squared error as the loss"
            yield (
                f"Training took {plural(len(steps.losses), 'step')} on {self._sample}, with "
                f"{' and '.join(steps.classes)}, and {loss}."
            )
        judged = self._judged.items()
        if cells := sorted(route.cell.id for route, (_, got) in judged if got.needed_collection):
            yield (
                f"In {some_of(cells)}, `fine-tune` collected garbage at each step, and your "
                "training loop has to as well: call `gc.collect()` before each step. Without that, "
                "Paddle crashes after some steps (known issue loaded-layer-training-segfault)."
            )

    @property
    def _has_state(self) -> bool:
        return bool(self._model.training and self._model.training.state)

    @property
    def _sample(self) -> Sample:
        """The largest, as a BatchNorm needs many values."""
        runs = self._eager.samples.runs
        return max(runs, key=lambda each: sum(map(math.prod, each.shapes.values())))

    def _is_usable(self, route: Route, wanted: Steps, reference: Cell) -> bool:
        fault, advice = wanted.ran.fault, "Give your own --loss, or leave out --train."
        if fault:
            is_own = route.cell is reference
            why = f"eager mode in {reference.id} does not train it"
            verdict = RouteVerdict(fault) if is_own else RouteVerdict(doubt=unproved(why, advice))
        elif not all(map(math.isfinite, wanted.losses.values())):
            verdict = RouteVerdict(doubt=unproved("the loss in eager mode is not finite", advice))
        else:
            return True
        self._judged[route] = verdict, wanted
        return False

    def _judge(self, route: Route, got: Steps, reference: Cell) -> None:
        with_state = route.loader == RESUME
        wanted = self._in_eager_mode(reference, with_state=with_state)
        verdict = RouteVerdict(got.ran.fault) if got.ran.fault else verdict_on(got, wanted)
        if verdict.fault and verdict.fault.mismatch:
            nudged = (
                self._in_eager_mode(reference, with_state=with_state, nudge=n) for n in _NUDGES
            )
            verdict = verdict_on(got, wanted, [each for each in nudged if not each.ran.fault])
        if verdict.is_green and (how := got.ran.off_label):
            doubt = Doubt("off-label", f"it trained {how}, not as the cell's id says")
            verdict = RouteVerdict(doubt=doubt)
        self._judged[route] = verdict, dataclasses.replace(got, classes=wanted.classes)

    def _in_eager_mode(self, cell: Cell, *, with_state: bool, nudge: int = 0) -> Steps:
        key = cell, with_state and self._has_state, nudge
        with self._lock:
            if key not in self._references:
                more = {"source": self._eager.arguments, "nudge": nudge}
                steps = self._steps(cell, "train_eagerly", self._sample.file, key[1], **more)
                self._references[key] = steps
            return self._references[key]

    def _steps(
        self, cell: Cell, function: str, inputs: Path, with_state: bool = False, /, **more: object
    ) -> Steps:
        training, folder = self._model.training, self._runner.new_folder()
        assert training is not None
        own = (
            [str(f.file.absolute()), f.name] if f else []
            for f in (training.optimizer, training.loss)
        )
        recipe = [str(inputs), *own, str(training.state) if with_state else ""]
        answer = call_source(
            self._runner, cell, f"{_CALLS}:{function}", recipe=recipe, folder=str(folder), **more
        )
        if answer.fault:
            return Steps(RunOutput.of(answer), folder)
        losses = {int(step): loss for step, loss in answer.value["losses"].items()}
        return Steps(RunOutput.of(answer), folder, **{**answer.value, "losses": losses})


def _is_in_eval_mode(first_loss: float, wanted: Steps) -> bool:
    def is_near(loss: float) -> bool:
        return math.isclose(first_loss, loss, rel_tol=_OF_THE_LOSS)

    return is_near(wanted.loss_in_eval_mode) and not is_near(wanted.losses[0])


def _stays_in_eval_mode(graph: Graph, got: Steps, wanted: Steps) -> RouteVerdict:
    names = {_IN_EVAL_MODE.get(each.name) for each in graph.all_operators}
    what = " and ".join(sorted(filter(None, names))) or "the model"
    own, right = (f"{e.losses[0]:.5g} to {e.losses[max(e.losses)]:.5g}" for e in (got, wanted))
    return _wrong(
        f"after `jit.load`, `train()` leaves {what} in eval mode: "
        f"the loss goes from {own}, and in eager mode from {right}"
    )
