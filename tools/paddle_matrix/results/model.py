"""What a result holds, and the one function that decides a cell's status."""

from collections import Counter
from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import Any

import msgspec

RESULT_SCHEMA = 1
SUITES = "suites"
EXCHANGE = "exchange"

# How the message of a crash or a hang starts.
DIED, EXITED, HUNG = "died on", "the process exited with status", "no result within"


class Outcome(StrEnum):
    """From the worst to the best."""

    CRASHED = "crashed"
    TIMEOUT = "timeout"
    ERROR = "error"
    FAILED = "failed"
    MISSING = "missing"
    FLAKY = "flaky"
    INCOMPATIBLE = "incompatible"
    KNOWN = "known"
    FIXED = "fixed"
    SKIPPED = "skipped"
    PASSED = "passed"


class Status(StrEnum):
    """From the worst to the most harmless."""

    BROKEN = "broken"
    FAILED = "failed"
    MISSING = "missing"
    UNAVAILABLE = "unavailable"
    PASSED = "passed"
    UNSUPPORTED = "unsupported"


FAILING = frozenset(
    {Outcome.CRASHED, Outcome.TIMEOUT, Outcome.ERROR, Outcome.FAILED, Outcome.MISSING}
)
PASSING = frozenset({Outcome.PASSED, Outcome.FIXED, Outcome.FLAKY})
NOT_GREEN = frozenset({Status.BROKEN, Status.FAILED, Status.MISSING})
NEUTRAL = (Status.UNAVAILABLE, Status.UNSUPPORTED)
SEVERITY = {outcome: -rank for rank, outcome in enumerate(Outcome)}


class Case(msgspec.Struct, frozen=True, gc=False):
    """One test's result in one cell."""

    outcome: Outcome
    message: str = ""  # one line
    detail: str = ""  # the trace
    log: str = ""
    issue: str = ""  # the id of the known issue
    seconds: float = 0.0

    @property
    def ended_process(self) -> bool:
        """It crashed or hung, whether or not that is a known issue."""
        return self.message.startswith((DIED, EXITED, HUNG))


class Verdict(msgspec.Struct, frozen=True):
    status: Status
    reason: str = ""


class Wheel(msgspec.Struct, frozen=True):
    distribution: str
    version: str
    sha256: str
    source: str  # the index, or the file's name
    candidate: bool = False
    hashed: str = "wheel"  # or "contents", where the index publishes no hash


class Planned(msgspec.Struct, frozen=True, omit_defaults=True):
    """A cell that a run was asked for."""

    id: str
    axes: dict[str, str]
    unsupported: str | None = None


class IssueNote(msgspec.Struct, frozen=True):
    """A known issue as it stood when the cell ran."""

    id: str
    summary: str
    workaround: str
    upstream: str = ""


class Record(msgspec.Struct, frozen=True, kw_only=True):
    """Everything about a result but its tests. It is `cell.json`, and inside `junit.xml` too."""

    schema: int = RESULT_SCHEMA
    id: str
    kind: str = SUITES
    status: Status
    reason: str = ""
    axes: dict[str, str]
    attempt: str  # unique to one run of one cell
    started: str  # ISO 8601, UTC, so it sorts
    seconds: float = 0.0
    command: str = ""  # repeats the run
    python: str | None = None
    observed: dict[str, Any] = {}
    wheel: Wheel | None = None
    packages: dict[str, str] = {}
    variables: dict[str, str] = {}
    matrix_digest: str = ""
    suites_digest: str = ""
    filters: list[str] = []
    known_issues: list[IssueNote] = []
    plan: list[Planned] = []
    junit_sha256: str | None = None  # in `cell.json` only

    @property
    def obstacle(self) -> Verdict | None:
        """Why there is no verdict on Paddle, if the tests' outcomes are not the whole story."""
        decided_by_tests = self.status in (Status.PASSED, Status.FAILED)
        return None if decided_by_tests else Verdict(self.status, self.reason)


class Result(msgspec.Struct, frozen=True):
    record: Record
    cases: dict[str, Case]


def decide(cases: Mapping[str, Case], obstacle: Verdict | None = None) -> Verdict:
    """A cell's status. Only a proved cell in which a test passed and none failed is `passed`."""
    if obstacle is not None:
        return obstacle
    counts = count_outcomes(cases.values())
    if failing := [f"{count} {outcome}" for outcome, count in counts.items() if outcome in FAILING]:
        test = min(test for test, case in cases.items() if case.outcome in FAILING)
        cause = f": {cases[test].message}" if cases[test].message else ""
        return Verdict(Status.FAILED, f"{', '.join(failing)}; first {test}{cause}")
    if not counts:
        return Verdict(Status.BROKEN, "no test ran")
    if PASSING.isdisjoint(counts):
        return Verdict(Status.BROKEN, f"no test passed ({spell_counts(counts)})")
    return Verdict(Status.PASSED)


def worse(one: Case, other: Case) -> Case:
    return other if SEVERITY[other.outcome] > SEVERITY[one.outcome] else one


def is_green(statuses: Iterable[Status]) -> bool:
    """Some cell is green, and none is not."""
    seen = set(statuses)
    return Status.PASSED in seen and NOT_GREEN.isdisjoint(seen)


def count_outcomes(cases: Iterable[Case]) -> dict[Outcome, int]:
    counts = Counter([case.outcome for case in cases])
    return {outcome: counts[outcome] for outcome in Outcome if outcome in counts}


def spell_counts(counts: Mapping[Outcome, int] | Mapping[Status, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items())
