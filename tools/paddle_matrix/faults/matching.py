"""The one matcher: which known issues a failure is, or may be, in one cell."""

import fnmatch
import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from paddle_matrix.config.cells import facts_of
from paddle_matrix.config.issue_schema import INSTRUCTION_SETS, SYSTEMS, KnownIssue
from paddle_matrix.config.known_issues import Entry
from paddle_matrix.config.selectors import Facts, alternatives, selects
from paddle_matrix.exports.graph import Graph
from paddle_matrix.faults.patterns import holds
from paddle_matrix.results.fault import Fault


def observed_facts(axes: dict[str, str], observed: Mapping[str, Any]) -> Facts:
    """What the `cells` of a known issue can ask about."""
    facts = facts_of(axes, observed["paddle"])
    python = observed["python"]
    facts["python"] = (*facts.get("python", ()), python, python.rpartition(".")[0])
    facts["numpy"] = (*facts.get("numpy", ()), observed["numpy"])
    facts["system"] = (*facts.get("system", ()), system_of(observed))
    usable = [*observed.get("isa", ()), *(["avx512f"] if observed.get("avx512f") else [])]
    facts["isa"] = tuple(each if each in usable else f"no-{each}" for each in INSTRUCTION_SETS)
    return facts


def system_of(observed: Mapping[str, Any]) -> str:
    return SYSTEMS.get(str(observed.get("platform")).partition(" ")[0], "")


def is_proved(observed: Mapping[str, Any]) -> bool:
    """Whether its process got as far as to report those facts."""
    return all(isinstance(observed.get(name), str) for name in ("paddle", "python", "numpy"))


def on_any_processor(facts: Facts) -> Facts:
    return {**facts, "isa": [no + each for each in INSTRUCTION_SETS for no in ("", "no-")]}


def is_same_failure(matcher: KnownIssue, fault: Fault) -> bool:
    # The time may have gone on an earlier stage.
    is_too_early = matcher.stage and fault.waited < (matcher.timeout or 0)
    return (
        fault.outcome == matcher.outcome
        and matcher.stage in (None, fault.stage)
        and matcher.exception in (None, fault.exception)
        and matcher.mismatch in (None, fault.mismatch)
        and (matcher.signal is None or matcher.signal.upper() == fault.signal.upper())
        and (matcher.message is None or re.search(matcher.message, fault.text) is not None)
        and (matcher.frame is None or any(matcher.frame in frame for frame in fault.frames))
        and not (matcher.outcome == "timeout" and is_too_early)
    )


class KnownFaults:
    """The matchers that hold in a cell with these facts."""

    def __init__(self, entries: Iterable[Entry], facts: Facts) -> None:
        listed = (matcher for entry in entries for matcher in entry.issue.matchers)
        self.matchers = [each for each in listed if selects(each.cells, facts)]

    def failing_alike(self, loader: str, fault: Fault) -> list[KnownIssue]:
        """In whichever model. No loader plays a part in an export."""
        in_reach = (e for e in self.matchers if e.stage == "export" or e.is_about(loader, ""))
        return [each for each in in_reach if is_same_failure(each, fault)]

    def of_model(
        self, loaders: Sequence[str], graph: Graph, fault: Fault, ir: str = ""
    ) -> list[KnownIssue]:
        """Those that fail in this way, in a graph with these operators. Each is named once.

        `ir` is the one that the graph is run in, where that is not its own.
        """
        # An entry's time limit is for its own tests.
        fault = replace(as_in_a_test(fault), waited=math.inf)
        found: dict[str, KnownIssue] = {}
        for each in (each for loader in loaders for each in self.failing_alike(loader, fault)):
            if _is_of_format(each, ir or graph.ir) and any(holds(graph, p) for p in each.operators):
                found.setdefault(each.id, each)
        return list(found.values())

    def of_calls(self, names: Collection[str]) -> list[KnownIssue]:
        """Those that a source can show by calling one of these. Each is named once."""

        def is_called(pattern: str) -> bool:
            return any(fnmatch.fnmatchcase(name, pattern) for name in names)

        found = {each.id: each for each in self.matchers if any(map(is_called, each.calls))}
        return list(found.values())

    def recognising(self, fault: Fault) -> list[KnownIssue]:
        return [found] if (found := self.recognised(fault)) else []

    def recognised(self, fault: Fault) -> KnownIssue | None:
        """By the failure alone, in a test of which nothing else is known, not even its stage."""
        if fault.mismatch or fault.outcome == "timeout":
            return None
        for each in filter(is_telling, self.matchers):
            raised = each.outcome if each.outcome in ("failed", "error") else "failed"
            seen = fault if fault.ended_process else replace(fault, outcome=raised)
            if is_same_failure(each, replace(seen, stage=each.stage or "")):
                return each
        return None


def as_in_a_test(fault: Fault) -> Fault:
    """A model's fault, as an entry would list it."""
    return replace(fault, exception="AssertionError") if fault.mismatch else fault


def is_telling(matcher: KnownIssue) -> bool:
    """Whether little else fails in that way. Any mistake in a model can give a shape's error."""
    if matcher.outcome == "crashed":
        return bool(matcher.frame)
    return matcher.recognisable and not matcher.mismatch and matcher.outcome != "timeout"


def _is_of_format(matcher: KnownIssue, ir: str) -> bool:
    """Of its writer, a model tells only the IR."""
    writers = alternatives(matcher.writer or {})
    return any(selects({"ir": each.get("ir", ir)}, {"ir": [ir]}) for each in writers)
