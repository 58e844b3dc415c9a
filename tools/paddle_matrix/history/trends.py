"""What became of each test that was not steady."""

import itertools
import statistics
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from paddle_matrix.history.runs import ABSENT, CODES, PastRun, Timeline
from paddle_matrix.history.slowing import Slowdown, slowdowns
from paddle_matrix.results.model import FAILING, PASSING, Outcome

BROKEN, FLAKY, FIXED, REMOVED = "failing", "flaky", "fixed", "removed"

_SHORT_STREAK = 2  # runs; a longer one is a break, even of a test that is also flaky
# Listing a fault as known does not make it any less a failure.
_EXCUSED = (Outcome.KNOWN, Outcome.INCOMPATIBLE)


@dataclass(frozen=True)
class Trend:
    row: int
    cell: str
    test: str
    state: str  # one of the four above, or "" for a test that has only slowed
    flips: int
    bad_runs: int
    judged_runs: int
    failing_since: PastRun | None
    last_good: PastRun | None  # before that
    fixed_in: PastRun | None
    slower: Slowdown | None
    slower_since: PastRun | None
    is_red: bool  # its latest failure fails its cell
    message: str  # of that failure
    is_current: bool  # the latest run had it


def _codes(outcomes: Iterable[Outcome]) -> list[int]:
    return [CODES[each] for each in outcomes]


def find_trends(timeline: Timeline) -> list[Trend]:
    """Breaks first, the newest of them on top."""
    outcomes = timeline.outcomes
    passed, red = np.isin(outcomes, _codes(PASSING)), np.isin(outcomes, _codes(FAILING))
    excused = np.isin(outcomes, _codes(_EXCUSED))
    unsteady = red.any(1) | (outcomes == CODES[Outcome.FLAKY]).any(1)
    unsteady |= excused.any(1) & passed.any(1)
    by_cell: dict[str, list[int]] = defaultdict(list)
    for row, (cell, _) in enumerate(timeline.rows):
        by_cell[cell].append(row)
    slower = {
        rows[at]: step
        for rows in by_cell.values()
        for at, step in slowdowns(timeline.seconds[rows], passed[rows]).items()
    }
    rows = sorted({*map(int, np.flatnonzero(unsteady)), *slower})
    trends = [_trend(timeline, row, slower.get(row)) for row in rows]

    def order(trend: Trend) -> tuple[object, ...]:
        since = trend.failing_since.started.timestamp() if trend.failing_since else 0
        return (
            (BROKEN, FLAKY, "", FIXED, REMOVED).index(trend.state),
            -since,
            trend.test,
            trend.cell,
        )

    return sorted(trends, key=order)


def _trend(timeline: Timeline, row: int, slower: Slowdown | None) -> Trend:
    (cell, test), runs = timeline.rows[row], timeline.runs
    codes = timeline.outcomes[row].tolist()
    good, bad = set(_codes(PASSING)), {*_codes(FAILING), *_codes(_EXCUSED)}
    judged = [at for at, code in enumerate(codes) if code in good or code in bad]
    streaks = [(ok, [*ats]) for ok, ats in itertools.groupby(judged, lambda at: codes[at] in good)]
    failures = [ats for ok, ats in streaks if not ok]
    retried = codes.count(CODES[Outcome.FLAKY])
    is_passing, present = streaks[-1]
    is_removed = _is_removed(runs, cell, codes)
    is_failing = not is_passing and not is_removed

    state = ""
    if failures or retried:
        state = FIXED if is_passing else BROKEN
        is_lasting = len(present) > _SHORT_STREAK and not is_passing
        if (retried or _comes_and_goes(failures, judged, runs, cell)) and not is_lasting:
            state = FLAKY
        state = REMOVED if is_removed else state
    return Trend(
        row=row,
        cell=cell,
        test=test,
        state=state,
        flips=len(streaks) - 1,
        bad_runs=retried + sum(map(len, failures)),
        judged_runs=len(judged),
        failing_since=runs[present[0]] if is_failing else None,
        last_good=runs[streaks[-2][1][-1]] if is_failing and len(streaks) > 1 else None,
        fixed_in=runs[present[0]] if state == FIXED else None,
        slower=slower,
        slower_since=runs[slower.since] if slower else None,
        is_red=codes[judged[-1]] in _codes(FAILING),
        message=timeline.messages.get(row, "") if state else "",
        is_current=codes[-1] != ABSENT,
    )


def is_green(timeline: Timeline, trends: Iterable[Trend]) -> bool:
    """A run does not mend a failure by leaving its test out."""
    last = timeline.runs[-1]
    left_out = (each for each in trends if each.state == BROKEN and not each.is_current)
    return last.is_green and not any(each.is_red and each.cell in last.cells for each in left_out)


def _comes_and_goes(
    failures: list[list[int]], judged: list[int], runs: list[PastRun], cell: str
) -> bool:
    """Several short streaks; or one failure between two passes, with nothing changed."""
    if len(failures) > 1:
        is_brief = statistics.median(map(len, failures)) <= _SHORT_STREAK
        return is_brief and not _follows_a_package(failures, judged, runs, cell)
    [streak] = failures
    at = judged.index(streak[0])
    if len(streak) > 1 or not 0 < at < len(judged) - 1:
        return False
    around = [runs[each].cells.get(cell) for each in judged[at - 1 : at + 2]]
    subjects = {
        each and each.wheel and (each.wheel.sha256, each.suites_digest, *each.packages.items())
        for each in around
    }
    return len(subjects) == 1 and None not in subjects


def _follows_a_package(
    failures: list[list[int]], judged: list[int], runs: list[PastRun], cell: str
) -> bool:
    """As when each nightly meets a new version, and the runs between keep the cached one."""
    failed = {at for streak in failures for at in streak}
    cells = {at: runs[at].cells.get(cell) for at in judged}
    had = {at: set(each.packages.items()) if each else set() for at, each in cells.items()}
    in_every_failure = set.intersection(*(had[at] for at in failed))
    in_passes = [had[at] for at in judged if at not in failed]
    return all(in_passes) and bool(in_every_failure.difference(*in_passes))


def _is_removed(runs: list[PastRun], cell: str, codes: list[int]) -> bool:
    """It is absent from the cell's latest run of all its tests, and from every run since."""
    for run, code in zip(reversed(runs), reversed(codes), strict=True):
        if code != ABSENT:
            return False
        if (own := run.cells.get(cell)) and own.is_whole:
            return True
    return False
