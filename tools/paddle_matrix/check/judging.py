"""Whether one route's outputs are right: by the graph's own word, and by the expected ones."""

import fnmatch
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from paddle_matrix import resources
from paddle_matrix.check import rounding, ties
from paddle_matrix.check.routes import ModelUnderTest, RunOutput
from paddle_matrix.check.tolerance import Limit, Tolerance
from paddle_matrix.exports.arrays import Array, load_arrays, numpy_dtype
from paddle_matrix.exports.dataflow import downstream
from paddle_matrix.exports.graph import Graph, Operator
from paddle_matrix.results.fault import Fault

# The data decide how many results these have, whatever size an exporter has declared for them.
_SIZED_BY_DATA = (
    *("*nms*", "*proposals*", "detection_output", "retinanet_detection_output"),
    *("nonzero", "where_index", "masked_select", "unique*", "bincount", "ctc_align"),
)
_COMPARE = resources.cell_module("compare")

Pairs = tuple[tuple[int, int], ...]  # places among a route's outputs, and among the expected ones


@dataclass(frozen=True)
class Judgement:
    fault: Fault | None = None
    run: int = 0  # in which the fault showed, from 0
    largest_error: float | None = None
    is_unmeasured: bool = False  # the fault may be rounding, which has not been measured


def judge(
    ran: RunOutput, model: ModelUnderTest, tolerance: Tolerance, pairs: Pairs | None = None
) -> Judgement:
    """With nothing expected, only NaN and what the graph declares can be found wrong."""
    errors: list[float] = []
    for run, outputs in enumerate(ran.outputs):
        expected = model.expected[run] if model.expected else None
        is_measured = bool(expected and rounding.stored_limits(expected))
        declares = not model.is_users_word and pairs is None
        comparison, is_unmeasured = _compare_run(
            outputs, expected, model.export.graph, tolerance, pairs, declares, is_measured
        )
        error, mismatch, message = comparison
        if mismatch:
            text = f"on run {run + 1}, {message}" if run else message
            fault = Fault("failed", text, text, stage="compare", mismatch=mismatch)
            return Judgement(fault, run, error, is_unmeasured)
        if expected and error is not None:
            errors.append(error)
    return Judgement(ran.fault, len(ran.outputs), None if ran.fault else max(errors, default=None))


def limits_of(model: ModelUnderTest, tolerance: Tolerance, run: int) -> list[Limit]:
    """Those by which a run was found wrong."""
    assert model.expected is not None
    return _limits(model.expected[run], model.export.graph, tolerance, rounding.WIDEST)


@functools.lru_cache(maxsize=4096)
def _compare_run(
    outputs: Path,
    expected: Path | None,
    graph: Graph,
    tolerance: Tolerance,
    pairs: Pairs | None,
    declares: bool,
    is_measured: bool,
) -> tuple[Any, bool]:
    """A `Comparison`, and whether a measure of rounding could change it."""
    actual = load_arrays(outputs)
    for mismatch, message in _against_declarations(actual, graph) if declares else ():
        return _COMPARE.Comparison(None, mismatch, message), False
    if expected is None:
        found = _COMPARE.compare_outputs(actual, actual, rtol=1, atol=0)
        return found._replace(message=found.message.removeprefix("the expected value of ")), False
    wanted, ranked = load_arrays(expected), ties.ranked_places(graph)
    if pairs is not None:  # the other outputs are taken to be right
        actual = [next((actual[p] for p, at in pairs if at == n), e) for n, e in enumerate(wanted)]
    ranked = ranked if len(actual) == len(wanted) == len(graph.outputs) else []

    def compare(unmeasured: Limit) -> Any:
        limits = _limits(expected, graph, tolerance, unmeasured)
        own = [each._asdict() for each in limits]
        found = _COMPARE.compare_outputs(actual, wanted, rtol=0, atol=0, own=own)
        if found.mismatch == "values" and ranked:
            in_order = ties.untied(actual, wanted, limits, ranked)
            again = _COMPARE.compare_outputs(in_order, wanted, rtol=0, atol=0, own=own)
            return found if again.mismatch else again
        return found

    found = compare(rounding.TIGHTEST)
    if is_measured or found.mismatch != "values":
        return found, False
    widest = compare(rounding.WIDEST)
    return (widest, False) if widest.mismatch else (found, True)


def _limits(expected: Path, graph: Graph, tolerance: Tolerance, unmeasured: Limit) -> list[Limit]:
    count = len(load_arrays(expected))
    # `--expect` may have more outputs than a faulty export has kept.
    fixed = [*tolerance.limits(graph), *[tolerance.general] * count]
    measured = rounding.stored_limits(expected) or [unmeasured] * count
    floors = [*(rounding.floor_of(graph, each) for each in graph.outputs), *[0] * count]
    return [
        limit or otherwise._replace(floor=floor)
        for limit, otherwise, floor in zip(fixed, measured, floors, strict=False)
    ]


def _against_declarations(outputs: Sequence[Array], graph: Graph) -> Iterator[tuple[str, str]]:
    if len(outputs) != len(graph.outputs):
        yield "count", f"got {len(outputs)} outputs, but the graph declares {len(graph.outputs)}"
    of_any_size = downstream(graph, _is_sized_by_data)
    for number, (output, declared) in enumerate(zip(outputs, graph.outputs, strict=False)):
        dtype = numpy_dtype(declared.dtype) if declared.dtype else None
        if dtype is None:
            continue
        says = f"but the graph declares {declared.description}"
        if output.dtype != dtype:
            name = "bfloat16" if output.dtype == np.uint16 else output.dtype
            yield "dtype", f"output {number} has dtype {name}, {says}"
        # These shapes also stand for a rank that the export did not know.
        is_binding = declared.shape not in ((), (1,), (-1,)) and declared not in of_any_size
        if is_binding and not declared.admits(output.shape):
            yield "shape", f"output {number} has shape {list(output.shape)}, {says}"


def _is_sized_by_data(operator: Operator) -> bool:
    own = any(fnmatch.fnmatchcase(operator.name, each) for each in _SIZED_BY_DATA)
    return own or any(map(_is_sized_by_data, operator.inner))
