"""Judges a stored result by today's known issues, without running anything."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import msgspec
from msgspec.structs import replace

from paddle_matrix import resources
from paddle_matrix.config.known_issues import Entry
from paddle_matrix.faults.judging import Attempt, Judge, notes_on, without_hint
from paddle_matrix.faults.matching import is_proved, observed_facts
from paddle_matrix.faults.workarounds import digest_of_workaround, workaround_tests
from paddle_matrix.files import digest_of, sha256_of_file
from paddle_matrix.results.model import (
    RAISED,
    Outcome,
    Record,
    Result,
    TestResult,
    TestResults,
    decide,
)

_FOR_PEOPLE = ("summary", "workaround", "upstream", "owner", "expires")
_NEEDS_A_RUN = "needs a run"


@dataclass(frozen=True)
class Rejudged:
    result: Result
    stored: dict[str, Outcome | None] = field(default_factory=dict)  # of the tests that differ
    awaiting: list[str] = field(default_factory=list)  # the tests that only a run can settle


def digest_of_issues(entries: Sequence[Entry]) -> str:
    """Of what decides outcomes. The words for people are no part of that."""
    unworded = dict.fromkeys(_FOR_PEOPLE)
    issues = [msgspec.to_builtins(entry.issue) | unworded for entry in entries]
    code = [digest_of_workaround(entry) for entry in entries if entry.issue.cure]
    return digest_of([issues, code, sha256_of_file(resources.BASELINE)])


def rejudged(result: Result, entries: Sequence[Entry], digest: str) -> Rejudged:
    """`digest` is that of the entries."""
    record, used = result.record, result.record.issues_used
    assert used is not None
    if not result.cases or not is_proved(record.observed):
        return Rejudged(result)
    cases, awaiting = dict(result.cases), {}
    if digest != used.digest:
        judge = Judge(entries, record.axes, record.observed, used.writers, builtin=used.builtin)
        listed = {entry.issue.id for entry in entries}
        for test, case in result.cases.items():
            cases[test] = _anew(test, case, judge, listed)
            if cases[test].outcome is Outcome.TIMEOUT and any(f.cut_short for f in case.faults):
                awaiting[test] = _awaited(
                    case, "it was ended at the limit of an entry that changed"
                )
        awaiting |= _settle_workarounds(cases, record, entries)
    cases |= awaiting
    verdict = decide(cases, record.obstacle)
    notes = notes_on(cases, entries)
    record = replace(record, status=verdict.status, reason=verdict.reason, known_issues=notes)
    stored = {
        test: result.cases[test].outcome if test in result.cases else None
        for test, case in cases.items()
        if test not in result.cases or result.cases[test].outcome is not case.outcome
    }
    return Rejudged(Result(record, cases), stored, list(awaiting))


def _anew(test: str, case: TestResult, judge: Judge, listed: set[str]) -> TestResult:
    if case.outcome is Outcome.SKIPPED and case.issue and case.issue not in listed:
        # Its writer could not save the model, and that was excused.
        return case if case.unpromised else replace(case, outcome=Outcome.MISSING, issue="")
    is_judged = case.outcome in (Outcome.PASSED, Outcome.FIXED) or case.faults
    if not is_judged or case.outcome in (Outcome.MISSING, Outcome.SKIPPED):
        return case
    now = judge.judge(Attempt(test, case.subject, list(case.faults)))
    if case.outcome is Outcome.FLAKY:  # it passed too, which only some faults may
        is_excused = now.outcome is Outcome.KNOWN and judge.taints(Attempt(test, case.subject))
        if not is_excused:
            return case
    if now.outcome in RAISED and case.unpromised:
        now = replace(now, outcome=Outcome.INCOMPATIBLE)
    if (now.outcome, now.issue) == (case.outcome, case.issue):
        return case
    detail = now.detail.strip() + "\n\n" + without_hint(case.detail)
    return replace(
        case,
        outcome=now.outcome,
        message=now.message,
        issue=now.issue,
        failure=now.failure,
        varies=now.varies,
        detail=detail.strip(),
    )


def _settle_workarounds(
    cases: TestResults, record: Record, entries: Sequence[Entry]
) -> TestResults:
    """Drop the tests of workarounds that are gone. Return those that are new, or changed."""
    assert record.issues_used is not None
    ran: Mapping[str, str] | None = record.issues_used.workarounds
    if ran is None or record.obstacle:
        return {}
    facts = observed_facts(record.axes, record.observed)
    wanted = {t.id: t for t in workaround_tests(entries, facts, record.issues_used.place)}
    for gone in [t for t, case in cases.items() if case.subject.workaround and t not in wanted]:
        del cases[gone]
    digests = {e.issue.id: digest_of_workaround(e) for e in entries if e.issue.cure}
    awaiting = {}
    for name, test in wanted.items():
        issue, blank = test.entry.issue.id, TestResult(Outcome.MISSING, subject=test.subject)
        if name in cases and ran.get(issue) != digests[issue]:
            awaiting[name] = _awaited(blank, "its workaround has changed")
        elif name not in cases and not record.filters and name not in record.deselected:
            awaiting[name] = _awaited(blank, "the known issues now ask for this workaround")
    return awaiting


def _awaited(case: TestResult, why: str) -> TestResult:
    return TestResult(Outcome.MISSING, f"{_NEEDS_A_RUN}: {why}", subject=case.subject)
