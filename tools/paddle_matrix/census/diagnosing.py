"""Gives each failure of a random graph its cause: a known issue, or a smallest graph."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from paddle_matrix.census.recognising import Recogniser
from paddle_matrix.census.shrinking import Shrinker
from paddle_matrix.config.issue_schema import KnownIssue
from paddle_matrix.faults.signature import MISMATCHES, signature_of
from paddle_matrix.results.fault import Fault
from paddle_matrix.results.model import FAILING, Failure, Outcome, TestResult, TestResults


class Diagnosis(NamedTuple):
    line: str
    fault: Fault
    issue: KnownIssue | None


class Diagnoser:
    def __init__(self, shrinker: Shrinker, recogniser: Recogniser) -> None:
        self._shrinker, self._recogniser = shrinker, recogniser
        self._first_of_cause: dict[object, Diagnosis] = {}

    def diagnose(self, line: str, cases: Mapping[str, TestResult]) -> TestResults:
        """`cases` are one graph's, in the order of the loaders."""
        right = [each.subject.loader for each in cases.values() if each.outcome is Outcome.PASSED]
        smallest: list[str] = []
        return {
            test: self._diagnose(line, case, right[-1] if right else None, smallest)
            for test, case in cases.items()
            if case.outcome in FAILING and case.failure
        }

    def _diagnose(
        self, line: str, case: TestResult, witness: str | None, smallest: list[str]
    ) -> TestResult:
        loader = case.subject.loader
        again = self._shrinker.fault_of(line, loader)
        assert case.failure is not None
        if again is None or again.failure != case.failure:
            return self._unrepeated(line, case, case.failure, again)
        diagnosis = self._find(line, loader, witness, smallest)
        smallest.append(diagnosis.line)
        detail = f"The graph: {line}\nThe smallest: {diagnosis.line}\n\n{case.detail}"
        failure = replace(case.failure, smallest=diagnosis.line)
        if diagnosis.issue:
            return _as_known(replace(case, detail=detail, failure=failure), diagnosis.issue)
        return replace(case, message=self._words_for(diagnosis), detail=detail, failure=failure)

    def _unrepeated(
        self, line: str, case: TestResult, failure: Failure, again: Fault | None
    ) -> TestResult:
        """It is a memory error, or it depends on what ran before. Neither can be shrunk."""
        fault = next(each for each in case.faults if each.failure == failure)
        case = replace(case, failure=replace(failure, smallest=line))
        if issue := self._recogniser.memory_error_in(line, case.subject.loader, fault):
            return _as_known(case, issue)
        then = "fails in another way" if again else "does not fail"
        return replace(case, message=f"{case.message}. In a process of its own, it {then}: {line}")

    def _find(self, line: str, loader: str, witness: str | None, hints: Sequence[str]) -> Diagnosis:
        """A known fault must not hide another, so what is left without it is tried too."""
        shrinker = self._shrinker
        diagnosis = self._diagnosis(shrinker.shrink(line, loader, witness, hints), loader)
        if not diagnosis.issue:
            smallest = shrinker.shrink(diagnosis.line, loader, witness, screened=False)
            diagnosis = self._diagnosis(smallest, loader)
        rest = diagnosis.issue and shrinker.ask("remainder", line=line, small=diagnosis.line)
        if rest and shrinker.fault_of(rest, loader):
            is_right = witness and not shrinker.fault_of(rest, witness)
            other = self._find(rest, loader, witness if is_right else None, ())
            return diagnosis if other.issue else other
        return diagnosis

    def _diagnosis(self, line: str, loader: str) -> Diagnosis:
        fault = self._shrinker.fault_of(line, loader)
        assert fault is not None
        return Diagnosis(line, fault, self._recogniser.issue_of(line, loader, fault))

    def _words_for(self, diagnosis: Diagnosis) -> str:
        """The same for all graphs that shrink to the same functions, and fail in the same way."""
        cause = self._shrinker.ask("calls", line=diagnosis.line), signature_of(diagnosis.fault)
        line, fault, _ = self._first_of_cause.setdefault(cause, diagnosis)
        words = MISMATCHES.get(fault.mismatch) or f"{fault.message}, in the {fault.stage} stage"
        return f"{words}. The smallest graph: {line}"


def _as_known(case: TestResult, issue: KnownIssue) -> TestResult:
    return replace(case, outcome=Outcome.KNOWN, issue=issue.id, log="")
