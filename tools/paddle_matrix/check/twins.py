"""A .pdmodel and a .json of one stem share their weights, so they have to be the same model."""

from paddle_matrix.check import rounding
from paddle_matrix.check.judging import judge
from paddle_matrix.check.model import Model
from paddle_matrix.check.routes import PLAIN_LOADERS, ExportRunner, ModelUnderTest, Route
from paddle_matrix.check.verdicts import Doubt, Observations, unproved
from paddle_matrix.running.calls import CellCalls


def doubt_about_twin(model: Model, seen: Observations, runner: ExportRunner) -> Doubt | None:
    """The twin runs on this model's inputs, by the first route without passes that loads it."""
    assert model.twin is not None
    name, twin = model.path.with_suffix(model.twin.graph.suffix).name, model.twin
    pair = f"{model.path.name} and {name} share one file of weights"
    advice = "Export both again, or give only the graph file that you deploy."
    held = ModelUnderTest(twin, seen.model.inputs, seen.whole.expected)
    cells = (cell for cell in model.cells if isinstance(runner.pool.get(cell), CellCalls))
    routes = (Route(cell, loader, fresh=True) for cell in cells for loader in PLAIN_LOADERS)
    for route in (each for each in routes if each.reads(twin.graph)):
        ran = runner.run(route, twin, held.inputs)
        if ran.fault and ran.fault.stage == "load":
            continue
        if judge(ran, held, seen.tolerance).is_unmeasured:
            rounding.measure(runner, route, held, ran.outputs)
        if fault := judge(ran, held, seen.tolerance).fault:
            return Doubt("stale", f"{pair}, but do not agree: {fault.message}", advice)
        return None
    return unproved(f"{pair}, but none of these cells loads {name}", advice)
