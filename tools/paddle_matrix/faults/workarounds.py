"""The tests by which a census runs the known issues' workarounds."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import msgspec

from paddle_matrix.config.issue_schema import KnownIssue
from paddle_matrix.config.known_issues import Entry
from paddle_matrix.config.loaders import LOADERS
from paddle_matrix.config.selectors import Facts, selects
from paddle_matrix.faults.examples import case_of, modes_of
from paddle_matrix.faults.matching import KnownFaults, on_any_processor
from paddle_matrix.files import MIB, digest_of, read_text
from paddle_matrix.results.model import Subject

JOB_FILE = "suites/jobs/census_workarounds.py"


@dataclass(frozen=True)
class WorkaroundTest:
    entry: Entry
    case: str
    loader: str = ""  # none for a script, which runs in a process of its own

    @property
    def name(self) -> str:
        parts = filter(None, (self.entry.issue.id, self.case, self.loader))
        return "-".join(parts).encode("unicode_escape").decode()  # as pytest would

    @property
    def id(self) -> str:
        return f"{JOB_FILE}::test_workaround[{self.name}]"

    @property
    def subject(self) -> Subject:
        return Subject(self.case, self.loader, workaround=self.entry.issue.id)


def workaround_tests(entries: Sequence[Entry], facts: Facts, place: str) -> list[WorkaroundTest]:
    """A workaround has to work on every processor, whichever of them has the fault."""
    facts = on_any_processor(facts)
    loaders = [name for name, loader in LOADERS.items() if loader.runs_on(place)]
    causes: dict[str, set[str]] = defaultdict(set)  # by case
    for matcher in KnownFaults(entries, facts).matchers:
        for case in matcher.cases if selects(matcher.writer or {}, facts) else ():
            causes[case].add(matcher.id)
    tests: list[WorkaroundTest] = []
    for entry in entries:
        issue, cure = entry.issue, entry.issue.cure
        if cure is None or not selects(cure.cells, facts):
            continue
        if not (cure.script or cure.ir):
            found = dict.fromkeys(_cases_and_loaders(issue, facts, loaders))
            # Where a case has another fault too, one workaround need not be enough.
            alone = (e for e in found if len(causes[e[0]]) < 2 or e[0] == case_of(issue))
            tests += [WorkaroundTest(entry, case, loader) for case, loader in alone]
        elif place == "cpu" and _needs_its_script(issue, facts):
            tests.append(WorkaroundTest(entry, case_of(issue)))
    return tests


def digest_of_workaround(entry: Entry) -> str:
    """Changes with the code that its tests run."""
    issue = entry.issue
    script = read_text(entry.script, limit=MIB) if issue.has_script else ""
    return digest_of([issue.example, msgspec.to_builtins(issue.cure), script])[:16]


def _cases_and_loaders(
    issue: KnownIssue, facts: Facts, loaders: Sequence[str]
) -> Iterator[tuple[str, str]]:
    """A setting is tried on every listed case. A rewritten model is the example's alone."""
    assert issue.cure is not None
    for matcher in (each for each in issue.matchers if selects(each.cells, facts)):
        own = [name for name in loaders if matcher.is_about(name, "")]
        if issue.cure.config:
            own = [name for name in own if LOADERS[name].api == "predictor"]
        if issue.cure.model:
            yield from ((case_of(issue), name) for name in own)
        elif selects(matcher.writer or {}, facts):
            cases = matcher.cases or [case_of(issue)]
            yield from ((case, name) for case in cases for name in own)


def _needs_its_script(issue: KnownIssue, facts: Facts) -> bool:
    """A script sets its own modes. It costs a process, so that of a plain error is left out."""
    assert issue.cure is not None
    modes = list(modes_of(facts))
    if issue.cure.ir and all(issue.cure.ir not in each["ir"] for each in modes):
        return False
    shows_here = any(selects(matcher.cells, each) for matcher in issue.matchers for each in modes)
    return shows_here and any(map(is_silent_or_fatal, issue.matchers))


def is_silent_or_fatal(matcher: KnownIssue) -> bool:
    if matcher.mismatch or matcher.outcome in ("crashed", "timeout"):
        return True
    # This is how a test of its own tells of a wrong result, and of its child's death.
    return bool(matcher.tests) and matcher.exception in ("AssertionError", "FreshProcessError")
