"""What a result holds, and the one function that decides a cell's status."""

from collections import Counter
from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import Any

import msgspec

from paddle_matrix.results.fault import Failure as Failure
from paddle_matrix.results.fault import Fault

RESULT_SCHEMA = 3
SUITES = "suites"  # the kind of a result that names none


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
RAISED = frozenset({Outcome.ERROR, Outcome.FAILED})  # in a process that lived on
PASSING = frozenset({Outcome.PASSED, Outcome.FIXED, Outcome.FLAKY})
NOT_GREEN = frozenset({Status.BROKEN, Status.FAILED, Status.MISSING})
NEUTRAL = (Status.UNAVAILABLE, Status.UNSUPPORTED)
SEVERITY = {outcome: -rank for rank, outcome in enumerate(Outcome)}


class Subject(msgspec.Struct, frozen=True, gc=False, omit_defaults=True):
    """What a test is about, as far as it says."""

    case: str = ""
    loader: str = ""
    dtype: str = ""
    writer: str = ""  # the cell that saved the model, if another process did
    calls: str = ""  # of a census case: Paddle's functions and layers, as in conv2d+relu
    operators: str = ""  # in its export, with spaces between them
    workaround: str = ""  # the id of the known issue whose workaround it runs
    step: str = ""  # of `convert`, that the case is taken through
    saved: str = ""  # the user's `@saved` folders that it writes or reads, with spaces between them


NO_SUBJECT = Subject()


class TestResult(msgspec.Struct, frozen=True, gc=False):
    """One test's result in one cell."""

    __test__ = False  # or pytest collects it wherever it is imported

    outcome: Outcome
    message: str = ""  # one line
    detail: str = ""  # the trace
    log: str = ""
    issue: str = ""  # the id of the known issue
    seconds: float = 0.0
    subject: Subject = NO_SUBJECT
    failure: Failure | None = None
    largest_error: float | None = None  # of its comparisons
    off_label: bool = False  # it passed, but not under what the cell's id says
    xfail: str = ""  # of a skipped test that was expected to fail: how it did
    withheld: tuple[str, ...] = ()  # of a skip: the caller's variables that it looked for in vain
    faults: tuple[Fault, ...] = ()  # of every attempt, for judging it anew
    unpromised: bool = False  # a read of another cell's export, which may fail
    varies: bool = False  # a known failure whose size differs from run to run
    location: str = ""  # of a failure: its innermost line in the project, as in mylib/io.py:12

    @property
    def ended_process(self) -> bool:
        """It crashed or hung, whether or not that is a known issue."""
        return bool(self.failure and self.failure.ending)


TestResults = dict[str, TestResult]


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


class LargePlan(msgspec.Struct, frozen=True):
    """A plan of too many cells to list in each record."""

    digest: str
    size: int
    packed: str = ""  # "" where another record carries it


class IssueNote(msgspec.Struct, frozen=True):
    """A known issue as it stood when the cell ran."""

    id: str
    summary: str
    workaround: str
    upstream: str = ""
    owner: str = ""
    own: bool = False  # listed by the project, and not among the tool's entries about Paddle


class IssuesUsed(msgspec.Struct, frozen=True):
    """Which known issues a result ran with, and what else it takes to judge it anew."""

    digest: str
    suites: str  # a digest of the built-in ones, whose entries go with them
    builtin: bool  # whether those entries were in force
    matrix: str = ""  # its file; "" for the packaged one
    matrix_has_issues: bool = False  # it named files of them
    given: list[str] = []  # with --known-issues
    ignored: bool = False  # --no-known-issues
    resume: str = ""  # the command that runs only what it lacks
    place: str = ""
    workarounds: dict[str, str] | None = None  # a digest of each issue's, where they are run
    writers: dict[str, dict[str, list[str]]] = {}  # what a `writer` selector can ask about each


class JudgedAnew(msgspec.Struct, frozen=True):
    """How a stored result fares under today's known issues."""

    stored: dict[str, Outcome | None] = {}  # of the tests that now have another outcome
    awaiting: list[str] = []  # those that only a run can settle
    command: str = ""  # that runs them
    problem: str = ""  # why it could not be judged, and keeps its stored outcomes


class Tally(msgspec.Struct, frozen=True):
    """What became of each name in one of a wheel's lists."""

    covered: list[str]
    excluded: dict[str, list[str]]  # by reason
    neither: list[str]


