"""A route is one way of running an export: a cell, a loader, and any settings."""

import ast
import contextlib
import dataclasses
import json
import math
import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from paddle_matrix.config.cells import Cell
from paddle_matrix.config.loaders import ALL_LOADERS, NOT_IN_ARRAYS, reads_other_format
from paddle_matrix.config.matrix import Matrix
from paddle_matrix.errors import UsageError
from paddle_matrix.exports.arrays import are_same_bytes, no_room
from paddle_matrix.exports.graph import PIR, Graph
from paddle_matrix.exports.staging import Export
from paddle_matrix.files import MIB, read_text
from paddle_matrix.results.fault import Fault
from paddle_matrix.running.calls import Answer, CellCalls, CellPool
from paddle_matrix.running.findings import Broken
from paddle_matrix.text import say

# The loaders that run no optimisation pass, in the order in which they are trusted.
PLAIN_LOADERS = [name for name, each in ALL_LOADERS.items() if each.api and not each.optimises]

_CONVERTER_ERROR = re.compile(r"(?m)^(?:\[ERROR\])?\[Paddle2ONNX\] *(.*not supported.*)")
_PASS_IN_LOG = re.compile(r"Running P?IR pass \[(\w+)\]")
_RUNNING_A_PASS = ("PassAdaptor::RunPass", "ir::Pass::Apply")


class OutOfTime(Exception):
    pass


@dataclass(frozen=True)
class Script:
    """The file of `--predictor`."""

    path: Path
    text: str

    @classmethod
    def read(cls, path: Path) -> "Script":
        text = read_text(path, limit=MIB)
        try:
            tree = ast.parse(text)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise UsageError(f"--predictor: {path} is not Python: {error}. Correct it.") from None
        named = (
            getattr(node, "name", None) or getattr(node, "id", None) for node in ast.walk(tree)
        )
        if "configure" not in named:
            raise UsageError(
                f"--predictor: {path} has no function `configure`. Write `def configure(config):`, "
                "with your calls on the Predictor's Config in it."
            )
        return cls(path, text)


@dataclass(frozen=True)
class Route:
    cell: Cell
    loader: str
    script: Script | None = None
    lines: tuple[str, ...] = ()  # further calls on the Predictor's `config`
    fresh: bool = False  # it loads the model anew for each run
    model_name: str = ""  # PaddleX's, for a loader whose settings depend on it

    def __str__(self) -> str:
        return f"{self.cell.id}:{self.loader}"

    def reads(self, graph: Graph) -> bool:
        """Whether it is meant to read that format at all."""
        reads_json = self.cell.reads_json and ALL_LOADERS[self.loader].reads_json
        if graph.suffix == PIR and not reads_json:
            return False
        return graph.ir == self.cell.axes["ir"] or reads_other_format(self.loader)


@dataclass(frozen=True)
class ModelUnderTest:
    """What a route takes: an export with its inputs, and the outputs that are right if any are."""

    export: Export
    inputs: Sequence[Path]  # for each run
    expected: Sequence[Path] | None = None
    is_users_word: bool = False  # `--expect`, which outranks what the graph declares

    def only(self, run: int) -> "ModelUnderTest":
        expected = self.expected and [self.expected[run]]
        return dataclasses.replace(self, inputs=[self.inputs[run]], expected=expected)


class Run(NamedTuple):
    inputs: Path
    seed: int = 0  # Paddle's
    nudge: int = 0  # the seed by which the inputs are nudged first; 0 leaves them

    def as_order(self, outputs: Path) -> dict[str, object]:
        return {**self._asdict(), "inputs": str(self.inputs), "outputs": str(outputs)}


@dataclass(frozen=True, eq=False)
class RunOutput:
    """What a cell saw on one route. It is no verdict."""

    outputs: Sequence[Path]  # of each run that ended
    fault: Fault | None
    log: str = ""
    seconds: float = 0.0
    off_label: str = ""
    # Of a Predictor, once all its settings were made.
    has_onednn: bool | None = None
    has_new_ir: bool = False

    @classmethod
    def of(cls, answer: Answer, outputs: Sequence[Path] = ()) -> "RunOutput":
        return cls(outputs, answer.fault, answer.log, answer.seconds, answer.off_label)

    def runs_pir(self, graph: Graph) -> bool:
        """`enable_new_ir` sends a .pdmodel through PIR's passes too."""
        return graph.suffix == PIR or self.has_new_ir


def needs_tensors(graph: Graph) -> bool:
    return any(each.dtype in NOT_IN_ARRAYS for each in (*graph.inputs, *graph.outputs))


