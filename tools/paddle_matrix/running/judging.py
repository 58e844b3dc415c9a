"""Turns what happened to a test into its outcome, in the light of the known issues."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from paddle_matrix import resources
from paddle_matrix.config.cells import Cell
from paddle_matrix.config.known_issues import MARKED_STAGES, KnownIssue
from paddle_matrix.config.selectors import matches_test, selects
from paddle_matrix.errors import suggest
from paddle_matrix.faults.baseline import Baseline, size_of
from paddle_matrix.faults.fault import Fault
from paddle_matrix.faults.issue_index import IssueIndex
from paddle_matrix.faults.matching import is_same_failure, observed_facts
from paddle_matrix.results.model import NO_SUBJECT, IssueNote, Outcome, Subject, TestResult
from paddle_matrix.running.job import Job
from paddle_matrix.text import one_line, printable, shortened

_MAX_DETAIL = 12_000


@dataclass
class Attempt:
    """What happened to one test."""

    test: str
    subject: Subject = NO_SUBJECT
    faults: list[Fault] = field(default_factory=list)
    skip: str | None = None
    off_label: str = ""  # how it left the cell's label
    largest_error: float | None = None


class Judge:
    """The known issues that hold in one cell, as the cell was observed to be."""

    def __init__(self, job: Job, cell: Cell, observed: Mapping[str, Any]) -> None:
        facts = observed_facts(cell, observed)
        self._job, self._facts = job, facts
        listed = (matcher for entry in job.issues_in_force for matcher in entry.issue.matchers)
        matchers = [each for each in listed if selects(each.cells, facts)]
        self._baseline = Baseline(resources.BASELINE, cell.axes["ir"], observed)
        self._index = IssueIndex(matchers)
        self._of_any_model = [each for each in matchers if "*" in each.operators]

    def taints(self, attempt: Attempt) -> bool:
        """Whether the test may leave the process's memory corrupt, whatever its outcome."""
        return any(i.intermittent and _is_about_loader(i, attempt) for i in self._listing(attempt))

    def short_limit(self, attempt: Attempt, stage: str) -> float | None:
        """After how long in this stage a test may be the hang that is listed for it."""
        # Only where an entry says which stage hangs can a hang be told early from a slow pass.
        if stage not in MARKED_STAGES:
            return None
        limits = (issue.timeout for issue in self._listing(attempt) if issue.stage == stage)
        return min(filter(None, limits), default=None)

    def explaining(self, attempt: Attempt, fault: Fault) -> KnownIssue | None:
        for issue in self._listing(attempt):
            # No loader plays a part in an export.
            in_reach = issue.stage == "export" or _is_about_loader(issue, attempt)
            if in_reach and is_same_failure(issue, fault):
                return issue
        return None

    def judge(self, attempt: Attempt) -> TestResult:
        listed, faults = self._listing(attempt), attempt.faults
        if not faults:
            return _without_fault(attempt, [i for i in listed if _is_about_loader(i, attempt)])
        detail = printable(shortened("\n\n".join(fault.trace for fault in faults), _MAX_DETAIL))
        if attempt.off_label:
            detail = f"The test ran {attempt.off_label}.\n\n{detail}"
        issues = [self.explaining(attempt, fault) for fault in faults]
        unexplained = [fault for fault, issue in zip(faults, issues, strict=True) if not issue]
        if not unexplained and issues[0]:
            for fault, issue in zip(faults, issues, strict=True):
                if issue and (was := self._departure(attempt, issue, fault)):
                    message = one_line(
                        f"the known fault {issue.id} has changed: {was}. {fault.message}"
                    )
                    return TestResult(Outcome.FAILED, message, detail, failure=fault.failure)
            first = faults[0]
            return TestResult(
                Outcome.KNOWN, first.message, detail, "", issues[0].id, failure=first.failure
            )
        if listed:
            names = ", ".join(dict.fromkeys(issue.id for issue in listed))
            hint = "" if _is_about_loader(listed[0], attempt) else " Its `loaders` lack this one."
            detail = f"This is not the failure that is listed ({names}).{hint}\n\n{detail}"
        worst = max(unexplained, key=lambda fault: fault.ended_process)
        limit = self._limit_behind(attempt, worst) if attempt.subject.writer else ""
        return TestResult(
            Outcome(worst.outcome), worst.message, detail, "", limit, failure=worst.failure
        )

    def _departure(self, attempt: Attempt, issue: KnownIssue, fault: Fault) -> str:
        """How wrong it is known to be, in words, if it is now wrong otherwise."""
        error, bound = attempt.largest_error, issue.largest_error
        if bound is not None and (error is None or error > bound):
            return f"it was off by at most {bound:g}"
        if not fault.mismatch:
            return ""
        size = size_of(fault.mismatch, error, fault.message)
        return self._baseline.departure(attempt.test, attempt.subject.loader, issue.id, size)

    def _limit_behind(self, attempt: Attempt, fault: Fault) -> str:
        """An entry about any model says why another cell's did not load. It excuses nothing."""
        for issue in self._of_any_model:
            fits = self._is_about_writer(issue, attempt.subject.writer) and not fault.mismatch
            if fits and _is_about_loader(issue, attempt) and is_same_failure(issue, fault):
                return issue.id
        return ""

    def notes(self, cases: Mapping[str, TestResult]) -> list[IssueNote]:
        used = {case.issue for case in cases.values()}
        return [
            IssueNote(issue.id, issue.summary, issue.workaround, issue.upstream, issue.owner)
            for issue in (entry.issue for entry in self._job.issues_in_force)
            if issue.id in used
        ]

    def _listing(self, attempt: Attempt) -> list[KnownIssue]:
        named = self._index.naming(attempt.test, attempt.subject.case)
        if not attempt.subject.loader:  # it only saves its case, so no later stage can fail
            named = [each for each in named if not each.cases or each.stage == "export"]
        return [issue for issue in named if self._is_about_writer(issue, attempt.subject.writer)]

    def _is_about_writer(self, issue: KnownIssue, writer: str) -> bool:
        if writer and issue.stage == "export":  # that was the writer's affair
            return False
        if issue.writer is None:
            return True
        # A case that no other cell saved is the cell's own export.
        facts = self._job.writers.get(writer) if writer or not issue.cases else self._facts
        return facts is not None and selects(issue.writer, facts)


