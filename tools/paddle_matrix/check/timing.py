"""`--time`: how fast each route is. It has no part in the verdict."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from paddle_matrix.check.examination import Examination
from paddle_matrix.check.routes import ExportRunner, Route
from paddle_matrix.files import MIB
from paddle_matrix.text import Table, say

ROUNDS = 3
_NOTABLY_SLOWER = 1.2

_LEGEND = (
    f"Each route ran alone, in {ROUNDS} processes, and the routes took turns. The spread is the "
    "middle half of the warm runs, on the first sample. Memory is the process's peak."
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

    def as_json(self) -> dict[str, object]:
        timing = self.timing
        return {
            **{"model": self.model, "cell": self.route.cell.id, "loader": self.route.loader},
            **{"median": timing.median, "quartiles": [timing.low, timing.high]},
            **{"load": timing.load, "peak_bytes": timing.peak_bytes},
            "slower": self.slower and {"factor": self.slower[0], "than": self.slower[1]},
        }


def time_routes(examination: Examination, runner: ExportRunner) -> list[Timed]:
    model = examination.model
    routes = [route for cell in examination.cells for route in examination.routes(cell)]
    rounds: dict[Route, list[dict[str, Any]]] = {
        route: []
        for route in routes
        if route in examination.runs and not examination.runs[route].fault
    }
    for number in range(ROUNDS):
        say(f"Timing {model.name}: round {number + 1} of {ROUNDS}")
        for route, own in rounds.items():
            own += filter(None, [runner.measure(route, model.export, model.samples.files[0])])
    timings = {route: Timing.of(own) for route, own in rounds.items() if len(own) == ROUNDS}
    return [Timed(model.name, r, each, _slower(r, timings)) for r, each in timings.items()]


def _slower(route: Route, timings: dict[Route, Timing]) -> tuple[float, str] | None:
    """Than the fastest release with that loader and device."""
    like = route.loader, route.cell.axes["device"]
    rivals = [each for each in timings if (each.loader, each.cell.axes["device"]) == like]
    fastest = min(rivals, key=lambda each: timings[each].median)
    if not timings[route].is_slower_than(timings[fastest]):
        return None
    return round(timings[route].median / timings[fastest].median, 2), fastest.cell.id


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
    slower = " Slower means than the fastest cell with that loader, beyond the noise."
    return Table("Speed", header, rows, _LEGEND + slower * any(each.slower for each in timed))


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:.3g}" if seconds < 0.1 else f"{seconds * 1000:.0f}"
