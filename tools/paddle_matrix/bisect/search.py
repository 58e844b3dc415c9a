"""Between a good and a bad release, the pair at which one turns into the other."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from paddle_matrix.errors import MatrixError
from paddle_matrix.results.model import Record, Status


@dataclass(frozen=True)
class Trial:
    release: str
    status: Status
    reason: str = ""
    commit: str | None = None
    cell: str = ""

    @classmethod
    def of(cls, release: str, record: Record) -> "Trial":
        return cls(release, record.status, record.reason, record.observed.get("commit"), record.id)


@dataclass
class Bisection:
    last_good: Trial
    first_bad: Trial
    between: list[Trial] = field(default_factory=list)  # could not be tried, so either is possible
    trials: list[Trial] = field(default_factory=list)


def search(
    good: str, bad: str, between: Callable[[], Sequence[str]], attempt: Callable[[str], Trial]
) -> Bisection:
    """`between` lists the other releases in order, from the good end to the bad one."""
    ends = []
    for release, flag, wanted in ((good, "--good", Status.PASSED), (bad, "--bad", Status.FAILED)):
        ends.append(trial := attempt(release))
        if trial.status is not wanted:
            why = f" ({trial.reason})" if trial.reason else ""
            raise MatrixError(
                f"{flag} {release} is not {flag[2:]}: it came out {trial.status}{why}. "
                "Choose another release for that end."
            )
    releases = [good, *between(), bad]
    tried = {0: ends[0], len(releases) - 1: ends[1]}
    low, high = 0, len(releases) - 1
    while open_ones := [at for at in range(low + 1, high) if at not in tried]:
        at = open_ones[len(open_ones) // 2]
        tried[at] = attempt(releases[at])
        if tried[at].status is Status.PASSED:
            low = at
        elif tried[at].status is Status.FAILED:
            high = at
    untried = [tried[at] for at in range(low + 1, high)]
    return Bisection(tried[low], tried[high], untried, list(tried.values()))