def _without_fault(attempt: Attempt, listed: Sequence[KnownIssue]) -> TestResult:
    if attempt.skip is not None:
        return TestResult(Outcome.SKIPPED, one_line(attempt.skip))
    if attempt.off_label:
        message = one_line(f"off-label: it passed {attempt.off_label}, not as the cell's id says")
        return TestResult(Outcome.SKIPPED, message, off_label=True)
    if steady := [issue for issue in listed if not issue.intermittent]:
        message = f"passes, though listed as {steady[0].id}: update the known issues"
        return TestResult(Outcome.FIXED, message, issue=steady[0].id)
    if listed:
        message = f"passed this time, but {listed[0].id} is intermittent"
        return TestResult(Outcome.PASSED, message, issue=listed[0].id)
    return TestResult(Outcome.PASSED)


def _is_about_loader(issue: KnownIssue, attempt: Attempt) -> bool:
    return issue.is_about(attempt.subject.loader, attempt.test)


def check_every_entry_matches(job: Job, collected: Collection[str]) -> None:
    """An entry that matches no test is an error, unless it is about files that did not run."""
    if any("::" in target for source in job.sources for target in source.targets):
        return
    files: dict[str, list[str]] = {}
    for test in collected:
        files.setdefault(test.partition("::")[0], []).append(test)
    roots = {resources.ROOT, job.matrix.path.parent, *(source.root for source in job.sources)}
    for entry in job.issues_in_force:
        for number, matcher in enumerate(entry.issue.matchers):
            if matcher.writer is not None:
                continue  # its tests exist only where that writer is read, and as it saved them
            for pattern in matcher.tests:
                file = pattern.partition("::")[0]
                ran = [each for each in files if matches_test(file, each)]
                # Without a wildcard in it, the file's name rules out most tests at once.
                near = collected if "*" in file else (t for each in ran for t in files[each])
                if pattern in collected or any(matches_test(pattern, test) for test in near):
                    continue
                if ran or not any(_exists(root, file) for root in {*roots, entry.path.parent}):
                    hint = suggest(pattern, sorted(collected), cutoff=0)
                    problem = f"{pattern!r} matches no test. {hint} Correct or remove the entry."
                    raise entry.mistake("tests", problem, number)


def _exists(root: Path, pattern: str) -> bool:
    try:
        return any(root.glob(pattern))
    except (ValueError, NotImplementedError):  # not a relative path
        return False
