"""Measures how far rounding can move each value of a model's outputs.

The reference runs again with its inputs and weights nudged by a millionth. A route may then be off
by some hundred times what each value moved: sound routes stay far below that, and faults far above.
"""

import dataclasses
import functools
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from paddle_matrix import resources
from paddle_matrix.check.routes import ExportRunner, ModelUnderTest, Route, Run
from paddle_matrix.check.tolerance import Limit
from paddle_matrix.exports import arrays
from paddle_matrix.exports.arrays import Array
from paddle_matrix.exports.finding import PARAMS_SUFFIX
from paddle_matrix.exports.graph import Graph, Value
from paddle_matrix.exports.staging import Export
from paddle_matrix.exports.weights import write_tensors

TIGHTEST = Limit(2**-17, 0)  # 64 steps of a float32: within this, nothing has to be measured
# The most for nearly every value, and the limit where nothing can be measured.
USUAL = Limit(0, 5e-4, scaled=True)
WIDEST = Limit(0, 1e-2, scaled=True)  # for a value that the nudge itself moves by nearly as much

_MARGIN = 300
_STEPS_OF_ONE = 2**-22
_PASSING_ON = re.compile(r"scale|assign|cast|slice|flatten\w*|(reshape|transpose|(un)?squeeze)2?")
_CHANCE = 10  # by so much, the largest of several moves can fall short of the usual one
_NEGLIGIBLE = 1e-15  # of the largest value. Kernels cut off the tail of `exp` at different places.
_DRAWS, _DRAWS_OF_LARGE, _LARGE = 4, 1, 2**24  # so many values give their typical move at once
_COMPARE = resources.cell_module("compare")


def floor_of(graph: Graph, output: Value) -> float:
    """Some kernels compute a sigmoid as exactly as 1 is, and no better where it is near 0."""
    operator = graph.producer.get(output)
    while operator and _PASSING_ON.fullmatch(operator.name) and operator.inputs:
        operator = graph.producer.get(operator.inputs[0])
    return _STEPS_OF_ONE if operator and operator.name == "sigmoid" else 0


def stored_limits(expected: Path) -> list[Limit] | None:
    """For each of a run's expected outputs, or None until they are measured."""
    if not _folder_of(expected).exists():
        return None
    stored = arrays.load_arrays(_folder_of(expected))
    return [Limit(TIGHTEST.rtol, each) if each.size else USUAL for each in stored]


def measure(
    runner: ExportRunner, route: Route | None, model: ModelUnderTest, unmoved: Sequence[Path]
) -> None:
    """`unmoved` is what the route gave without a nudge. With no route, the usual limit holds."""
    assert model.expected is not None
    unmeasured = {
        expected: number
        for number, expected in reversed([*enumerate(model.expected)])
        if not _folder_of(expected).exists()
    }
    draws = {
        Run(model.inputs[number], number, nudge): expected
        for expected, number in unmeasured.items()
        for nudge in range(1, 1 + _draws_for(expected))
    }
    outputs = _nudged_runs(runner, route, model.export, [*draws]) if route and draws else []
    for expected, number in unmeasured.items():
        own = [file for file, of in zip(outputs, draws.values(), strict=False) if of == expected]
        arrays.save_arrays(_folder_of(expected), _allowances(expected, unmoved[number:], own))
        for file in own:
            shutil.rmtree(file)


def _nudged_runs(
    runner: ExportRunner, route: Route, export: Export, runs: Sequence[Run]
) -> Sequence[Path]:
    """In one load, unless the first run then comes out otherwise: a drift is not rounding."""
    nudged = _with_nudged_weights(export)
    warm = runner.run(dataclasses.replace(route, fresh=False), nudged, [*runs, runs[0]]).outputs
    if len(warm) > len(runs) and arrays.are_same_bytes(warm[0], warm[-1]):
        shutil.rmtree(warm[-1])
        return warm[:-1]
    for file in warm:
        shutil.rmtree(file)
    return runner.run(dataclasses.replace(route, fresh=True), nudged, runs).outputs


