"""Operators that take a class of the user's, and so more than a line."""

from typing import Any

import paddle

from cellkit.cases.case import CENSUS, Case
from cellkit.probe import Probe


class Cube(paddle.autograd.PyLayer):
    @staticmethod
    def forward(context: Any, x: Any) -> Any:
        context.save_for_backward(x)
        return x * x * x

    @staticmethod
    def backward(context: Any, gradient: Any) -> Any:
        [x] = context.saved_tensor()
        return 3 * x * x * gradient


def cubed(x: Any) -> Any:
    return Cube.apply(x)


FAMILIES = [{"Linear+PyLayer": Case(lambda: Probe(cubed), tags=(CENSUS,))}]
