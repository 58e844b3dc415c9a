"""What a cell's workers collected, over all its sources."""

from dataclasses import dataclass, field

import msgspec

from paddle_matrix.errors import UsageError, suggest
from paddle_matrix.results.model import Subject
from paddle_matrix.running.job import Job
from paddle_matrix.running.process import Event
from paddle_matrix.running.unmatched import check_every_entry_matches
from paddle_matrix.text import printable_name


@dataclass
class Collection:
    selected: dict[str, Subject] = field(default_factory=dict)
    left_out: dict[str, bool] = field(default_factory=dict)  # and whether that was asked for
    is_whole: bool = True  # no module failed, or skipped itself, before it gave its tests
    _defined: set[str] = field(default_factory=set)  # before `-k` and its like
    _checked: bool = False

    def add(self, event: Event) -> None:
        self._defined.update(event["defined"])
        self.left_out |= event["left_out"]
        for test, facts in event["subjects"].items():
            shown = {name: printable_name(value) for name, value in facts.items()}
            self.selected[test] = msgspec.convert(shown, Subject)

    def check(self, job: Job, only_tests: list[str], failed_modules: list[str]) -> None:
        """Refuse what names a test that does not exist. For after the last source."""
        if self._checked:
            return
        for test in only_tests:
            if test not in self._defined and test.partition("::")[0] not in failed_modules:
                hint = suggest(test, sorted(self._defined), cutoff=0)
                raise UsageError(f"--only-test: no test has the id {test!r}. {hint}")
        if self.is_whole and self._defined:
            check_every_entry_matches(job, self._defined)
        self._checked = True  # only now, so that a mistake stops every share
