"""A route is one way of running an export: a cell, a loader, and any settings."""

import ast
import contextlib
import math
import os
import re
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from paddle_matrix.config.cells import Cell
from paddle_matrix.config.loaders import ALL_LOADERS, reads_other_format
from paddle_matrix.config.matrix import Matrix
from paddle_matrix.config.selectors import accepts, ranking_version
from paddle_matrix.errors import UsageError
from paddle_matrix.exports.graph import PIR, Graph
from paddle_matrix.exports.staging import Export
from paddle_matrix.files import MIB, read_text
from paddle_matrix.results.fault import Fault
from paddle_matrix.running.calls import Answer, CellCalls, CellPool
from paddle_matrix.running.findings import Broken

# The loaders that run no optimisation pass, in the order in which they are trusted.
PLAIN_LOADERS = [name for name, each in ALL_LOADERS.items() if each.api and not each.optimises]

_CONVERTER_ERROR = re.compile(r"(?m)^(?:\[ERROR\])?\[Paddle2ONNX\] *(.*not supported.*)")
_PASS_IN_LOG = re.compile(r"Running P?IR pass \[(\w+)\]")
_RUNNING_A_PASS = ("PassAdaptor::RunPass", "ir::Pass::Apply")
_NOT_IN_ARRAYS = ("bfloat16", "complex64", "complex128")  # of the Predictor's `copy_to_cpu`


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

    def __str__(self) -> str:
        return f"{self.cell.id}:{self.loader}"

    def reads(self, graph: Graph) -> bool:
        """Whether it is meant to read that format at all."""
        if graph.suffix == PIR and accepts("<3", ranking_version(self.cell.wheels.version)):
            return False
        return graph.ir == self.cell.axes["ir"] or reads_other_format(self.loader)


@dataclass(frozen=True, eq=False)
class RunOutput:
    outputs: Sequence[Path]  # of each run that ended
    fault: Fault | None
    log: str
    seconds: float
    off_label: str


def needs_tensors(graph: Graph) -> bool:
    return any(each.dtype in _NOT_IN_ARRAYS for each in (*graph.inputs, *graph.outputs))


@dataclass(frozen=True)
class ExportRunner:
    """Runs exports by any route, each time in a process of its own."""

    matrix: Matrix
    pool: CellPool
    scratch: Path
    timeout: float
    deadline: float = math.inf  # on the monotonic clock

    def require_time(self) -> float:
        """The seconds that are left."""
        if (left := self.deadline - time.monotonic()) <= 0:
            raise OutOfTime
        return left

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def calls(self, cell: Cell) -> CellCalls:
        calls = self.pool.get(cell)
        if not isinstance(calls, CellCalls):
            raise Broken(calls.reason)
        return calls

    def run(
        self, route: Route, export: Export, inputs: Sequence[Path], limit: float | None = None
    ) -> RunOutput:
        folder = Path(tempfile.mkdtemp(dir=export.folder, prefix="outputs-"))
        outputs = [folder / f"{run}.npz" for run in range(len(inputs))]
        files = {"inputs": [*map(str, inputs)], "outputs": [*map(str, outputs)]}
        answer = self._call("run_export", route, export, limit, fresh=route.fresh, **files)
        fault = answer.fault and _with_cause_from_log(answer.fault, answer.log)
        if fault:
            fault = replace(fault, text=fault.text.replace(f"{export.folder}{os.sep}", ""))
        return RunOutput(
            [*filter(Path.exists, outputs)], fault, answer.log, answer.seconds, answer.off_label
        )

    def measure(self, route: Route, export: Export, inputs: Path) -> dict[str, Any] | None:
        try:
            answer = self._call("time_export", route, export, None, inputs=str(inputs))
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
    matrix: Matrix, timeout: float | None, deadline: float = math.inf
) -> Iterator[ExportRunner]:
    with (
        tempfile.TemporaryDirectory(prefix="paddle-matrix-") as name,
        CellPool(matrix, ["cellkit.trials"]) as pool,
    ):
        yield ExportRunner(matrix, pool, Path(name), timeout or matrix.file.timeout, deadline)
