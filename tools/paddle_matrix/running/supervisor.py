"""Runs a cell's sources one after another, each in one or more shares, and retries failures."""

import functools
import json
import operator
import os
import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from paddle_matrix import system
from paddle_matrix.config.cells import Cell
from paddle_matrix.project.evidence import FileUses
from paddle_matrix.project.sources import Source
from paddle_matrix.results.attempts import merged
from paddle_matrix.results.model import (
    FAILING,
    Outcome,
    Status,
    TestResult,
    TestResults,
    Verdict,
    worse,
)
from paddle_matrix.running.findings import Broken, Findings
from paddle_matrix.running.job import Job
from paddle_matrix.running.keeping import Keeper
from paddle_matrix.running.launcher import Launcher
from paddle_matrix.running.line_coverage import MEASURED_FOLDER
from paddle_matrix.running.restarting import RestartingRunner
from paddle_matrix.running.second_run import settled
from paddle_matrix.running.splitting import Share, joined, open_shares
from paddle_matrix.text import one_line, printable_name

NO_FORK_VARIABLE = "PADDLE_MATRIX_NO_FORK"

# That plug-in visits each of Paddle's loggers six times a test, and the summary would list
# thousands of known failures.
_FOR_MANY_TESTS = ("-p", "no:logging", "--no-summary")


def may_fork(cell: Cell) -> bool:
    """A device's context does not survive a fork."""
    return cell.device.place == "cpu" and not os.environ.get(NO_FORK_VARIABLE)


@dataclass
class Supervisor:
    job: Job
    cell: Cell
    python: Path
    variables: Mapping[str, str]
    scratch: Path
    log: Path
    folder: Path  # of its result
    on_progress: Callable[[int, int], None]
    shares: int = 1
    only: list[str] | None = None  # in place of all the tests

    cases: TestResults = field(default_factory=dict)
    obstacle: Verdict | None = None

    def __post_init__(self) -> None:
        keeper = Keeper(self.folder, is_filtered=bool(self.job.filters))
        self.findings = Findings(self.job, self.cell, keeper)

    def run(self) -> None:
        try:
            with open_shares(self.shares, self.scratch, self.log) as shares:
                for source in self.job.sources:
                    cases = self._run_source(source, shares, self.only)
                    self._retry(source, shares, cases)
                    # Two sources can give one id, and neither may hide the other's failure.
                    self.cases |= {
                        printable_name(test) + ("#2" if test in self.cases else ""): case
                        for test, case in cases.items()
                    }
        except Broken as broken:
            self.obstacle = Verdict(Status.BROKEN, one_line(str(broken), 600))

    def file_uses(self) -> FileUses:
        uses = FileUses()
        journal = self._journal.read_bytes() if self._journal.exists() else b""
        for line in journal.split(b"\n")[:-1]:  # the last may be cut short
            use, name, stamp = json.loads(line)
            if use == "write":
                uses.written.add(Path(name))
            else:
                uses.read.setdefault(Path(name), (stamp[0], stamp[1]))
        return uses

    @property
    def _journal(self) -> Path:
        return self.scratch / "file-uses"

    def _retry(self, source: Source, shares: Sequence[Share], cases: TestResults) -> None:
        selected = self.findings.collection.selected
        for _ in range(self.job.retries):
            failed = [t for t, case in cases.items() if case.outcome in FAILING and t in selected]
            if not failed:
                return
            again = self._run_source(source, shares, only=failed)
            cases |= merged(cases, again, is_whole=False)

    def _run_source(
        self, source: Source, shares: Sequence[Share], only: list[str] | None
    ) -> TestResults:
        cases, runners = self._run_tests(source, shares, only, heeds_session=only is None)
        before_crash = {test for runner in runners for test in runner.before_crash}
        if source.builtin or not before_crash:  # the built-in tests stand alone
            return cases
        fatal = {test for runner in runners for test in runner.fatal}
        others = [test for test in runners[0].expected if test not in fatal]
        again, _ = self._run_tests(source, shares, others, heeds_session=only is None)
        return settled(cases, again, before_crash)

    def _run_tests(
        self,
        source: Source,
        shares: Sequence[Share],
        only: list[str] | None,
        *,
        heeds_session: bool,
    ) -> tuple[TestResults, list[RestartingRunner]]:
        subjects = self.findings.collection.selected
        finished: set[str] = set()
        counting = threading.Lock()

        def count(test: str) -> None:
            with counting:
                if test not in finished:  # every share reports a module that fails to import
                    finished.add(test)
                    self.on_progress(len(self.cases) + len(finished), len(subjects))

        runners = [
            RestartingRunner(
                self.findings,
                self._launcher(source, share),
                self._orders(source, share),
                share,
                only,
                is_builtin=source.builtin,
                is_last_source=source is self.job.sources[-1],
                earlier=list(self.cases),
                on_result=count,
                heeds_session=heeds_session,
            )
            for share in shares
        ]
        with system.threads(len(runners)) as pool:
            others = [pool.submit(runner.run) for runner in runners[1:]]
            runners[0].run()
            for other in others:
                other.result()
        expected = functools.reduce(operator.or_, (runner.expected for runner in runners))
        cases = joined([runner.cases for runner in runners], expected)
        for test in expected - sum((runner.finished for runner in runners), Counter()):
            lost = TestResult(
                Outcome.MISSING, "collected, but no result came", subject=subjects[test]
            )
            cases[test] = worse(cases.get(test, lost), lost)
        return cases, runners

    def _launcher(self, source: Source, share: Share) -> Launcher:
        cwd = share.scratch if source.builtin else source.root
        return Launcher(self.python, self.variables, cwd, share.scratch, share.log)

    def _orders(self, source: Source, share: Share) -> dict[str, object]:
        chose_style = any(word.startswith("--tb") for word in self.job.pytest_arguments)
        return {
            "arguments": self._pytest_arguments(source, share.scratch),
            "root": str(source.root),
            "deselect": list(self.job.deselect),
            "project": "" if source.builtin else str(self.job.evidence.folder),
            "withheld": sorted(os.environ.keys() - self.variables.keys()),
            "journal": str(self._journal),
            "exchanging": self.job.exchanging,
            "coverage": str(self.scratch / MEASURED_FOLDER),
            "fork": self._fork_point(source),
            # pytest's traces parse the source of every frame, which takes longer than most tests.
            "plain_traces": self.job.split and not chose_style,
        }

    def _fork_point(self, source: Source) -> str | None:
        """After which step the first process becomes the parent of all workers, if it can."""
        if not may_fork(self.cell):
            return None
        # What a user's modules import may not survive a fork.
        return "collected" if source.builtin else "proved"

    def _pytest_arguments(self, source: Source, scratch: Path) -> list[str]:
        return [
            *("-o", f"cache_dir={scratch / 'cache'}"),
            # Without capture, what a test printed before it crashed is in the log.
            *("--capture=no", "--verbose", "--tb=short", "--color=no"),
            *("--continue-on-collection-errors", f"--basetemp={scratch / 'tmp'}"),
            *(_FOR_MANY_TESTS if self.job.split and source.builtin else ()),
            *self.job.arguments_for(source),
        ]
