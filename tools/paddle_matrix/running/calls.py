"""Calls functions in a proved cell, each in a process of its own, which may crash or hang."""

import contextlib
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from paddle_matrix import system
from paddle_matrix.config.cells import Cell
from paddle_matrix.config.matrix import Matrix
from paddle_matrix.envs.store import Environment, EnvironmentStore
from paddle_matrix.results.fault import Fault
from paddle_matrix.results.model import Status, Verdict
from paddle_matrix.running.cell import prepare
from paddle_matrix.running.findings import Broken, require_proof
from paddle_matrix.running.launcher import Launcher
from paddle_matrix.running.monitor import START_SECONDS
from paddle_matrix.running.process import Event
from paddle_matrix.running.restarting import last_words
from paddle_matrix.running.supervisor import may_fork
from paddle_matrix.running.variables import cell_variables, secrets_in
from paddle_matrix.running.worker import Worker
from paddle_matrix.text import one_line, say

_MAX_LOG = 256_000


@dataclass(frozen=True)
class Answer:
    value: Any  # what the function returned, through JSON
    fault: Fault | None
    log: str
    seconds: float
    off_label: str = ""  # how it left the cell's device


class CellCalls:
    """On the CPU, Paddle is imported once and each call is a fork. Elsewhere each has a spare."""

    def __init__(self, cell: Cell, environment: Environment, launcher: Launcher) -> None:
        self.cell, self.environment, self.launcher = cell, environment, launcher
        self.observed: dict[str, Any] = {}
        self.secrets = secrets_in(launcher.variables, cell)
        self._orders = {"fork": "proved" if may_fork(cell) else None}
        self._turn = threading.Lock()

    def rest(self) -> None:
        """End the cell's process, for its memory. A later call starts another."""
        with self._turn:
            self.launcher.close()

    def call(self, function: str, limit: float, /, **arguments: object) -> Answer:
        """`function` is "module:name". Raises Broken if the cell is not what its id says."""
        orders = {**self._orders, "call": function, "arguments": arguments}
        with self._turn:
            with self.launcher.worker(orders) as worker:
                event, fault, seconds = self._follow(worker, limit)
            log = worker.log_excerpt(worker.log_start, limit=_MAX_LOG)
        system.raise_if_stopping()
        said, scrub = event or {}, self.secrets.scrub
        fault = fault and fault.with_operator_from(log)
        fault = fault and replace(fault, text=scrub(fault.text), trace=scrub(fault.trace))
        return Answer(said.get("value"), fault, scrub(log), seconds, said.get("off_label", ""))

    def _follow(self, worker: Worker, limit: float) -> tuple[Event | None, Fault | None, float]:
        stage, since = "", time.monotonic()
        while True:
            event = worker.watch(since + (limit if stage else START_SECONDS), stage)
            seconds = time.monotonic() - since
            match event:
                case None if stage:
                    return None, worker.hang(limit, stage, seconds), seconds
                case Fault() if stage:
                    return None, event, seconds
                case None | Fault():
                    said = last_words(worker.log_excerpt(worker.log_start))
                    said = self.secrets.scrub(said)
                    raise Broken(f"the process ended while it started Paddle: {said}")
                case {"event": "proof"}:
                    self.observed = require_proof(event)
                case {"event": "stage", "name": name}:
                    stage, since = name, since if stage else time.monotonic()
                case {"event": "answer", "fault": fault}:
                    return event, fault and Fault(**fault), seconds


class CellPool:
    """Starts each cell when it is first asked for. `modules` are imported in it, once."""

    def __init__(self, matrix: Matrix, modules: Sequence[str]) -> None:
        self._matrix, self._modules = matrix, modules
        self._store = EnvironmentStore(matrix.path)
        self._cells: dict[str, CellCalls | Verdict] = {}
        self._resources: dict[str, contextlib.ExitStack] = {}

    def __enter__(self) -> "CellPool":
        return self

    def __exit__(self, *error: object) -> None:
        # A cell that was stopped must not hide why it was.
        with contextlib.suppress(system.Stopped), contextlib.ExitStack() as everything:
            for resources in self._resources.values():
                everything.push(resources)

    def get(self, cell: Cell) -> CellCalls | Verdict:
        """Or why the cell cannot run here. Two threads may not both be the first to ask."""
        if cell.id not in self._cells:
            resources = self._resources[cell.id] = contextlib.ExitStack()
            self._cells[cell.id] = self._open(cell, resources)
        return self._cells[cell.id]

    def use(self, cell: Cell, work: Callable[[], None]) -> None:
        """Do the work if the cell can run. If it turns out broken, `get` says so from then on."""
        if isinstance(self.get(cell), CellCalls):
            try:
                work()
            except Broken as broken:
                self._cells[cell.id] = _verdict(broken)

    def rest(self, cell: Cell) -> None:
        if isinstance(calls := self._cells.get(cell.id), CellCalls):
            calls.rest()

    def _open(self, cell: Cell, resources: contextlib.ExitStack) -> CellCalls | Verdict:
        said = threading.Event()

        def log(text: str) -> None:
            if not said.is_set():
                said.set()
                say(f"{cell.id}: installing {cell.wheels.distribution} {cell.wheels.version}")

        environment = prepare(cell, self._store, resources, log)
        if isinstance(environment, Verdict):
            return environment
        folder = tempfile.TemporaryDirectory(prefix="paddle-matrix-", ignore_cleanup_errors=True)
        scratch = Path(resources.enter_context(folder)).resolve()
        (output := scratch / "output.log").touch()
        pass_env = self._matrix.file.pass_env
        variables = cell_variables(cell, environment, pass_env, system.usable_cores())
        launcher = Launcher(environment.python, variables, scratch, scratch, output, self._modules)
        resources.callback(launcher.close)
        calls = CellCalls(cell, environment, launcher)
        try:
            calls.call("builtins:dict", START_SECONDS)  # for its proof
        except Broken as broken:
            launcher.close()
            return _verdict(broken)
        return calls


def _verdict(broken: Broken) -> Verdict:
    return Verdict(Status.BROKEN, one_line(str(broken), 600))
