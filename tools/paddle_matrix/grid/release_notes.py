"""What changed from one release to another, by fault."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field

from paddle_matrix.faults.baseline import margin_of
from paddle_matrix.faults.signature import MISMATCHES, signature
from paddle_matrix.grid.model import Column, FaultChange
from paddle_matrix.results.model import FAILING, PASSING, IssueNote, Outcome, TestResult
from paddle_matrix.text import plural

NEW, WORSE, FIXED, UNCHANGED, NOT_COMPARED = "new", "worse", "fixed", "unchanged", "not compared"
FAULT_CHANGES = (NEW, WORSE, FIXED, UNCHANGED, NOT_COMPARED)

_SHOWING = (FAILING | {Outcome.KNOWN}) - {Outcome.MISSING}


@dataclass
class _History:
    """One fault's tests, on both releases."""

    example: TestResult
    before: int = 0
    after: int = 0
    cells: dict[str, None] = field(default_factory=dict)
    is_comparable: bool = False  # one of its tests has a result on both
    passed_before: int = 0
    passes_now: int = 0
    worse: str = ""


def fault_changes(
    pairs: Iterable[tuple[Column, Column]], notes: Mapping[str, IssueNote]
) -> list[FaultChange]:
    histories: dict[Hashable, _History] = {}
    for old, new in pairs:
        for test in sorted(old.cases.keys() | new.cases.keys()):
            _add(histories, old.cases.get(test), new.cases.get(test), new.id)
    changes = (
        _change(key, each, notes) for key, each in histories.items() if each.before + each.after
    )
    # An unlisted failure is reported as one anyway, and has no name to be listed under here.
    found = [each for each in changes if each.id or each.change != NOT_COMPARED]
    return sorted(found, key=lambda each: (FAULT_CHANGES.index(each.change), each.id, each.summary))


def is_unchanged(before: TestResult, after: TestResult) -> bool:
    """It fails as it did, whichever of the two is listed."""
    return _fails_alike(before, after) and not _how_worse(before, after)


def _add(
    histories: dict[Hashable, _History],
    before: TestResult | None,
    after: TestResult | None,
    cell: str,
) -> None:
    was, now = _fault_in(before), _fault_in(after)
    if before and after and _fails_alike(before, after):
        # An entry's range may end between the two releases.
        was = now = next((each for each in (now, was) if isinstance(each, str)), now)
    if before and was:
        history = histories.setdefault(was, _History(before))
        history.before += 1
        history.cells[cell] = None
        history.is_comparable |= after is not None
        history.passes_now += bool(after and after.outcome in PASSING and not now)
    if after and now:
        history = histories.setdefault(now, _History(after))
        history.after += after.outcome in _SHOWING or was == now
        history.cells[cell] = None
        history.is_comparable |= before is not None
        if before and after.outcome in _SHOWING:
            history.passed_before += before.outcome in PASSING and not was
            history.worse = history.worse or (_how_worse(before, after) if was == now else "")


def _fault_in(case: TestResult | None) -> Hashable:
    """A known issue's id, or an unlisted failure's signature. An intermittent one may pass."""
    if case is None:
        return None
    if case.outcome not in _SHOWING:
        return case.issue if case.issue and case.outcome is Outcome.PASSED else None
    is_silent = bool(case.failure and case.failure.mismatch)
    if case.issue and (case.outcome is Outcome.KNOWN or is_silent):  # else it is only cited
        return case.issue
    suspect = case.subject.workaround or (case.subject.calls if is_silent else "")
    return suspect, signature(case.failure, case.message)


def _fails_alike(before: TestResult, after: TestResult) -> bool:
    if before.outcome not in _SHOWING or after.outcome not in _SHOWING:
        return False
    if before.outcome is after.outcome is Outcome.KNOWN and before.issue != after.issue:
        return False
    return signature(before.failure, before.message) == signature(after.failure, after.message)


def _how_worse(before: TestResult, after: TestResult) -> str:
    if before.failure is None or after.failure is None:
        return ""
    raised = not (before.failure.is_silent or before.ended_process or _fails_alike(before, after))
    if raised and after.failure.is_silent:
        return "it raised an error, and now gives a wrong result"
    if raised and after.ended_process:
        return "it raised an error, and now ends the process"
    was, now = before.largest_error, after.largest_error
    if was and now and now > was * margin_of(was) and not (before.varies or after.varies):
        return f"it was off by {was:g}, and is now off by {now:g}"
    return ""


def _change(key: Hashable, history: _History, notes: Mapping[str, IssueNote]) -> FaultChange:
    shown = plural(history.after or history.before, "result")
    if history.after and history.before:
        spread = f"it now fails {plural(history.passed_before, 'test')} that passed"
        how = history.worse or (spread if history.passed_before else "")
        change, detail = (WORSE, how) if how else (UNCHANGED, shown)
    elif history.after and history.is_comparable:
        change, detail = NEW, shown
    elif history.passes_now and not history.after:
        change, detail = FIXED, f"{history.passes_now} of its {shown} now pass"
    elif history.after:
        change, detail = NOT_COMPARED, "its tests did not run before"
    else:
        change, detail = NOT_COMPARED, "its tests now fail otherwise, or did not run"
    cells = list(history.cells)
    if isinstance(key, str):
        note = notes.get(key, IssueNote(key, history.example.message, ""))
        return FaultChange(change, key, note.summary, note.workaround, detail, cells)
    return FaultChange(change, "", _in_words(history.example), "", detail, cells)


def _in_words(case: TestResult) -> str:
    if case.subject.workaround:
        return f"The workaround of {case.subject.workaround} fails: {case.message}"
    if case.failure and case.failure.mismatch and case.subject.calls:
        return f"{MISMATCHES[case.failure.mismatch]} from {case.subject.calls}"
    return case.message or "(no message)"
