"""A model that holds the custom ReLU: saved by one process, loaded by another."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import paddle

from cellkit import compat
from cellkit.cell import Cell
from cellkit.compare import Array
from cellkit.exporting import spec
from cellkit.loaders import FILE_LOADERS
from cellkit.native.operators import Observed, Operators
from cellkit.native.scenarios import Relu
from cellkit.stages import EXPORT, stage
from cellkit.tensors import call, normal

WIDTH = 8
INPUTS = [normal(5, WIDTH)]


class ScaledRelu(paddle.nn.Layer):
    """Only multiplies and adds, so that the plug-in has a kernel for every step."""

    def __init__(self, relu: Relu) -> None:
        super().__init__()
        self.relu = relu
        self.gain, self.shift, self.out_gain = (
            self.create_parameter(
                [WIDTH], default_initializer=paddle.nn.initializer.Assign(normal(WIDTH, seed=seed))
            )
            for seed in range(3)
        )

    def forward(self, x: Any) -> Any:
        return self.relu(x * self.gain + self.shift) * self.out_gain


def expected_outputs() -> list[Array]:
    return call(ScaledRelu(paddle.nn.functional.relu), INPUTS)


@stage(EXPORT)
def save(operators: Operators, cell: Cell, prefix: Path) -> None:
    compat.forget_conversions()
    layer = cell.to_static(ScaledRelu(operators.relu))
    paddle.jit.save(layer, str(prefix), input_spec=[spec(None, WIDTH, name="x")])


def load_and_run(operators: Operators, cell: Cell, prefix: Path, loader: str) -> Observed:
    return operators.observe(FILE_LOADERS[loader](prefix, cell), INPUTS)