def allowance(expected: Array, unmoved: Array, nudged: Sequence[Array]) -> Array:
    """For each value. It is empty where nothing moved, so that nothing is known."""
    unknown = np.empty(0, np.float32)
    nudged = [each.reshape(-1) for each in nudged if each.shape == expected.shape]
    if expected.dtype.kind not in "fc" or unmoved.shape != expected.shape or not nudged:
        return unknown
    largest = _COMPARE.largest_unmasked(expected)
    expected, unmoved = expected.reshape(-1), unmoved.reshape(-1)

    def moves(part: slice | Array) -> tuple[Array, Array, Array]:
        sizes = _COMPARE.finite_sizes(expected[part])
        scale = np.maximum(sizes, largest)
        with np.errstate(invalid="ignore", over="ignore"):
            each = np.abs([draw[part] - unmoved[part] for draw in nudged])
        # A larger move is a jump, as when two rows swap, and says nothing of rounding.
        return np.where(each <= WIDEST.atol * scale / _CHANCE, each, 0), sizes, scale

    each, sizes, _ = moves(arrays.spread_places(expected.size))
    if not (moved := each.max(axis=0)).any():
        return unknown
    # By chance a value hardly moves, and below a ReLU it does not at all. So there are two floors.
    least, typical = np.quantile(moved[moved > 0], [0.05, 0.5], method="lower")
    share = np.median(moved[sizes > 0] / sizes[sizes > 0]) if sizes.any() else 0
    allowed = np.empty(expected.size, expected.real.dtype)
    for chunk in _COMPARE.chunks(expected.size):
        each, sizes, scale = moves(chunk)
        moved = each.max(axis=0)
        # It is no chance if several draws move it little, as they do one score among many boxes.
        floor = np.where(moved > each.min(axis=0), np.minimum(least, _CHANCE * moved), least)
        rounding = np.maximum(np.maximum(moved, floor), share * sizes)
        most = np.maximum(USUAL.atol * scale, _CHANCE * np.maximum(moved, typical))
        allowed[chunk] = np.minimum(_MARGIN * rounding + _NEGLIGIBLE * largest, most)
    return allowed


def _allowances(expected: Path, unmoved: Sequence[Path], nudged: Sequence[Path]) -> Iterator[Array]:
    wanted = arrays.load_arrays(expected)
    # A file that is mapped twice counts twice.
    runs = [wanted if e == expected else arrays.load_arrays(e) for e in (*unmoved[:1], *nudged)]
    if any(len(each) != len(wanted) for each in runs) or not nudged:
        runs = [wanted]
    for place, output in enumerate(wanted):
        yield allowance(output, runs[0][place], [each[place] for each in runs[1:]])


def _folder_of(expected: Path) -> Path:
    return expected / "allowed"


def _draws_for(expected: Path) -> int:
    is_large = all(each.size > _LARGE for each in arrays.load_arrays(expected))
    return _DRAWS_OF_LARGE if is_large else _DRAWS


def _with_nudged_weights(export: Export) -> Export:
    """A model of text has no other floats."""
    folder = export.folder / "nudged"
    if not export.tensors:
        return export
    if not folder.exists():
        folder.mkdir()
        for file in export.folder.glob("model.*"):
            if file.suffix != PARAMS_SUFFIX:
                shutil.copyfile(file, folder / file.name)
        tensors = (
            dataclasses.replace(each, changes=(*each.changes, functools.partial(_nudge, seed)))
            for seed, each in enumerate(export.tensors.values())
        )
        write_tensors(folder / f"model{PARAMS_SUFFIX}", tensors)
    return dataclasses.replace(export, folder=folder)


def _nudge(seed: int, values: bytes, dtype: str) -> bytes:
    return arrays.nudged(np.frombuffer(values, arrays.numpy_dtype(dtype)), seed).tobytes()
