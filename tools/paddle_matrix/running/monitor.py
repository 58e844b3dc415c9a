"""Follows one worker's events, and turns them into its tests' results."""

import math
import sys
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from paddle_matrix.faults.judging import Attempt, Judge
from paddle_matrix.results.attempts import after_both
from paddle_matrix.results.fault import Fault
from paddle_matrix.results.model import Outcome, TestResult
from paddle_matrix.running.findings import Findings
from paddle_matrix.running.keeping import Load
from paddle_matrix.running.process import Event
from paddle_matrix.running.worker import Worker
from paddle_matrix.text import one_line, printable, shortened

# `--timeout` is for tests. Importing Paddle from a cold disk, or a test module, may take longer.
START_SECONDS = 300.0
_MIN_SECONDS_OUTSIDE_TESTS = 20.0
_MAX_EXPECTED_TRACE = 2000


@dataclass
class WorkerMonitor:
    """How far one worker has got."""

    worker: Worker
    findings: Findings
    log_position: int
    is_builtin: bool  # a user's test may fork, and the fork's death looks like its own
    limit: float = START_SECONDS  # for the test that runs, or else for the next event
    since: float = field(default_factory=time.monotonic)
    stage: str = "collect"
    stage_since: float = 0.0
    short_limit: float = math.inf  # for the stage, where a hang is listed in it
    collector: str | None = None
    test: str | None = None
    load: Load | None = None
    faults: list[Fault] = field(default_factory=list)
    raised: list[Fault] = field(default_factory=list)  # and not reported by pytest yet
    before_retry: list[Fault] = field(default_factory=list)  # where a plug-in runs a test again
    waiting: Counter[str] | None = None  # scheduled, and without a result so far
    saw_test: bool = False
    saw_fault: bool = False
    proved: bool = False
    tainted: bool = False  # so how it ends says nothing
    failed_as_a_whole: bool = False  # the session, apart from its tests
    leftovers: Sequence[str] = ()  # the threads and processes that outlive the session, in words

    @property
    def judge(self) -> Judge:
        assert self.findings.judge is not None
        return self.findings.judge

    def next_event(self) -> Event | Fault:
        """Or how the worker ended, or why it has to."""
        worker = self.worker
        while True:
            deadline = min(self.since + self.limit, self.stage_since + self.short_limit)
            if seen := worker.watch(deadline, self.stage, may_fork=not self.is_builtin):
                return seen
            waited = time.monotonic() - self.stage_since
            if time.monotonic() >= self.since + self.limit:
                return worker.hang(self.limit, self.stage, waited)
            hang = worker.hang(self.short_limit, self.stage, waited)
            assert self.test is not None
            if self.judge.explaining(self.findings.attempt(self.test), hang) and worker.is_silent:
                return replace(hang, cut_short=True)
            self.short_limit = math.inf  # it is stuck elsewhere, or only slow

    def on_step(self, event: Event) -> None:
        match event["event"]:
            case "stage" if self.test:
                stage = event["name"]
                self._enter(stage, self.judge.short_limit(self.findings.attempt(self.test), stage))
            case "proof":
                self.findings.add_proof(event)
                self.proved = True
            case "collecting":
                self.collector, self.proved = event["id"], True  # a fork has its parent's proof
            case "started":
                self.test, self.saw_test, self.log_position = event["id"], True, event["log"]
                self.limit, self.since = self.findings.job.timeout, time.monotonic()
                self.load = None
                self._enter("setup")
            case "load":
                self.load = Load(event["loader"], event["prefix"], event["inputs"], self.is_builtin)
            case "fault":
                self.faults.append(Fault(**event["fault"]))
                self.saw_fault = True
            case "raised":
                self.raised.append(Fault(**event["fault"]))
            case "reported":
                self.raised = []
            case "again":
                self.before_retry += self.faults or self.raised
                self.faults, self.raised = [], []
            case "from_checkout":
                self.findings.from_checkout.update(event["modules"])
            case "finished":
                self.failed_as_a_whole = event["failed_as_a_whole"]
                self.leftovers = event["leftovers"]

    def after(self, event: Event) -> None:
        """Outside a test, each event starts the clock and the log's excerpt anew."""
        if self.test is None and not self.faults:
            self.limit = max(self.findings.job.timeout, _MIN_SECONDS_OUTSIDE_TESTS)
            self.since = time.monotonic()
            if event["event"] != "finished":  # what plug-ins said of the session comes before it
                self.log_position = event["log"]

    def result(self, event: Event) -> TestResult:
        attempt = self.findings.attempt(event["id"])
        attempt.skip, attempt.off_label = event["skip"], event.get("off_label", "")
        has_faults = self.faults or self.before_retry
        log = self.worker.log_excerpt(self.log_position, event["log"]) if has_faults else ""
        if (error := event.get("largest_error")) is not None:
            error = min(float(f"{error:.3g}"), sys.float_info.max)  # JSON has no infinity
            self.faults = [
                replace(f, largest_error=error) if f.mismatch else f for f in self.faults
            ]
        case = replace(self._conclude(attempt, log), largest_error=error)
        if case.outcome is Outcome.SKIPPED and event["skip"] is not None:
            case = replace(case, withheld=tuple(event.get("withheld", ())))
            if event.get("xfail"):
                expected = Fault(**event["xfail"])
                detail = printable(shortened(expected.trace, _MAX_EXPECTED_TRACE))
                case = replace(case, xfail=expected.message or "(no message)", detail=detail)
        if case.outcome is Outcome.PASSED and event.get("note"):
            return replace(case, message=one_line(event["note"]))
        return case

    def fatal_result(self, culprit: str, death: Fault, log: str) -> TestResult:
        self.faults += [*self.raised, death]
        return self._conclude(self.findings.attempt(culprit), log)

    def _conclude(self, attempt: Attempt, log: str) -> TestResult:
        seconds = round(time.monotonic() - self.since, 3) if self.test else 0.0
        if self.waiting is None:
            self.findings.collection.is_whole = False
        else:
            self.waiting[attempt.test] -= 1
            if self.waiting[attempt.test] <= 0:
                del self.waiting[attempt.test]
        attempt.faults = [fault.with_operator_from(log) for fault in self.faults]
        self.faults, self.raised, self.test = [], [], None
        self._enter("collect" if self.waiting is None else "")
        case = self.judge.judge(attempt)
        if self.before_retry:
            first = Attempt(attempt.test, attempt.subject, self.before_retry)
            case, self.before_retry = after_both(self.judge.judge(first), case), []
        case = replace(case, log=log, seconds=seconds, subject=attempt.subject)
        load, self.load = self.load, None
        if load:
            self.findings.keeper.offer(attempt.test, case, load)
        return case

    def _enter(self, stage: str, short_limit: float | None = None) -> None:
        self.stage, self.stage_since = stage, time.monotonic()
        self.short_limit = short_limit or math.inf
