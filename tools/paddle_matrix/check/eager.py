"""Runs a source in eager mode. The first cell that can settles its samples and seeded weights."""

import dataclasses
import functools
import re
import threading
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from paddle_matrix import resources
from paddle_matrix.check.given import Given, parse_input, parse_shape
from paddle_matrix.check.judging import judge
from paddle_matrix.check.model import SourceModel
from paddle_matrix.check.routes import ExportRunner, ModelUnderTest, Run, RunOutput
from paddle_matrix.check.sample_search import SampleSearch
from paddle_matrix.check.samples import Sampler, Samples
from paddle_matrix.check.tolerance import Tolerance
from paddle_matrix.config.cells import Cell
from paddle_matrix.errors import UsageError
from paddle_matrix.exports.arrays import BFLOAT16, load_arrays
from paddle_matrix.exports.graph import Graph, Operator, Value
from paddle_matrix.exports.staging import Export
from paddle_matrix.results.fault import Fault
from paddle_matrix.running.calls import Answer

_CALLS = "cellkit.source.calls"
_OUR_FRAME = re.compile(
    rf'(?m)^ +File "({re.escape(str(resources.SUITES))}|<frozen |.*contextlib\.py").*\n(    .*\n)*'
)
_PADDLES_FIRST_FRAMES = re.compile(
    r'(?<=call last\):\n)(  File ".*[/\\]paddle[/\\].*\n(    .*\n)*)+'
)


def call_source(runner: ExportRunner, cell: Cell, function: str, /, **more: object) -> Answer:
    """A fault's traceback has none of our frames, and begins in the user's code."""
    runner.require_time()
    answer = runner.call(cell, function, **more)
    if answer.fault is None:
        return answer
    if answer.fault.exception == "BadSource":
        raise UsageError(answer.fault.text)
    own = replace(
        answer.fault, trace=_PADDLES_FIRST_FRAMES.sub("", _OUR_FRAME.sub("", answer.fault.trace))
    )
    return dataclasses.replace(answer, fault=own)


class EagerRuns:
    """With `as_built` and no weights, the model keeps those that its function gives it."""

    def __init__(self, model: SourceModel, runner: ExportRunner, *, as_built: bool) -> None:
        self._model, self._runner, self._folder = model, runner, runner.new_folder()
        self._seeded = None if model.weights or as_built else self._folder / "seeded.npz"
        self.arguments = {  # of `build`, in a cell
            "file": str(model.found.file.absolute()),
            "function": model.found.name,
            "folder": str(Path.cwd()),
            "weights": str(model.weights or self._seeded or ""),
        }
        self.runs: dict[Cell, RunOutput] = {}
        self.remarks: list[str] = []
        self.first: Cell | None = None  # in which it ran
        self.sampler: Sampler
        self.samples: Samples
        self.outline: Export | None = None  # its inputs and outputs, with one operator between
        self._lock = threading.Lock()

    def run(self, cell: Cell) -> RunOutput:
        with self._lock:
            if cell not in self.runs and self.first is None:
                self.runs[cell] = self._settle(cell)
        if cell not in self.runs:
            runs = [Run(file, number) for number, file in enumerate(self.samples.files)]
            self.runs[cell] = self._with_nan_found(self._run(cell, *runs))
        return self.runs[cell]

    def _settle(self, cell: Cell) -> RunOutput:
        if self.outline is None:
            described = self._call(cell, "describe_inputs")
            if described.fault:
                return RunOutput.of(described)
            inputs = [
                Value(name, (*shape,), _dtype(dtype)) for name, shape, dtype in described.value
            ]
            self.outline = Export(self._folder, _outline(inputs, []), {})
            vary = not self._model.expect
            given = self._given(inputs)
            self.sampler = Sampler(self.outline.graph, given, self._folder, vary=vary, grow=True)
        samples = self.sampler.samples(self.sampler.sizes)
        run = functools.partial(self._run, cell)
        ran = run(*(Run(file, number) for number, file in enumerate(samples.files)))
        if not self._model.expect and not (ran.fault and not _may_be_misfed(ran.fault)):
            search = SampleSearch(self.sampler, run, lambda: self._under_test, Tolerance())
            samples, ran = search.best(samples, ran)
        self.samples, ran = samples, self._with_nan_found(ran)
        self.first = None if ran.fault else cell
        return ran

    def _given(self, inputs: Sequence[Value]) -> list[Given]:
        given: list[Given] = []
        for option, text, must_fit in self._model.input_flags:
            try:
                given += (parse_input if option == "--input" else parse_shape)(text, inputs)
            except UsageError as error:
                if must_fit:
                    raise
                self.remarks.append(f"This was not used for it: {error}")
        return given

    @property
    def _under_test(self) -> ModelUnderTest:
        assert self.outline is not None
        return ModelUnderTest(self.outline, (), is_users_word=True)

    def _run(self, cell: Cell, *runs: Run) -> RunOutput:
        if self._seeded and not self._seeded.exists():
            seeding = self._call(cell, "seed_weights", inputs=str(runs[0].inputs))
            if seeding.fault:
                return RunOutput.of(seeding)
        folder = self._runner.new_folder()
        outputs = [folder / str(number) for number in range(len(runs))]
        orders = [run.as_order(file) for run, file in zip(runs, outputs, strict=True)]
        answer = self._call(cell, "run_eager", runs=orders)
        ran = RunOutput.of(answer, [each for each in outputs if each.exists()])
        assert self.outline is not None
        if ran.outputs and not self.outline.graph.outputs:
            dtypes = (_dtype(each.dtype.name) for each in load_arrays(ran.outputs[0]))
            graph = _outline(self.outline.graph.inputs, [Value("", (), each) for each in dtypes])
            self.outline = Export(self._folder, graph, {})
        return ran

    def _with_nan_found(self, ran: RunOutput) -> RunOutput:
        fault = judge(ran, self._under_test, Tolerance()).fault
        return ran if fault is ran.fault else dataclasses.replace(ran, fault=fault)

    def _call(self, cell: Cell, function: str, **more: object) -> Answer:
        try:
            return call_source(
                self._runner, cell, f"{_CALLS}:{function}", source=self.arguments, **more
            )
        except UsageError as error:
            raise UsageError(f"{self._model.path}: {error}") from None

    def export(self, cell: Cell) -> Answer:
        prefix = self._runner.new_folder() / self._model.found.file.stem
        return self._call(cell, "export", prefix=str(prefix), inputs=str(self.samples.files[0]))


def _may_be_misfed(fault: Fault) -> bool:
    return fault.stage == "eager" and fault.exception != "DropoutStaysOn"


def _dtype(name: str) -> str:
    return BFLOAT16 if name == "uint16" else name


def _outline(inputs: Sequence[Value], outputs: Sequence[Value]) -> Graph:
    whole = [Operator("forward", (*inputs,), (*outputs,), {})] if outputs else []
    return Graph("", inputs, whole, outputs, (), encode=lambda _: b"", numbers_in=lambda _: {})
