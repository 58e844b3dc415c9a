"""Runs a cell's tests in one worker, and starts another after each death."""

import math
import os
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from paddle_matrix.config.cells import Cell
from paddle_matrix.project.sources import Source
from paddle_matrix.results.model import (
    FAILING,
    NO_SUBJECT,
    PASSING,
    Case,
    Cases,
    Outcome,
    Status,
    Verdict,
    worse,
)
from paddle_matrix.running.collection import Collection
from paddle_matrix.running.faults import Fault
from paddle_matrix.running.job import Job
from paddle_matrix.running.judging import Attempt, Judge
from paddle_matrix.running.worker import Event, Silence, Worker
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
    limit: float = _START_SECONDS  # for the test that runs, or else for the next event
    since: float = field(default_factory=time.monotonic)
    stage: str = "collect"
    stage_since: float = 0.0
    short_limit: float = math.inf  # for the stage, where a hang is listed in it
    collector: str | None = None
    test: str | None = None
    faults: list[Fault] = field(default_factory=list)
    raised: list[Fault] = field(default_factory=list)  # and not reported by pytest yet
    waiting: set[str] | None = None  # collected, and without a result so far
    saw_test: bool = False
    saw_fault: bool = False
    proved: bool = False

    @property
    def deadline(self) -> float:
        return min(self.since + self.limit, self.stage_since + self.short_limit)

    def enter(self, stage: str, short_limit: float | None = None) -> None:
        self.stage, self.stage_since = stage, time.monotonic()
        self.short_limit = short_limit or math.inf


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
    collection: Collection = field(default_factory=Collection)
    observed: dict[str, Any] = field(default_factory=dict)
    obstacle: Verdict | None = None
    judge: Judge | None = None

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

    def files_written(self) -> set[Path]:
        """Those of the project that its tests opened for writing."""
        journal = self._journal.read_bytes() if self._journal.exists() else b""
        return {Path(os.fsdecode(path)) for path in journal.split(b"\0") if path}

    @property
    def _journal(self) -> Path:
        return self.scratch / "written"

    def _retry(self, source: Source, cases: Cases) -> None:
        selected = self.collection.selected
        for _ in range(self.job.retries):
            failed = [t for t, case in cases.items() if case.outcome in FAILING and t in selected]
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
        lost, subjects = "collected, but no result came", self.collection.selected
        return cases | {
            test: Case(Outcome.MISSING, lost, subject=subjects[test])
            for test in expected
            if test not in cases
        }

    def _run_worker(
        self, source: Source, only: list[str] | None, cases: Cases, expected: dict[str, None]
    ) -> bool:
        """Run the tests that have no result yet. True if another worker has to go on."""
        project = None if source.builtin else self.job.evidence.project
        orders = {
            "arguments": self._pytest_arguments(source),
            "import_paths": [] if source.builtin else [str(source.root)],
            "deselect": list(self.job.deselect),
            "done": list(cases),
            # A later worker runs only what the first collected, or ids that change would never end.
            "only": only or list(expected) or None,
            "project": project and str(project.folder),
            "journal": str(self._journal),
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
            while isinstance(event := self._next_event(life, worker), dict):
                if event["event"] == "collected":
                    expected |= dict.fromkeys(event["subjects"])
                    life.waiting = set(event["subjects"])
                    self.collection.add(event)
                    if source is self.job.sources[-1]:
                        self.collection.check(self.job, event["only_tests"], [*self.cases, *cases])
                elif event["event"] == "result":
                    case = self._on_result(event, life, worker)
                    # A plug-in may run one id twice, and a pass must not hide a failure.
                    cases[event["id"]] = worse(cases.get(event["id"], case), case)
                    self.on_progress(len(self.cases) + len(cases), len(self.collection.selected))
                else:
                    self._on_step(event, life)
                if life.test is None and not life.faults:
                    life.limit = max(self.job.timeout, _MIN_SECONDS_OUTSIDE_TESTS)
                    life.since, life.log_position = time.monotonic(), event["log"]
        return self._on_end(life, worker, event, cases)

    def _next_event(self, life: _Life, worker: Worker) -> Event | Fault:
        """Or how the worker ended, or why it has to."""
        while True:
            try:
                return worker.next_event(life.deadline) or worker.death(life.stage)
            except Silence:
                waited = time.monotonic() - life.stage_since
            if time.monotonic() >= life.since + life.limit:
                return worker.hang(life.limit, life.stage, waited)
            hang = worker.hang(life.short_limit, life.stage, waited)
            assert self.judge is not None and life.test is not None
            if self.judge.explaining(self._attempt(life.test), hang) and worker.is_silent:
                return hang
            life.short_limit = math.inf  # it is stuck elsewhere, or only slow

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
            case "collecting":
                life.collector = event["id"]
            case "started":
                life.test, life.saw_test, life.log_position = event["id"], True, event["log"]
                life.limit, life.since = self.job.timeout, time.monotonic()
                life.enter("setup")
            case "stage" if life.test:
                assert self.judge is not None
                stage = event["name"]
                life.enter(stage, self.judge.short_limit(self._attempt(life.test), stage))
            case "fault":
                life.faults.append(Fault(**event["fault"]))
                life.saw_fault = True
            case "raised":
                life.raised.append(Fault(**event["fault"]))
            case "reported":
                life.raised = []

    def _attempt(self, test: str) -> Attempt:
        return Attempt(test, self.collection.selected.get(test, NO_SUBJECT))

    def _on_result(self, event: Event, life: _Life, worker: Worker) -> Case:
        attempt = self._attempt(event["id"])
        attempt.skip, attempt.off_label = event["skip"], event.get("off_label", "")
        log = worker.log_excerpt(life.log_position, event["log"]) if life.faults else ""
        case = self._conclude(attempt, log, life)
        if (error := event.get("largest_error")) is not None:
            finite = min(float(f"{error:.3g}"), sys.float_info.max)  # JSON has no infinity
            case = replace(case, largest_error=finite)
        if case.outcome is Outcome.PASSED and event.get("note"):
            return replace(case, message=one_line(event["note"]))
        return case

    def _conclude(self, attempt: Attempt, log: str, life: _Life) -> Case:
        assert self.judge is not None
        seconds = round(time.monotonic() - life.since, 3) if life.test else 0.0
        if life.waiting is None:
            self.collection.is_whole = False
        else:
            life.waiting.discard(attempt.test)
        attempt.faults, life.faults, life.raised, life.test = life.faults, [], [], None
        life.enter("collect" if life.waiting is None else "")
        return replace(self.judge.judge(attempt), log=log, seconds=seconds, subject=attempt.subject)

    def _on_end(self, life: _Life, worker: Worker, death: Fault, cases: Cases) -> bool:
        log = worker.log_excerpt(life.log_position)
        if culprit := life.test or (life.collector not in cases and life.collector):
            life.faults += [*life.raised, death]
            case = self._conclude(self._attempt(culprit), log, life)
            cases[culprit] = worse(cases.get(culprit, case), case)
            return life.waiting is None or bool(life.waiting)
        if life.waiting is None:
            stage = "before it collected tests" if life.proved else "while it started Paddle"
            raise _Broken(f"the test process ended {stage} ({death.text}): {_last_words(log)}")
        exit_code = None if death.signal or death.outcome == Outcome.TIMEOUT else worker.exit_code
        if exit_code in (_PYTEST_OK, _PYTEST_NO_TESTS, *([_PYTEST_FAILED] * life.saw_fault)):
            return False
        if not cases and not life.waiting:
            raise _Broken(f"no test ran ({death.text}): {_last_words(log)}")
        # It died between tests or on its way out, or pytest saw a failure that no test reported.
        message, failure = f"outside any test: {death.text}", death.failure
        cases[_EXIT_CASE] = Case(Outcome(death.outcome), message, death.trace, log, failure=failure)
        return life.saw_test and bool(life.waiting) and exit_code is None


def _last_words(log: str) -> str:
    lines = [line.strip() for line in log.splitlines() if line.strip()]
    errors = [line for line in lines if "error" in line.lower()]
    return (errors or lines or ["no output"])[-1]
