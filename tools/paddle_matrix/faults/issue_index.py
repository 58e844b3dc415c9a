"""Finds the known issues that name a test, quickly enough for tens of thousands of tests."""

import functools
from collections import defaultdict
from collections.abc import Iterable

from paddle_matrix.config.issue_schema import KnownIssue
from paddle_matrix.config.selectors import matches_test


class IssueIndex:
    def __init__(self, issues: Iterable[KnownIssue]) -> None:
        self._issues = list(issues)
        self._by_case: dict[str, list[int]] = defaultdict(list)
        self._by_id: dict[str, list[int]] = defaultdict(list)
        self._patterns: list[tuple[str, int]] = []
        for position, issue in enumerate(self._issues):
            for case in issue.cases:
                self._by_case[case].append(position)
            for pattern in issue.tests:
                if "*" not in pattern and pattern.endswith("]"):
                    self._by_id[pattern].append(position)
                else:
                    self._patterns.append((pattern, position))
        self._patterns_for = functools.cache(self._patterns_that_fit)

    def naming(self, test: str, case: str) -> list[KnownIssue]:
        """In the order of the files."""
        patterns = self._patterns_for(test.partition("[")[0])
        found = {position for pattern, position in patterns if matches_test(pattern, test)}
        found.update(self._by_id.get(test, ()), self._by_case.get(case, ()))
        return [self._issues[position] for position in sorted(found)]

    def _patterns_that_fit(self, function: str) -> list[tuple[str, int]]:
        """Those that the id's start does not rule out."""

        def fits(pattern: str) -> bool:
            start = pattern.partition("*")[0]
            return function.startswith(start) or start.startswith(function)

        return [(pattern, position) for pattern, position in self._patterns if fits(pattern)]
