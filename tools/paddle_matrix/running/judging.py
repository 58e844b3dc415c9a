"""Turns what happened to a test into its outcome, in the light of the known issues."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from paddle_matrix import resources
from paddle_matrix.config.cells import Cell, facts_of
from paddle_matrix.config.known_issues import KnownIssue
from paddle_matrix.config.selectors import matches_test, selects
from paddle_matrix.errors import suggest
from paddle_matrix.results.model import Case, IssueNote, Outcome
from paddle_matrix.running.job import Job
from paddle_matrix.text import one_line, printable, shortened

_MAX_DETAIL = 12_000

# Paddle puts a Python stack before the cause, in the Executor, under to_static and under SOT.
_PYTHON_STACK = re.compile(
    r"\A(\w+: )?In (user code|transformed code|simulate execution):"
    r".*?\n {0,4}(\w+\.)*(?=\w+(: |\s*\Z))",
    re.DOTALL,
)


@dataclass(frozen=True)
class Fault:
    """One way in which a test went wrong. A failure and a teardown error are two."""

    outcome: str
    text: str
    trace: str
    exception: str = ""
    signal: str = ""

    @property
    def message(self) -> str:
        # Paddle puts its C++ stack first, and the cause after this heading.
        cause = self.text.rpartition("Error Message Summary:")[2].lstrip("-\n ")
        cause = _PYTHON_STACK.sub("", cause)
        cause = cause.partition("[Hint: Expected")[0]  # the C++ condition, which the trace has
        prefix = "" if cause.startswith(self.exception) else f"{self.exception}: "
        return one_line(prefix + cause).removesuffix(":")


class Judge:
    """The known issues that hold in one cell, as the cell was observed to be."""

    def __init__(self, job: Job, cell: Cell, observed: Mapping[str, Any]) -> None:
        facts = facts_of(cell.axes, observed["paddle"])
        python = observed["python"]
        facts["python"] = (*facts.get("python", ()), python, python.rpartition(".")[0])
        facts["numpy"] = (*facts.get("numpy", ()), observed["numpy"])
        self._job = job
        self._issues = [e.issue for e in job.issues_in_force if selects(e.issue.cells, facts)]

    def time_limit(self, test: str) -> float:
        """A known hang gets the short limit of its entry."""
        limits = [issue.timeout for issue in self._listing(test) if issue.timeout]
        return min([self._job.timeout, *limits])

    def judge(self, test: str, faults: Sequence[Fault], skip: str | None, log: str) -> Case:
        listed = self._listing(test)
        if not faults:
            if skip is not None:
                return Case(Outcome.SKIPPED, one_line(skip))
            if listed:
                message = f"passes, though listed as {listed[0].id}: update the known issues"
                return Case(Outcome.FIXED, message, issue=listed[0].id)
            return Case(Outcome.PASSED)
        detail = printable(shortened("\n\n".join(fault.trace for fault in faults), _MAX_DETAIL))
        unexplained = [fault for fault in faults if not _explaining(listed, fault)]
        if not unexplained:
            issue = _explaining(listed, faults[0])[0]
            return Case(Outcome.KNOWN, faults[0].message, detail, log, issue.id)
        if listed:
            names = ", ".join(issue.id for issue in listed)
            detail = f"This is not the failure that is listed for the test ({names}).\n\n{detail}"
        return Case(Outcome(unexplained[0].outcome), unexplained[0].message, detail, log)

    def notes(self, cases: Mapping[str, Case]) -> list[IssueNote]:
        used = {case.issue for case in cases.values()}
        return [
            IssueNote(issue.id, issue.summary, issue.workaround, issue.upstream)
            for issue in (entry.issue for entry in self._job.issues_in_force)
            if issue.id in used
        ]

    def _listing(self, test: str) -> list[KnownIssue]:
        writer = self._job.writer_of(test)
        return [
            issue
            for issue in self._issues
            if any(matches_test(pattern, test) for pattern in issue.tests)
            and (issue.writer is None or (writer is not None and selects(issue.writer, writer)))
        ]


def check_every_entry_matches(job: Job, collected: Collection[str]) -> None:
    """An entry that matches no test is an error, unless it is about files that did not run."""
    if any("::" in target for source in job.sources for target in source.targets):
        return
    files = {test.partition("::")[0] for test in collected}
    roots = {resources.ROOT, job.matrix.path.parent, *(source.root for source in job.sources)}
    for entry in job.issues_in_force:
        for pattern in entry.issue.tests:
            if any(matches_test(pattern, test) for test in collected):
                continue
            file = pattern.partition("::")[0]
            ran = any(matches_test(file, each) for each in files)
            if ran or not any(_exists(root, file) for root in {*roots, entry.path.parent}):
                hint = suggest(pattern, sorted(collected), cutoff=0)
                raise entry.mistake(
                    "tests", f"{pattern!r} matches no test. {hint} Correct or remove the entry."
                )


def _exists(root: Path, pattern: str) -> bool:
    try:
        return any(root.glob(pattern))
    except (ValueError, NotImplementedError):  # not a relative path
        return False


def _explaining(issues: Sequence[KnownIssue], fault: Fault) -> list[KnownIssue]:
    return [
        i for i in issues if i.explains(fault.outcome, fault.exception, fault.text, fault.signal)
    ]
