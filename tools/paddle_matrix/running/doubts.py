"""What a crash leaves unproved in a user's suite, and the run that settles it.

A new worker knows nothing of the one before it. A test may skip there for want of an earlier
test's result, a plug-in may judge the session by a part of it, and the fixtures that the dead
worker held are never torn down. The tests then run once more in one worker, without the crashes.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from paddle_matrix.results.model import FAILING, PASSING, Case, Cases, Outcome, worse
from paddle_matrix.running.process import Event

EXIT_CASE = "(exit)"


@dataclass
class Doubts:
    is_split: bool = False  # an earlier worker has run tests
    session: bool = False
    _skips: list[str] = field(default_factory=list)
    _users: dict[str, list[str]] = field(default_factory=dict)  # of each fixture not torn down

    def note(self, result: Event) -> None:
        if self.is_split and result.get("skipped_as_it_ran"):
            self._skips.append(result["id"])
        for fixture in result.get("fixtures_used", ()):
            self._users.setdefault(fixture, []).append(result["id"])
        for fixture in result.get("fixtures_finished", ()):
            self._users.pop(fixture, None)

    def tests_to_repeat(self, order: Sequence[str], fatal: Collection[str]) -> list[str]:
        """`fatal` are those after which a worker ended."""
        wanted = {test for users in self._users.values() for test in users} if fatal else set()
        if self.session:
            wanted.update(order)
        elif self._skips:
            wanted.update(order[: order.index(self._skips[-1]) + 1])
        return [test for test in order if test in wanted and test not in fatal]

    def settled(self, cases: Cases, again: Cases) -> Cases:
        """The second run counts only for what was in doubt."""
        settled = dict(cases)
        if self.session:
            del settled[EXIT_CASE]
        unsteady = [
            test
            for test, case in again.items()
            if test in cases and cases[test].outcome in PASSING and case.outcome not in PASSING
        ]
        for test, case in again.items():
            is_of_teardown = case.failure and case.failure.stage == "teardown"
            if test in self._skips and cases[test].outcome is Outcome.SKIPPED:
                is_unproved = unsteady and case.outcome is Outcome.SKIPPED
                settled[test] = _unproved(case, unsteady[0]) if is_unproved else case
            elif case.outcome in FAILING and is_of_teardown:
                settled[test] = worse(settled.get(test, case), case)
            elif test == EXIT_CASE:
                settled.setdefault(test, case)
        return settled


def _unproved(skip: Case, unsteady: str) -> Case:
    message = (
        f"it skipped after a crash ({skip.message}), and could not be tried after the tests "
        f"before it: {unsteady} does not pass a second time. Have that test write to tmp_path."
    )
    return replace(skip, outcome=Outcome.MISSING, message=message)
