"""One model's runs in every cell, the reference among them, and each route's verdict."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from paddle_matrix.check.judging import Judgement, judge
from paddle_matrix.check.model import Model
from paddle_matrix.check.routes import PLAIN_LOADERS, ExportRunner, Route, RunOutput
from paddle_matrix.config.cells import Cell
from paddle_matrix.config.loaders import ALL_LOADERS
from paddle_matrix.results.fault import Fault
from paddle_matrix.running.batch import side_by_side
from paddle_matrix.running.calls import CellCalls
from paddle_matrix.text import plural, say

UNPROVED, OFF_LABEL = "NoReference", "OffLabel"


@dataclass(frozen=True)
class Reference:
    route: Route
    ran: RunOutput  # each run from a load of its own
    witness: Route | None  # another route that gives the same numbers


class Examination:
    """Cells only run the model. Judging comes afterwards, so their order decides nothing."""

    def __init__(self, model: Model, runner: ExportRunner, cells: Sequence[Cell] = ()) -> None:
        self.model, self._runner = model, runner
        self.cells = list(cells or model.cells)  # in the order in which they are trusted
        self.runs: dict[Route, RunOutput] = {}
        self._candidates: dict[Route, RunOutput] = {}
        self._judged = functools.cache(self._judge)

    def routes(self, cell: Cell) -> list[Route]:
        """Those that were asked for."""
        model = self.model
        named = [model.reference.loader] if model.reference and model.reference.cell is cell else []
        loaders = dict.fromkeys([*model.loaders, *named]) if cell in self.cells else ()
        return [model.route(cell, name) for name in loaders if self._applies(name, cell)]

    def _applies(self, loader: str, cell: Cell) -> bool:
        record, calls = ALL_LOADERS[loader], self._runner.pool.get(cell)
        has = calls.observed if isinstance(calls, CellCalls) else {}
        return record.runs_on(cell.device.place) and has.get(record.needs, True) is not False

    def visit(self, cell: Cell) -> None:
        for route in self.routes(cell):
            self._run(route)
        self.seek_reference(cell)

    def seek_reference(self, cell: Cell) -> None:
        model = self.model
        if model.reference:
            if model.reference.cell is cell:
                self._nominate(model.reference)
        elif not model.expected:
            for route in self._plain_routes(cell):
                found = self.reference
                if found and found.witness and self._rank(found.route) < self._rank(route):
                    return
                self._nominate(route)

    @property
    def reference(self) -> Reference | None:
        """The first candidate that another route agrees with, or else the first."""
        first = None
        for route in sorted(self._candidates, key=self._rank):
            found = Reference(route, self._candidates[route], self._witness(route))
            if found.witness:
                return found
            first = first or found
        return first

    @property
    def reference_name(self) -> str | None:
        found = self.reference
        return str(found.route) if found else ", ".join(self.model.expect) or None

    @property
    def expected(self) -> Sequence[Path] | None:
        found = self.reference
        return found.ran.outputs if found else self.model.expected

    def verdict(self, route: Route) -> Judgement:
        found, how = self._of_numbers(route), self.runs[route].off_label
        if found.fault or not how:
            return found
        text = f"it gave the right numbers {how}, not as the cell's id says"
        return Judgement(Fault("skipped", text, text, OFF_LABEL), 0, found.largest_error)

    def _of_numbers(self, route: Route) -> Judgement:
        ran, model, reference = self.runs[route], self.model, self.reference
        if model.expected:  # which also outranks what the graph declares
            return judge(ran, model.expected, model.tolerance, None)
        found = self._judged(ran, reference and reference.ran)
        if found.fault:
            return found
        if reference is None:
            return _unproved("it runs, but no reference does")
        if not (reference.witness or _are_independent(route, reference.route)):
            return _unproved("it runs, but no independent route gives the same outputs")
        return found

    def _run(self, route: Route) -> None:
        if route not in self.runs:
            self.runs[route] = self._runner.run(route, self.model.export, self.model.samples.files)

    def _plain_routes(self, cell: Cell) -> list[Route]:
        routes = (Route(cell, loader) for loader in PLAIN_LOADERS)
        return [route for route in routes if route.reads(self.model.export.graph)]

    def _nominate(self, route: Route) -> None:
        if route in self.runs and not self.runs[route].outputs:
            return
        fresh = Route(route.cell, route.loader, route.script, fresh=True)
        ran = self._runner.run(fresh, self.model.export, self.model.samples.files)
        if self._judged(ran, None).fault:
            return
        self._candidates[route] = ran
        for other in self._plain_routes(route.cell):
            if other != route and not self._witness(route):
                self._run(other)

    def _witness(self, candidate: Route) -> Route | None:
        """Two routes that both optimise could share a faulty pass."""
        for route in sorted(self.runs, key=self._rank):
            may_share = all(ALL_LOADERS[each.loader].optimises for each in (route, candidate))
            counts = _are_independent(route, candidate) and not may_share
            if counts and not self._judged(self.runs[route], self._candidates[candidate]).fault:
                return route
        return None

    def _judge(self, ran: RunOutput, reference: RunOutput | None) -> Judgement:
        expected = reference.outputs if reference else None
        return judge(ran, expected, self.model.tolerance, self.model.export.graph)

    def _rank(self, route: Route) -> tuple[int, int]:
        position = self.cells.index(route.cell) if route.cell in self.cells else len(self.cells)
        return position, [*PLAIN_LOADERS, *ALL_LOADERS].index(route.loader)


def examine(
    models: Sequence[Model], runner: ExportRunner, jobs: int = 1, *, keep_running: bool = False
) -> list[Examination]:
    """Each cell is started once, for all the models."""
    examinations = [Examination(model, runner) for model in models]

    def work(cell: Cell) -> None:
        own = [each for each in examinations if cell in each.cells]
        if cell.supported:
            say(f"{cell.id}: checking {plural(len(own), 'model')}")
        for each in own:
            runner.pool.use(cell, functools.partial(each.visit, cell))
        if not keep_running:
            runner.pool.rest(cell)

    side_by_side(work, cells_of(examinations), jobs)
    return examinations


def cells_of(examinations: Sequence[Examination]) -> list[Cell]:
    return list(dict.fromkeys(cell for each in examinations for cell in each.cells))


def _are_independent(one: Route, other: Route) -> bool:
    """The graph mode plays no part in loading, so an `ast` cell and its `sot` twin are one."""

    def identity(route: Route) -> object:
        return route.loader, route.cell.wheels.digest, route.cell.group

    return identity(one) != identity(other)


def _unproved(why: str) -> Judgement:
    text = f"{why}, so its numbers are unproved"
    return Judgement(Fault("failed", text, text, UNPROVED, stage="compare"))
