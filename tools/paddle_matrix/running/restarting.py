"""Runs a source's tests, or a share of them, in one worker, and in another after each death."""

import contextlib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from paddle_matrix.results.fault import Fault
from paddle_matrix.results.model import Outcome, TestResult, TestResults, worse
from paddle_matrix.running.findings import Broken, Findings
from paddle_matrix.running.launcher import Launcher
from paddle_matrix.running.monitor import WorkerMonitor
from paddle_matrix.running.process import Event
from paddle_matrix.running.second_run import EXIT_CASE
from paddle_matrix.running.splitting import Share
from paddle_matrix.text import one_line

_PYTEST_OK, _PYTEST_FAILED, _PYTEST_NO_TESTS = 0, 1, 5
# Paddle keeps threads and memory for every model that it has run: 2 GiB after 600 of them.
# So a split job's worker is ended after this many tests, or its last, as after a memory error.
_TESTS_OF_A_WORKER = 600


@dataclass
class RestartingRunner:
    findings: Findings
    launcher: Launcher
    orders: Mapping[str, object]  # those that all its workers have in common
    share: Share
    only: list[str] | None
    is_builtin: bool
    is_last_source: bool
    earlier: Sequence[str]  # the ids that the sources before this one gave
    on_result: Callable[[str], None]
    heeds_session: bool  # a plug-in's verdict on a few tests, as on their coverage, means nothing

    cases: TestResults = field(default_factory=dict)
    # How often each test is to run, in every share and in their order. An id may come twice.
    expected: Counter[str] = field(default_factory=Counter)
    finished: Counter[str] = field(default_factory=Counter)
    fatal: set[str] = field(default_factory=set)  # the tests after which a worker ended
    before_crash: set[str] = field(default_factory=set)  # of the first worker that was lost
    # Of the latest collection, which a fork may inherit.
    _own_tests: list[str] = field(default_factory=list)
    _tainting: set[str] = field(default_factory=set)
    _collection_failed: bool = False

    def run(self) -> None:
        with contextlib.closing(self.launcher):
            while self._run_worker():
                pass

    def _run_worker(self) -> bool:
        """Run the tests that have no result yet. True if another worker has to go on."""
        # A later worker runs only what the first collected, or ids that change would never end.
        only = self.only or list(self.expected) or None
        orders = {**self.orders, "done": list(self.cases), "only": only}
        fatal_before = set(self.fatal)
        with self.launcher.worker(orders) as worker:
            last: set[str] = set()  # the tests after which this worker ends
            monitor = WorkerMonitor(worker, self.findings, worker.log_start, self.is_builtin)
            while isinstance(event := monitor.next_event(), dict):
                match event["event"]:
                    case "result":
                        self._record(event["id"], monitor.result(event))
                        if event["id"] in last:
                            monitor.tainted = True
                            self.fatal.add(event["id"])
                    case "collected":
                        self._on_collected(event, monitor)
                    case "ready":
                        monitor.waiting = Counter(self._own_tests) - self.finished
                        monitor.saw_fault |= self._collection_failed
                        tests, last = list(monitor.waiting.elements()), set(self._tainting)
                        if self.findings.job.split:
                            last.update(tests[:_TESTS_OF_A_WORKER][-1:])
                        worker.schedule(tests, list(last))
                    case _:
                        monitor.on_step(event)
                monitor.after(event)
        goes_on = self._on_end(monitor, event)
        if (goes_on or self.fatal > fatal_before) and not self.before_crash:
            self.before_crash = (self.finished.keys() & self.expected.keys()) - self.fatal
        return goes_on

    def _on_collected(self, event: Event, monitor: WorkerMonitor) -> None:
        self.expected |= Counter(event["order"])
        self.findings.add_collection(
            event, is_last=self.is_last_source, failed_modules=[*self.earlier, *self.cases]
        )
        own = list(filter(self.share.has, map(self.findings.attempt, event["order"])))
        self._own_tests = [attempt.test for attempt in own]
        self._tainting = {attempt.test for attempt in own if monitor.judge.taints(attempt)}
        self._collection_failed = monitor.saw_fault

    def _record(self, test: str, case: TestResult) -> None:
        # Of two tests with one id, a pass must not hide a failure.
        self.cases[test] = worse(self.cases.get(test, case), case)
        self.finished[test] += 1
        self.on_result(test)

    def _on_end(self, monitor: WorkerMonitor, death: Fault) -> bool:
        worker = monitor.worker
        log = worker.log_excerpt(monitor.log_position)
        if culprit := monitor.test or (monitor.collector not in self.cases and monitor.collector):
            self._record(culprit, monitor.fatal_result(culprit, death, log))
            self.fatal.add(culprit)
            return monitor.waiting is None or bool(monitor.waiting)
        if monitor.waiting is None:
            stage = "before it collected tests" if monitor.proved else "while it started Paddle"
            raise Broken(f"the test process ended {stage} ({death.text}): {last_words(log)}")
        if monitor.tainted:
            return bool(monitor.waiting)

        exit_code = None if death.signal or death.outcome == Outcome.TIMEOUT else worker.exit_code
        if monitor.failed_as_a_whole and exit_code is not None and self.cases:
            if self.heeds_session:
                message = "a plug-in, such as pytest-cov, failed the whole run; see output.log"
                self.cases[EXIT_CASE] = TestResult(Outcome.FAILED, message, log=log)
            return False
        if exit_code in (_PYTEST_OK, _PYTEST_NO_TESTS, *([_PYTEST_FAILED] * monitor.saw_fault)):
            return False
        if not self.cases and not monitor.waiting:
            raise Broken(f"no test ran ({death.text}): {last_words(log)}")
        # It died between tests or on its way out, or pytest saw a failure that no test reported.
        message, outcome = f"outside any test: {death.text}", Outcome(death.outcome)
        if outcome is Outcome.TIMEOUT and monitor.leftovers:
            message = one_line(f"the process did not end: {'; '.join(monitor.leftovers)}")
        self.cases[EXIT_CASE] = TestResult(
            outcome, message, death.trace, log, failure=death.failure
        )
        return monitor.saw_test and bool(monitor.waiting) and exit_code is None


def last_words(log: str) -> str:
    lines = [line.strip() for line in log.splitlines() if line.strip()]
    errors = [line for line in lines if "error" in line.lower()]
    return (errors or lines or ["no output"])[-1]
