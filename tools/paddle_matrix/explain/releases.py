"""Tries a small model in the other releases."""

import dataclasses

from paddle_matrix.check.model import Model
from paddle_matrix.check.routes import PLAIN_LOADERS, ExportRunner, Route
from paddle_matrix.config.cells import Cell
from paddle_matrix.explain import finding as states
from paddle_matrix.explain.finding import Finding
from paddle_matrix.explain.probing import Prober, is_alike
from paddle_matrix.running.calls import CellCalls
from paddle_matrix.text import say


def try_releases(finding: Finding, prober: Prober) -> None:
    route = finding.route
    for cell in like_cells(prober.model, prober.runner, route):
        if cell not in finding.releases:
            is_own = cell is route.cell
            finding.releases[cell] = states.HAS_IT if is_own else _state(finding, prober, cell)


def like_cells(model: Model, runner: ExportRunner, route: Route) -> list[Cell]:
    """For each release, the cell most like the route's in which its loader reads the model."""
    own = route.cell
    by_release: dict[str, list[Cell]] = {}
    for cell in model.all_cells:
        is_like = cell.supported and cell.axes["device"] == own.axes["device"]
        if is_like and Route(cell, route.loader).reads(model.export.graph):
            by_release.setdefault(cell.axes["paddle"], []).append(cell)

    def distance(cell: Cell) -> tuple[bool, bool, int]:
        is_unusual = cell.axes["ir"] != runner.matrix.default_ir(cell.wheels.version)
        differences = sum(value != own.axes[axis] for axis, value in cell.axes.items())
        return cell is not own, is_unusual, differences

    return [min(cells, key=distance) for cells in by_release.values()]


def _state(finding: Finding, prober: Prober, cell: Cell) -> str:
    under_test, like = finding.failing.under_test, finding.failing.fault
    prober.runner.require_time()
    say(f"Trying {finding.name} on {cell.id}.")
    if not isinstance(prober.runner.pool.get(cell), CellCalls):
        return states.NOT_TRIED
    ran = prober.run(dataclasses.replace(finding.route, cell=cell), under_test, like)
    fault = prober.judge(ran, under_test).fault
    if fault is None or is_alike(fault, like):
        return states.HAS_IT if fault else states.IS_RIGHT
    plain = prober.run(Route(cell, PLAIN_LOADERS[-1]), under_test, like)
    if plain.fault is None:
        return states.FAILS_OTHERWISE
    return states.CANNOT_READ if plain.fault.stage == "load" else states.CANNOT_RUN
