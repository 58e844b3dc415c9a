"""Finds the operator that refuses an input which no route runs the model on."""

import bisect

from paddle_matrix.check.pieces import piece_of, values_of
from paddle_matrix.check.routes import ExportRunner, ModelUnderTest, Route
from paddle_matrix.exports.cutting import Cutter
from paddle_matrix.exports.graph import Operator


def refusing_operator(runner: ExportRunner, route: Route, whole: ModelUnderTest) -> Operator | None:
    """The first one at which the graph no longer runs. `whole` has the one sample."""
    graph = whole.export.graph
    cutter, values = Cutter(graph), values_of(graph.inputs, whole.inputs)
    steps = [each for each in cutter.steps if any(value.dtype for value in each.outputs)]

    def fails(step: Operator) -> bool:
        earlier = cutter.steps[: cutter.steps.index(step) + 1]
        head = cutter.cut(earlier)
        piece = piece_of(head, whole.export, values, runner) if head.outputs else None
        fault = piece and runner.run(route, piece.export, piece.inputs).fault
        return bool(fault and fault.stage == "run")

    first = bisect.bisect_left(steps, True, key=fails)
    return steps[first] if first < len(steps) else None
