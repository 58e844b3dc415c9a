"""The skipped and the xfailed tests of a sign-off, counted by reason."""

from collections.abc import Iterable
from dataclasses import dataclass

from paddle_matrix.grid.model import Column
from paddle_matrix.results.model import Outcome


@dataclass(frozen=True)
class Skips:
    kind: str  # skipped or xfailed
    reason: str
    count: int  # a test counts once for each cell
    messages: list[str]  # how the xfailed ones failed


def skips_in(columns: Iterable[Column]) -> list[Skips]:
    """The most frequent comes first."""
    groups: dict[tuple[str, str], list[str]] = {}
    for column in columns:
        for case in column.cases.values():
            if case.outcome is Outcome.SKIPPED:
                kind = "xfailed" if case.xfail else "skipped"
                groups.setdefault((kind, case.message), []).append(case.xfail)
    found = (
        Skips(kind, reason, len(messages), sorted(set(filter(None, messages))))
        for (kind, reason), messages in groups.items()
    )
    return sorted(found, key=lambda each: (-each.count, each.reason))