class Coverage(msgspec.Struct, frozen=True):
    operators: Tally
    passes: Tally


class ProjectFiles(msgspec.Struct, frozen=True):
    """The files of the user's project that a result is evidence about, by their names in it."""

    suites: str  # a digest of the rest: the built-in suites, and the suites' paths
    tracked: str = ""  # a digest of those that git tracks; "" without git
    untracked: dict[str, str] = {}  # the others that count, with their hashes
    # What the run wrote, the matrix and the known issues. With the hash that `tracked` has, if any.
    uncounted: dict[str, str] = {}
    problem: str = ""  # why nothing is proved about them


class CheckedModels(msgspec.Struct, frozen=True):
    """The models of one `[[check]]` entry, or of one command."""

    entry: str  # its digest; "" where flags said what to check
    files: dict[str, str]  # the hash of each, by its path from the matrix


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
    command: str = ""  # runs the cell again, in place of this result
    repeat: str = ""  # the same into another folder, for --only-test to follow
    explain: str = ""  # the command for --test to follow
    exports: list[str] = []  # the tests whose exports are kept
    python: str | None = None
    observed: dict[str, Any] = {}
    wheel: Wheel | None = None
    packages: dict[str, str] = {}
    last_green_packages: dict[str, str] = {}  # as of the last green run into its folder
    library: dict[str, str] = {}  # the version of each of the project's own packages, by name
    under_test: dict[str, str] = {}  # the hash of each of the project's own packages
    from_checkout: list[str] = []  # their modules that the tests took from there, so none is proved
    variables: dict[str, str] = {}
    matrix_digest: str = ""
    suites_digest: str = ""
    project: ProjectFiles | None = None
    project_files: dict[str, str] = {}  # the hash of each that git tracks, if they are few
    quick: bool = False  # it ran the matrix's quick plan
    filters: list[str] = []
    other_suites: list[str] = []  # that `--suite` gave
    deselected: list[str] = []  # the tests and files that were left out
    dropped: list[str] = []  # those of them for which neither the matrix nor the command asked
    known_issues: list[IssueNote] = []
    issues_used: IssuesUsed | None = None  # none before format 3
    writers: dict[str, str] = {}  # of a census: the cells whose exports it read, and which ones
    coverage: Coverage | None = None
    models: list[CheckedModels] = []  # of a check
    plan: list[Planned] = []
    large_plan: LargePlan | None = None
    junit_sha256: str | None = None  # in `cell.json` only

    @property
    def obstacle(self) -> Verdict | None:
        """Why there is no verdict on Paddle, if the tests' outcomes are not the whole story."""
        decided_by_tests = self.status in (Status.PASSED, Status.FAILED)
        return None if decided_by_tests else Verdict(self.status, self.reason)


class Result(msgspec.Struct, frozen=True):
    record: Record
    cases: TestResults


def decide(cases: Mapping[str, TestResult], obstacle: Verdict | None = None) -> Verdict:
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
        off_label = next((f": {each.message}" for each in cases.values() if each.off_label), "")
        return Verdict(Status.BROKEN, f"no test passed ({spell_counts(counts)}){off_label}")
    return Verdict(Status.PASSED)


def worse(one: TestResult, other: TestResult) -> TestResult:
    if SEVERITY[other.outcome] > SEVERITY[one.outcome]:
        return with_faults_of(other, one)
    return with_faults_of(one, other)


def with_faults_of(kept: TestResult, dropped: TestResult) -> TestResult:
    """Or an entry for the one's failure would excuse the other's, when it is judged anew."""
    more = [fault for fault in dropped.faults if fault not in kept.faults]
    return msgspec.structs.replace(kept, faults=(*kept.faults, *more)) if more else kept


def is_green(statuses: Iterable[Status]) -> bool:
    """Some cell is green, and none is not."""
    seen = set(statuses)
    return Status.PASSED in seen and NOT_GREEN.isdisjoint(seen)


def count_outcomes(cases: Iterable[TestResult]) -> dict[Outcome, int]:
    counts = Counter([case.outcome for case in cases])
    return {outcome: counts[outcome] for outcome in Outcome if outcome in counts}


def spell_counts(counts: Mapping[Outcome, int] | Mapping[Status, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items())
