"""`--time`: how fast each route is. It has no part in the verdict."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from paddle_matrix.check.examination import Examination
from paddle_matrix.check.routes import ExportRunner, Route
from paddle_matrix.files import MIB
from paddle_matrix.text import Table, natural, say

ROUNDS = 3
_NOTABLY_SLOWER = 1.2

_LEGEND = (
    f"The routes took turns, and each was timed alone in {ROUNDS} processes. The median is the "
    "time of one run after warming up, and half of the measured times lie within the spread. "
    "Memory is the most that the process used."
)


@dataclass(frozen=True)
class Timing:
    """In seconds."""

    median: float
    low: float  # the quartiles
    high: float
    round_medians: Sequence[float]
    load: float
    peak_bytes: int | None

    @classmethod
    def of(cls, rounds: Sequence[dict[str, Any]]) -> "Timing":
        low, median, high = statistics.quantiles([run for each in rounds for run in each["runs"]])
        medians = [statistics.median(each["runs"]) for each in rounds]
        load = statistics.median(each["load"] for each in rounds)
        return cls(median, low, high, medians, load, max(e["peak"] or 0 for e in rounds) or None)

    def is_slower_than(self, other: "Timing") -> bool:
        """Beyond the noise: within a process, and from one process to the next."""
        in_every_round = min(self.round_medians) > _NOTABLY_SLOWER * max(other.round_medians)
        return in_every_round and self.low > other.high


@dataclass(frozen=True)
class Timed:
    model: str
    route: Route
    timing: Timing
    slower: tuple[float, str] | None  # by which factor, than which cell
    is_right: bool

    def as_json(self) -> dict[str, object]:
        timing = self.timing
        return {
            **{"model": self.model, "cell": self.route.cell.id, "loader": self.route.loader},
            **{"median": timing.median, "quartiles": [timing.low, timing.high]},
            **{"load": timing.load, "peak_bytes": timing.peak_bytes},
            "slower": self.slower and {"factor": self.slower[0], "than": self.slower[1]},
        }


def time_routes(examinations: Sequence[Examination], runner: ExportRunner) -> list[Timed]:
    """Of one model. A source has an export for each cell."""
    owners = {
        route: each
        for each in examinations
        for cell in each.cells
        for route in each.routes(cell)
        if route in each.seen.runs and not each.seen.runs[route].fault
    }
    rounds: dict[Route, list[dict[str, Any]]] = {route: [] for route in owners}
    for number in range(ROUNDS if examinations else 0):
        say(f"Timing {examinations[0].model.name}: round {number + 1} of {ROUNDS}")
        for route, of in owners.items():
            rounds[route] += filter(
                None, [runner.measure(route, of.model.export, of.samples.files)]
            )
    timings = {route: Timing.of(own) for route, own in rounds.items() if len(own) == ROUNDS}
    return [
        Timed(
            of.model.name,
            route,
            timings[route],
            _slower(route, timings),
            of.verdict(route).is_green,
        )
        for route, of in owners.items()
        if route in timings
    ]


def _slower(route: Route, timings: dict[Route, Timing]) -> tuple[float, str] | None:
    """Than the fastest release with that loader and device."""
    like = route.loader, route.cell.axes["device"]
    rivals = [each for each in timings if (each.loader, each.cell.axes["device"]) == like]
    fastest = min(rivals, key=lambda each: timings[each].median)
    if not timings[route].is_slower_than(timings[fastest]):
        return None
    return round(timings[route].median / timings[fastest].median, 2), fastest.cell.id


def speed_in_words(timed: Sequence[Timed], *, with_models: bool) -> Iterator[str]:
    """For each model: the fastest route that is right, and how the newest release compares."""
    for model in dict.fromkeys(each.model for each in timed):
        own = [each for each in timed if each.model == model]
        subject = model if with_models else "It"
        if right := [each for each in own if each.is_right]:
            best = min(right, key=lambda each: each.timing.median)
            yield (
                f"{subject} is fastest through {best.route.loader} on {best.route.cell.id}, "
                f"at {milliseconds(best.timing.median)} ms a run."
            )
        if comparison := _newest_against_oldest(own):
            yield f"{model}: {comparison}" if with_models else comparison


def _newest_against_oldest(timed: Sequence[Timed]) -> str:
    def release(each: Timed) -> str:
        return each.route.cell.axes["paddle"]

    old, new = min(map(release, timed), key=natural), max(map(release, timed), key=natural)
    before = {(e.route.loader, e.route.cell.axes["device"]): e for e in timed if release(e) == old}
    keyed = (((e.route.loader, e.route.cell.axes["device"]), e) for e in timed if release(e) == new)
    pairs = [(before[key], each) for key, each in keyed if key in before]
    if old == new or not pairs:
        return ""
    slower = [
        f"{now.route.loader} takes {now.timing.median / then.timing.median:.1f} times as long"
        for then, now in pairs
        if now.timing.is_slower_than(then.timing)
    ]
    if slower:
        return f"{new} is slower than {old}: {', '.join(slower)}."
    return f"{new} is no slower than {old}, beyond the noise."


def timing_table(timed: Sequence[Timed], *, with_models: bool) -> Table:
    rows = [
        [
            f"{each.model}: " * with_models + each.route.cell.id,
            each.route.loader,
            f"{milliseconds(each.timing.median)} ms",
            f"{milliseconds(each.timing.low)} to {milliseconds(each.timing.high)}",
            f"{milliseconds(each.timing.load)} ms",
            f"{each.timing.peak_bytes // MIB} MiB" if each.timing.peak_bytes else "",
            f"{each.slower[0]:.1f}x slower" if each.slower else "",
        ]
        for each in timed
    ]
    header = ["", "loader", "median", "spread", "load", "memory", ""]
    slower = " A route is marked slower if another cell is clearly faster with the same loader."
    return Table("Speed", header, rows, _LEGEND + slower * any(each.slower for each in timed))


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:.3g}" if seconds < 0.1 else f"{seconds * 1000:.0f}"
