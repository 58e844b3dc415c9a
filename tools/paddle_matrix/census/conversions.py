"""`census --convert`: converts each case, and holds what is handed over against eager mode."""

import dataclasses
import functools
import queue
import tempfile
import time
import traceback
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, wait
from dataclasses import dataclass
from pathlib import Path

from paddle_matrix import system
from paddle_matrix.check.model import Model
from paddle_matrix.check.preparing import prepare_models
from paddle_matrix.check.routes import ExportRunner, open_runner
from paddle_matrix.config.cells import Cell
from paddle_matrix.config.check_requests import Request
from paddle_matrix.config.known_issues import Entry
from paddle_matrix.config.matrix import Matrix
from paddle_matrix.convert import conversion
from paddle_matrix.convert.changes import Refused
from paddle_matrix.convert.proof import Prover
from paddle_matrix.errors import UsageError
from paddle_matrix.kinds.conversions import BACK, DOWN, REPAIR, REPAIR_ERROR, STEPS, UP, file_of
from paddle_matrix.results.fault import Fault
from paddle_matrix.results.model import FAILING, Outcome, Subject, TestResult, TestResults
from paddle_matrix.text import one_line, say

_CALLS = "cellkit.cases.conversions"
MODULES = ["cellkit.trials", "cellkit.translating", _CALLS]

_PREDICTOR = "predictor-onednn"
_REPORT_EVERY = 250  # cases


@dataclass(frozen=True)
class ConversionCensus:
    matrix: Matrix
    cell: Cell  # which cases go up to, come down from, and are repaired for
    entries: Sequence[Entry]
    timeout: float | None
    words: Sequence[str] = ()  # of which a test's id has to hold each

    def run(self, runner: ExportRunner, workers: int) -> TestResults:
        dtypes: dict[str, str] = runner.call(self.cell, f"{_CALLS}:dtypes").value
        matchers = (matcher for entry in self.entries for matcher in entry.issue.matchers)
        listed = {name for m in matchers if m.is_about(_PREDICTOR, "") for name in m.cases}
        waiting: queue.SimpleQueue[tuple[str, list[str]] | None] = queue.SimpleQueue()
        for name, dtype in dtypes.items():
            own = STEPS if dtype == "float32" else (REPAIR, REPAIR_ERROR) if name in listed else ()
            if steps := [s for s in own if all(w in _test_id(s, name) for w in self.words)]:
                waiting.put((name, steps))
        total, results = waiting.qsize(), TestResults()

        def work(own: ExportRunner) -> None:
            for name, steps in iter(waiting.get, None):
                for test, result in self._of_case(own, name, steps):
                    results[test] = result
                    if result.outcome in FAILING:
                        say(f"{test}: {result.outcome}: {result.message}")
                if (left := waiting.qsize() - workers) > 0 and not left % _REPORT_EVERY:
                    say(f"{self.cell.id}: {left} of {total} cases are left")

        def work_apart() -> None:
            with open_runner(self.matrix, self.timeout, modules=MODULES) as own:
                work(own)

        for _ in range(workers):
            waiting.put(None)
        with system.threads(workers) as pool:
            futures = [
                pool.submit(work, runner),
                *(pool.submit(work_apart) for _ in range(1, workers)),
            ]
            try:
                for future in wait(futures, return_when=FIRST_EXCEPTION).done:
                    future.result()
            except BaseException:
                with system.stopping_children():
                    pool.shutdown()
                raise
        return results

    @functools.cached_property
    def _oldest(self) -> list[Cell]:
        return [conversion.oldest_cell(self.matrix, ir) for ir in ("legacy", "pir")]

    def _of_case(
        self, shared: ExportRunner, name: str, steps: Sequence[str]
    ) -> Iterator[tuple[str, TestResult]]:
        old, first = self._oldest
        with tempfile.TemporaryDirectory(dir=shared.scratch) as scratch:
            runner = ExportRunner(
                self.matrix, shared.pool, Path(scratch), shared.timeout, is_quiet=True
            )

            def exported(cell: Cell) -> Path | None:
                folder = runner.new_folder()
                answer = runner.call(cell, f"{_CALLS}:export", name=name, folder=str(folder))
                return None if answer.fault else folder

            if UP in steps and (folder := exported(old)):
                yield _try(runner, self.entries, _Case(name, UP, folder, old, self.cell))
            if not {*steps} - {UP} or not (folder := exported(self.cell)):
                return
            provers: list[Prover] = []
            for step, target in ((DOWN, first), (BACK, old)):
                if step in steps:
                    yield _try(
                        runner, self.entries, _Case(name, step, folder, self.cell, target), provers
                    )
            case = _Case(name, REPAIR, folder, self.cell, self.cell, _PREDICTOR)
            if {REPAIR, REPAIR_ERROR} & {*steps} and (
                fault := case.fault_of(runner, folder / "model")
            ):
                step = REPAIR if fault.mismatch or fault.ended_process else REPAIR_ERROR
                if step in steps:
                    yield _try(runner, self.entries, dataclasses.replace(case, step=step))


@dataclass(frozen=True)
class _Case:
    name: str
    step: str
    folder: Path  # with its export and its samples
    home: Cell
    target: Cell
    loader: str = "jit"

    def fault_of(self, runner: ExportRunner, prefix: Path) -> Fault | None:
        given = {"name": self.name, "folder": str(self.folder), "loader": self.loader}
        return runner.call(
            self.target, f"{_CALLS}:require_right", prefix=str(prefix), **given
        ).fault


def _try(
    runner: ExportRunner, entries: Sequence[Entry], case: _Case, provers: list[Prover] | None = None
) -> tuple[str, TestResult]:
    """The proof is not given the last sample. `provers` is shared by the steps of one export."""
    provers = [] if provers is None else provers
    started, inputs = time.monotonic(), sorted(map(str, case.folder.glob("inputs-*.npz")))[:-1]
    request = Request(models=[case.folder / "model"], input=inputs, loader=[case.loader])
    outcome, message, failure = Outcome.PASSED, "", None
    try:
        [model] = prepare_models([request], runner)
        assert isinstance(model, Model)
        conversion.refuse_early(model.export.graph, case.target, model.loaders)
        model = dataclasses.replace(model, cells=[case.home])
        provers += [] if provers else [Prover(model, case.target, runner, entries)]
        done = conversion.convert(provers[0].aimed_at(case.target))
    except Refused as refusal:
        obstacles = (f"{each.operator}: {each.what}." for each in refusal.obstacles)
        outcome, message = Outcome.SKIPPED, " ".join(["refused:", refusal.reason, *obstacles])
    except UsageError as error:
        outcome, message = Outcome.SKIPPED, f"refused: {error}".replace(f"{case.folder}", "")
    except (ValueError, TypeError, LookupError, AssertionError):  # a fault of this tool
        outcome, message = Outcome.ERROR, traceback.format_exc(limit=-2)
    else:
        if fault := case.fault_of(runner, done.trial.export.prefix):
            outcome, message, failure = Outcome(fault.outcome), fault.message, fault.failure
        elif case.loader != "jit":
            message = "; ".join(dict.fromkeys(f"{e.operator}: {e.what}" for e in done.changes))
    return _test_id(case.step, case.name), TestResult(
        outcome,
        one_line(message, 500),
        seconds=round(time.monotonic() - started, 3),
        subject=Subject(case=case.name, loader=case.loader, step=case.step),
        failure=failure,
    )


def _test_id(step: str, name: str) -> str:
    return f"{file_of(step)}::{name}"
