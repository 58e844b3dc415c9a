"""Runs a cell's tests in one worker, and starts another after each death."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from paddle_matrix.config.cells import Cell
from paddle_matrix.results.model import FAILING, PASSING, Case, Outcome, Status, Verdict, worse
from paddle_matrix.running.job import Cases, Job
from paddle_matrix.running.judging import Fault, Judge, check_every_entry_matches
from paddle_matrix.running.sources import Source
from paddle_matrix.running.worker import Event, Worker
from paddle_matrix.text import one_line, printable_name

# `--timeout` is for tests. Importing Paddle from a cold disk, or a test module, may take longer.
_START_SECONDS = 300.0
_MIN_SECONDS_OUTSIDE_TESTS = 20.0

_PYTEST_OK, _PYTEST_FAILED, _PYTEST_NO_TESTS = 0, 1, 5
_EXIT_CASE = "(exit)"


class _Broken(Exception):
    """There will be no verdict on Paddle."""


@dataclass
class _Life:
    """How far one worker has got."""

    log_position: int
    limit: float = _START_SECONDS
    collector: str | None = None
    test: str | None = None
    started: float = 0.0
    waiting: set[str] | None = None  # collected, and without a result so far
    saw_fault: bool = False
    proved: bool = False


@dataclass
class Supervisor:
    job: Job
    cell: Cell
    python: Path
    variables: Mapping[str, str]
    scratch: Path
    log: Path
    on_progress: Callable[[int, int], None]

    cases: Cases = field(default_factory=dict)
    observed: dict[str, Any] = field(default_factory=dict)
    obstacle: Verdict | None = None
    judge: Judge | None = None
    _defined: set[str] = field(default_factory=set)  # before `-k` and its like
    _selected: dict[str, None] = field(default_factory=dict)
    _all_modules_collected: bool = True

    def run(self) -> None:
        try:
            for source in self.job.sources:
                cases = self._run_source(source)
                self._retry(source, cases)
                # Two sources can give one id, and neither may hide the other's failure.
                self.cases |= {
                    printable_name(test) + "#2" * (test in self.cases): case
                    for test, case in cases.items()
                }
        except _Broken as broken:
            self.obstacle = Verdict(Status.BROKEN, one_line(str(broken), 600))

    def _retry(self, source: Source, cases: Cases) -> None:
        for _ in range(self.job.retries):
            failed = [t for t, c in cases.items() if c.outcome in FAILING and t in self._selected]
            if not failed:
                return
            again = self._run_source(source, only=failed)
            for test in failed:
                if test in again and again[test].outcome in PASSING:
                    message = f"passed on a retry, after: {cases[test].message}"
                    cases[test] = replace(cases[test], outcome=Outcome.FLAKY, message=message)

    def _run_source(self, source: Source, only: list[str] | None = None) -> Cases:
        cases: Cases = {}
        expected: dict[str, None] = {}
        while self._run_worker(source, only, cases, expected):
            pass
        lost = Case(Outcome.MISSING, "collected, but no result came")
        return cases | {test: lost for test in expected if test not in cases}

    def _run_worker(
        self, source: Source, only: list[str] | None, cases: Cases, expected: dict[str, None]
    ) -> bool:
        """Run the tests that have no result yet. True if another worker has to go on."""
        orders = {
            "arguments": self._pytest_arguments(source),
            "import_paths": [] if source.builtin else [str(source.root)],
            "done": list(cases),
            # A later worker runs only what the first collected, or ids that change would never end.
            "only": only or list(expected) or None,
        }
        with Worker(
            self.python,
            orders,
            variables=self.variables,
            cwd=self.scratch if source.builtin else source.root,
            scratch=self.scratch,
            log=self.log,
        ) as worker:
            life = _Life(worker.log_start)
            while event := worker.next_event(life.limit):
                life.limit = max(self.job.timeout, _MIN_SECONDS_OUTSIDE_TESTS)
                if event["event"] == "collected":
                    expected |= dict.fromkeys(event["ids"])
                    self._on_collected(event, life, is_last=source is self.job.sources[-1])
                elif event["event"] == "result":
                    case = self._on_result(event, life, worker)
                    # A plug-in may run one id twice, and a pass must not hide a failure.
                    cases[event["id"]] = worse(cases.get(event["id"], case), case)
                    self.on_progress(len(self.cases) + len(cases), len(self._selected))
                else:
                    self._on_step(event, life)
                life.log_position = event["log"]
        return self._on_end(life, worker, cases)

    def _pytest_arguments(self, source: Source) -> list[str]:
        return [
            *("-p", "no:faulthandler", "-o", f"cache_dir={self.scratch / 'cache'}"),
            # Without capture, what a test printed before it crashed is in the log.
            *("--capture=no", "--verbose", "--tb=short", "--color=no"),
            *("--continue-on-collection-errors", f"--basetemp={self.scratch / 'tmp'}"),
            *source.pytest_arguments(),
            *self.job.pytest_arguments,
        ]

    def _on_step(self, event: Event, life: _Life) -> None:
        match event["event"]:
            case "proof":
                self.observed = event["observed"]
                if event["problems"]:
                    raise _Broken(f"not what its id says: {'; '.join(event['problems'])}")
                self.judge = self.judge or Judge(self.job, self.cell, self.observed)
                life.proved = True
            case "drift":
                raise _Broken(f"not what its id says: {event['problem']}")
            case "collecting":
                life.collector = event["id"]
            case "started":
                assert self.judge is not None
                life.test, life.started = event["id"], time.monotonic()
                life.limit = self.judge.time_limit(event["id"])

    def _on_collected(self, event: Event, life: _Life, *, is_last: bool) -> None:
        life.waiting = set(event["ids"])
        self._defined.update(event["everything"])
        self._selected |= dict.fromkeys(event["ids"])
        if is_last and self._all_modules_collected and self._defined:
            check_every_entry_matches(self.job, self._defined)

    def _on_result(self, event: Event, life: _Life, worker: Worker) -> Case:
        faults = [Fault(**fault) for fault in event["faults"]]
        log = worker.log_excerpt(life.log_position, event["log"]) if faults else ""
        life.saw_fault |= bool(faults)
        case = self._conclude(event["id"], faults, event["skip"], log, life)
        if case.outcome is Outcome.PASSED and "note" in event["properties"]:
            return replace(case, message=one_line(event["properties"]["note"]))
        return case

    def _conclude(
        self, test: str, faults: list[Fault], skip: str | None, log: str, life: _Life
    ) -> Case:
        assert self.judge is not None
        seconds = time.monotonic() - life.started if life.test else 0.0
        if life.waiting is None:
            self._all_modules_collected = False
        else:
            life.waiting.discard(test)
        life.test = None
        return replace(self.judge.judge(test, faults, skip, log), seconds=seconds)

    def _on_end(self, life: _Life, worker: Worker, cases: Cases) -> bool:
        death, log = worker.death(), worker.log_excerpt(life.log_position)
        culprit = life.test or life.collector
        if culprit and culprit not in cases:
            cases[culprit] = self._conclude(culprit, [death], None, log, life)
            return life.waiting is None or bool(life.waiting)
        if life.waiting is None:
            stage = "before it collected tests" if life.proved else "while it started Paddle"
            raise _Broken(f"the test process ended {stage} ({death.text}): {_last_words(log)}")
        expected_codes = (_PYTEST_OK, _PYTEST_NO_TESTS, *([_PYTEST_FAILED] * life.saw_fault))
        if worker.exit_code in expected_codes:
            return False
        if not cases and not life.waiting:
            raise _Broken(f"no test ran ({death.text}): {_last_words(log)}")
        # It died between tests or on its way out, or pytest saw a failure that no test reported.
        message = f"outside any test: {death.text}"
        cases[_EXIT_CASE] = Case(Outcome(death.outcome), message, death.trace, log)
        made_progress = life.started > 0
        return made_progress and bool(life.waiting) and worker.exit_code is None


def _last_words(log: str) -> str:
    lines = [line.strip() for line in log.splitlines() if line.strip()]
    errors = [line for line in lines if "error" in line.lower()]
    return (errors or lines or ["no output"])[-1]
