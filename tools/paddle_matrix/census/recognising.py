"""Says which known issue a smallest failing graph is, if it is one."""

from collections.abc import Sequence

from paddle_matrix.census.shrinking import Shrinker
from paddle_matrix.config.issue_schema import KnownIssue
from paddle_matrix.config.known_issues import Entry
from paddle_matrix.config.patterns import parts_of
from paddle_matrix.config.selectors import Facts, selects
from paddle_matrix.faults.matching import KnownFaults
from paddle_matrix.faults.patterns import holds
from paddle_matrix.results.fault import Fault

_ANY = "*"


class Recogniser:
    """An entry has to account for every operator. If one more is needed, it is another fault."""

    def __init__(self, entries: Sequence[Entry], facts: Facts, shrinker: Shrinker) -> None:
        self._shrinker = shrinker
        # Graphs are float32, though a function may compute in another dtype on its way.
        foreign = set(shrinker.ask("cases_of_other_dtypes") or ())
        self._known, self._facts, self._foreign = KnownFaults(entries, facts), facts, foreign

    def issue_of(self, line: str, loader: str, fault: Fault) -> KnownIssue | None:
        """The best evidence is a listed case of the same form, and the next best a cure."""
        size, twins = self._shrinker.ask("describe", line=line) or (0, ())
        alike = [(e, any(c in twins for c in e.cases)) for e in self._failing_alike(loader, fault)]
        for each, is_twin in sorted(alike, key=lambda pair: (not pair[1], not pair[0].passes)):
            if self._describes(each, line, size, is_twin) and self._cures(each, line, loader):
                return each
        return None

    def memory_error_in(self, line: str, loader: str, fault: Fault) -> KnownIssue | None:
        """For a failure that did not repeat, and so cannot be shrunk."""
        unsteady = [each for each in self._failing_alike(loader, fault) if each.intermittent]
        graph = self._shrinker.exported_graph(line) if unsteady else None
        held = (e for e in unsteady if graph and any(holds(graph, p) for p in e.operators))
        return next(held, None)

    def _failing_alike(self, loader: str, fault: Fault) -> list[KnownIssue]:
        return [
            each
            for each in self._known.failing_alike(loader, fault)
            if selects(each.writer or {}, self._facts)
            and not (each.cases and self._foreign.issuperset(each.cases))
        ]

    def _describes(self, matcher: KnownIssue, line: str, size: int, is_twin: bool) -> bool:
        if matcher.operators == [_ANY] and (matcher.message or matcher.frame):
            return True
        graph = self._shrinker.exported_graph(line) if matcher.operators else None
        if graph is None:
            return is_twin or bool(matcher.passes and not matcher.operators)
        fitting = (each for each in matcher.operators if is_twin or _has_room(each, size))
        return any(holds(graph, pattern) for pattern in fitting)

    def _cures(self, matcher: KnownIssue, line: str, loader: str) -> bool:
        if not matcher.passes:
            return True
        return self._shrinker.fault_of(line, loader, tuple(matcher.passes)) is None


def _has_room(pattern: str, size: int) -> bool:
    """Each part is for one operator. After others, a `*` is for as many as there are."""
    parts = parts_of(pattern)
    return len(parts) > 1 if parts[-1] == parts_of(_ANY)[0] else size <= len(parts)