@dataclass(frozen=True)
class ExportRunner:
    """Runs exports by any route, each time in a process of its own."""

    matrix: Matrix
    pool: CellPool
    scratch: Path
    timeout: float
    deadline: float = math.inf  # on the monotonic clock
    is_quiet: bool = False
    _outputs: dict[tuple[Path, Path], list[Path]] = field(default_factory=dict)

    def require_time(self) -> float:
        """The seconds that are left."""
        if (left := self.deadline - time.monotonic()) <= 0:
            raise OutOfTime
        return left

    def tell(self, progress: str) -> None:
        if not self.is_quiet:
            say(progress)

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def calls(self, cell: Cell) -> CellCalls:
        calls = self.pool.get(cell)
        if not isinstance(calls, CellCalls):
            raise Broken(calls.reason)
        return calls

    def run(
        self, route: Route, export: Export, inputs: Sequence[Path | Run], limit: float | None = None
    ) -> RunOutput:
        folder = Path(tempfile.mkdtemp(dir=export.folder, prefix="outputs-"))
        runs = [e if isinstance(e, Run) else Run(e, number) for number, e in enumerate(inputs)]
        outputs, settings_file = [folder / str(n) for n in range(len(runs))], folder / "settings"
        orders = [run.as_order(file) for run, file in zip(runs, outputs, strict=True)]
        more = {"runs": orders, "fresh": route.fresh, "settings_file": str(settings_file)}
        answer = self._call("run_export", route, export, limit, **more)
        if answer.value or (answer.fault and shutil.disk_usage(folder).free < MIB):
            raise no_room(export.folder, answer.value)
        fault = answer.fault and _with_cause_from_log(answer.fault, answer.log)
        if fault:
            fault = replace(fault, text=fault.text.replace(f"{export.folder}{os.sep}", ""))
        settings = json.loads(settings_file.read_bytes() or "{}") if settings_file.exists() else {}
        ended = ((run, file) for run, file in zip(runs, outputs, strict=True) if file.exists())
        return RunOutput(
            [file if run.nudge else self._shared(export, run.inputs, file) for run, file in ended],
            *(fault, answer.log, answer.seconds, answer.off_label),
            *(settings.get("onednn"), settings.get("new_ir", False)),
        )

    def _shared(self, export: Export, inputs: Path, outputs: Path) -> Path:
        """Most routes give the very same bytes, which are then stored and compared only once."""
        earlier = self._outputs.setdefault((export.folder, inputs), [])
        for other in [*earlier]:
            if are_same_bytes(other, outputs):
                shutil.rmtree(outputs)
                return other
        earlier.append(outputs)
        return outputs

    def call(self, cell: Cell, function: str, /, **arguments: object) -> Answer:
        return self.calls(cell).call(function, self.timeout, **arguments)

    def measure(
        self, route: Route, export: Export, inputs: Sequence[Path]
    ) -> dict[str, Any] | None:
        samples = [*map(str, dict.fromkeys(inputs))]
        try:
            answer = self._call("time_export", route, export, None, inputs=samples)
        except Broken:
            return None
        return None if answer.fault else dict(answer.value)

    def _call(
        self, function: str, route: Route, export: Export, limit: float | None, **more: object
    ) -> Answer:
        self.require_time()
        answer = self.calls(route.cell).call(
            f"cellkit.trials:{function}",
            min(limit or self.timeout, self.require_time()),
            prefix=str(export.prefix),
            loader=route.loader,
            model_name=route.model_name,
            script=route.script.text if route.script else "",
            script_path=str(route.script.path.absolute()) if route.script else "",
            lines=route.lines,
            output_dtypes=[each.dtype for each in export.graph.outputs]
            * needs_tensors(export.graph),
            **more,
        )
        if answer.fault and answer.fault.outcome == "timeout":
            self.require_time()  # or it was cut short, and is no hang
        return answer


def passes_in(log: str) -> list[str]:
    """Those that a Predictor ran, in order."""
    return _PASS_IN_LOG.findall(log)


def _with_cause_from_log(fault: Fault, log: str) -> Fault:
    """Only the log names the pass that crashed under PIR, and what paddle2onnx cannot convert."""
    causes = _CONVERTER_ERROR.findall(log)[:1]
    if any(mark in frame for frame in fault.frames for mark in _RUNNING_A_PASS):
        causes = [f"in the pass {name}" for name in passes_in(log)[-1:]]
    return replace(fault, text=" ".join([fault.text, *(f"({c})" for c in causes)]))


@contextlib.contextmanager
def open_runner(
    matrix: Matrix,
    timeout: float | None,
    deadline: float = math.inf,
    modules: Sequence[str] = ("cellkit.trials",),
) -> Iterator[ExportRunner]:
    with (
        tempfile.TemporaryDirectory(prefix="paddle-matrix-") as name,
        CellPool(matrix, modules) as pool,
    ):
        yield ExportRunner(matrix, pool, Path(name), timeout or matrix.file.timeout, deadline)
