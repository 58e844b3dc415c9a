"""Lays a small graph out from the top down, for the page's picture."""

from dataclasses import dataclass

from paddle_matrix.explain.finding import Finding
from paddle_matrix.exports.graph import Operator, Value
from paddle_matrix.text import one_line

MAX_DRAWN = 60  # operators

_WIDTH, _HEIGHT, _GAP_ACROSS, _GAP_DOWN = 176, 40, 14, 30
_MAX_LABEL = 20


@dataclass(frozen=True)
class Box:
    x: int
    y: int
    kind: str  # faulty, constant, input, weight or output
    label: str
    detail: str
    width: int = _WIDTH
    height: int = _HEIGHT


@dataclass(frozen=True)
class Drawing:
    width: int
    height: int
    boxes: list[Box]
    arrows: list[tuple[Box, Box]]


def draw(finding: Finding) -> Drawing | None:
    graph = finding.graph
    if len(graph.operators) > MAX_DRAWN:
        return None
    # Each thing stands one row above its earliest reader, so that arrows stay short.
    heights: dict[Operator | Value, int] = {}
    for operator in reversed(graph.operators):
        heights.setdefault(operator, 1)
        for value in operator.inputs:
            source = graph.producer.get(value, value)
            heights[source] = max(heights.get(source, 0), heights[operator] + 1)
    top = max(heights.values())
    filled = [0] * (top + 1)

    def place(height: int, kind: str, label: str, value: Value | None) -> Box:
        filled[height] += 1
        x, y = (filled[height] - 1) * (_WIDTH + _GAP_ACROSS), (top - height) * (_HEIGHT + _GAP_DOWN)
        shape = str(list(value.shape)) if value and value.dtype else ""
        return Box(x + 2, y + 2, kind, one_line(label, _MAX_LABEL), one_line(shape, _MAX_LABEL + 4))

    boxes: dict[Operator | Value, Box] = {}
    for each in sorted(
        heights, key=lambda each: each not in (*finding.failing.steps, *graph.inputs)
    ):
        if isinstance(each, Operator):
            kind = "faulty" if each in finding.failing.steps else "constant"
            boxes[each] = place(heights[each], kind, each.name, next(iter(each.outputs), None))
        else:
            kind = "input" if each in graph.inputs else "weight"
            boxes[each] = place(
                heights[each], kind, "input" if kind == "input" else each.name, each
            )
    ends = [(value, place(0, "output", "output", value)) for value in graph.outputs]
    arrows = [
        (boxes[graph.producer.get(v, v)], boxes[op]) for op in graph.operators for v in op.inputs
    ]
    arrows += [(boxes[graph.producer[value]], box) for value, box in ends]
    width = max(filled) * (_WIDTH + _GAP_ACROSS)
    height = (top + 1) * (_HEIGHT + _GAP_DOWN) - _GAP_DOWN + 4
    return Drawing(width, height, [*boxes.values(), *(box for _, box in ends)], arrows)
