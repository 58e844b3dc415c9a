"""Turns what happened to a test into its outcome, in the light of the known issues."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from paddle_matrix import resources
from paddle_matrix.config.issue_schema import MARKED_STAGES, KnownIssue
from paddle_matrix.config.known_issues import Entry
from paddle_matrix.config.selectors import Facts, selects
from paddle_matrix.faults.baseline import Baseline, size_of
from paddle_matrix.faults.issue_index import IssueIndex
from paddle_matrix.faults.matching import KnownFaults, is_same_failure, observed_facts
from paddle_matrix.results.fault import Fault
from paddle_matrix.results.model import NO_SUBJECT, IssueNote, Outcome, Subject, TestResult
from paddle_matrix.text import one_line, printable, shortened

_NOT_AS_LISTED = "This is not the failure that is listed"
_MAX_DETAIL = 12_000


@dataclass
class Attempt:
    """What happened to one test."""

    test: str
    subject: Subject = NO_SUBJECT
    faults: list[Fault] = field(default_factory=list)
    skip: str | None = None
    off_label: str = ""  # how it left the cell's label


class Judge:
    """The known issues that hold in one cell, as the cell was observed to be."""

    def __init__(
        self,
        entries: Sequence[Entry],
        axes: dict[str, str],
        observed: Mapping[str, Any],
        writers: Mapping[str, Facts],
        *,
        builtin: bool,
        also: Sequence[str] = (),
    ) -> None:
        """Without `builtin`, the built-in entries excuse none of the tests that they name.

        `also` are other releases, whose entries are to hold here too.
        """
        facts = observed_facts(axes, observed)
        self._facts, self._writers = {**facts, "paddle": [*facts["paddle"], *also]}, writers
        self._known = KnownFaults(entries, self._facts)
        in_force = entries if builtin else [entry.less_builtin() for entry in entries]
        matchers = KnownFaults(in_force, self._facts).matchers
        self._baseline = Baseline(resources.BASELINE, axes["ir"], observed)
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

    def explaining(self, attempt: Attempt, fault: Fault) -> list[KnownIssue]:
        # No loader plays a part in an export.
        listed = self._listing(attempt)
        in_reach = (i for i in listed if i.stage == "export" or _is_about_loader(i, attempt))
        return [issue for issue in in_reach if is_same_failure(issue, fault)]

    def judge(self, attempt: Attempt) -> TestResult:
        listed, faults = self._listing(attempt), attempt.faults
        if not faults:
            return _without_fault(attempt, [i for i in listed if _is_about_loader(i, attempt)])
        detail = printable(shortened("\n\n".join(fault.trace for fault in faults), _MAX_DETAIL))
        if attempt.off_label:
            detail = f"The test ran {attempt.off_label}.\n\n{detail}"
        stored = tuple(fault.to_store() for fault in faults)

        def result(outcome: Outcome, fault: Fault, issue: str) -> TestResult:
            keys: dict[str, Any] = {"issue": issue, "failure": fault.failure, "faults": stored}
            return TestResult(outcome, fault.message, detail, **keys)

        explained = [(fault, self.explaining(attempt, fault)) for fault in faults]
        if unexplained := [fault for fault, issues in explained if not issues]:
            worst = max(unexplained, key=lambda fault: fault.ended_process)
            red = result(Outcome(worst.outcome), worst, self._cited(attempt, worst))
            return replace(red, detail=_hint(listed, attempt) + detail)
        for fault, issues in explained:
            departures = [self._departure(attempt, issue, fault) for issue in issues]
            if all(departures):
                changed = f"the known fault {issues[-1].id} has changed: {departures[-1]}"
                message = one_line(f"{changed}. Now: {fault.message}")
                return replace(result(Outcome.FAILED, fault, issues[-1].id), message=message)
        issue = explained[0][1][0]
        varies = issue.intermittent or self._baseline.varies(attempt.test, issue)
        return replace(result(Outcome.KNOWN, faults[0], issue.id), varies=varies)

    def _departure(self, attempt: Attempt, issue: KnownIssue, fault: Fault) -> str:
        """How wrong it is known to be, in words, if it is now wrong otherwise."""
        error, bound = fault.largest_error, issue.largest_error
        if bound is not None:
            return f"it was off by at most {bound:g}" if error is None or error > bound else ""
        if not fault.mismatch or issue.message:  # which is a bound of its own
            return ""
        return self._baseline.departure(attempt.test, issue, size_of(fault))

    def _cited(self, attempt: Attempt, fault: Fault) -> str:
        """The known issue that a red test may have met. It excuses nothing."""
        if attempt.subject.writer:
            return self._limit_behind(attempt, fault)
        recognised = self._known.recognised(fault)
        return recognised.id if recognised else ""

    def _limit_behind(self, attempt: Attempt, fault: Fault) -> str:
        """An entry about any model says why another cell's did not load."""
        for issue in self._of_any_model:
            fits = self._is_about_writer(issue, attempt.subject.writer) and not fault.mismatch
            if fits and _is_about_loader(issue, attempt) and is_same_failure(issue, fault):
                return issue.id
        return ""

    def _listing(self, attempt: Attempt) -> list[KnownIssue]:
        # What is listed for a case is the very fault that its workaround has to avoid.
        case = "" if attempt.subject.workaround else attempt.subject.case
        named = self._index.naming(attempt.test, case)
        if not attempt.subject.loader:  # it only saves its case, so no later stage can fail
            named = [each for each in named if not each.cases or each.stage == "export"]
        return [issue for issue in named if self._is_about_writer(issue, attempt.subject.writer)]

    def _is_about_writer(self, issue: KnownIssue, writer: str) -> bool:
        if writer and issue.stage == "export":  # that was the writer's affair
            return False
        if issue.writer is None:
            return True
        # A case that no other cell saved is the cell's own export.
        facts = self._writers.get(writer) if writer or not issue.cases else self._facts
        return facts is not None and selects(issue.writer, facts)


def notes_on(cases: Mapping[str, TestResult], entries: Sequence[Entry]) -> list[IssueNote]:
    used = {case.issue for case in cases.values()}
    return [
        IssueNote(issue.id, issue.summary, issue.workaround, issue.upstream, issue.owner, is_own)
        for issue, is_own in ((entry.issue, not entry.is_builtin) for entry in entries)
        if issue.id in used
    ]


def without_hint(detail: str) -> str:
    return detail.partition("\n\n")[2] if detail.startswith(_NOT_AS_LISTED) else detail


def _hint(listed: Sequence[KnownIssue], attempt: Attempt) -> str:
    if not listed:
        return ""
    names = ", ".join(dict.fromkeys(issue.id for issue in listed))
    lacking = "" if _is_about_loader(listed[0], attempt) else " Its `loaders` lack this one."
    return f"{_NOT_AS_LISTED} ({names}).{lacking}\n\n"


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
