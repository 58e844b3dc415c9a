"""What eager mode makes of a graph: each step's value, and how far rounding can move it."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import paddle

from cellkit.cases.formula import formula
from cellkit.compare import Array, compare_outputs
from cellkit.exporting import Sample
from cellkit.formula.inputs import BATCH, Shape, draw, input_named
from cellkit.random_graphs.graph import OPERATOR, Graph
from cellkit.tensors import flatten, to_arrays, to_tensors

# The census allows one operator this share of its largest value.
_JITTER = 1e-6
# The errors of up to eight operators add up. A graph that makes more of them than this is left out.
GROWTH = 10
_RTOL, _ATOL = GROWTH * 1e-5, GROWTH * _JITTER
_VIEWS = "FLAGS_use_stride_kernel"
_MAX_ELEMENTS = 20_000
_DTYPES = ("float32", "float64", "int32", "int64", "bool")


class Value(NamedTuple):
    shape: Shape  # a size that changes from run to run counts as the batch's
    dtype: str
    parts: int = 0  # of a list or a tuple, which has no shape or dtype


class Unusable(Exception):
    """Eager mode gives no result that a loader could be held to."""


def value_of_input(name: str) -> Value:
    return Value(input_named(name).shape, draw(name, 1, 0, "float32").dtype.name)


class Watch:
    """One graph, run in eager mode on the inputs that its loaders get."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._seen: dict[str, list[Any]] = {}
        try:
            case = formula(graph.tapped_line())
            self._layer = case.layer()
            self._layer.tap = self._note
            self._samples = [Sample(each, self._run(each, 0)) for each in case.batches()]
            case.require_usable(self._samples)
        except Exception as error:
            raise Unusable(str(error)) from error
        if any(each.dtype.name not in _DTYPES for each in self._samples[0].outputs):
            raise Unusable("the Predictor has no array for an output")

    @property
    def values(self) -> dict[str, Value]:
        """Of the inputs, and of the steps that give tensors."""
        values = {name: value_of_input(name) for name in self._graph.inputs}
        for name, (first, second, _) in self._seen.items():
            if isinstance(first, (list, tuple)):
                values[name] = Value((), "", len(first))
            elif isinstance(first, np.ndarray) and first.ndim == second.ndim:
                shape = [a if a == b else BATCH for a, b in zip(first.shape, second.shape)]
                if self._graph.fixed and shape[:1] == [2]:
                    shape[0] = BATCH
                values[name] = Value(tuple(shape), first.dtype.name)
        return values

    def require_steady(self) -> None:
        """Push each computed value up and down. The outputs have to stay.

        They also have to under another seed, and with copies in place of views, whose kernels
        accept arguments that mean nothing.
        """
        computed = {step.name for step in self._graph.steps if step.kind == OPERATOR}
        for sign in (1, -1):
            rng = np.random.default_rng(0)

            def push(name: str, value: Any, sign: int = sign, rng: Any = rng) -> Any:
                return _pushed(value, sign * _JITTER, rng) if name in computed else value

            self._layer.tap = push
            for sample in self._samples:
                try:
                    with _without_views():
                        outputs = self._run(sample.inputs, 1)
                except Exception as error:
                    raise Unusable(str(error)) from error
                moved = compare_outputs(
                    outputs, sample.outputs, rtol=_RTOL, atol=_ATOL, scaled=True
                )
                if moved.mismatch:
                    raise Unusable(f"under a jitter, {moved.message}")

    def _run(self, inputs: Sequence[Array], seed: int) -> list[Array]:
        paddle.seed(seed)
        tensors = to_tensors(inputs)
        outputs = flatten(self._layer(*tensors))
        # Each is a known fault, whatever the operators: see repeated-output-dropped.
        if len({*map(id, [*tensors, *outputs])}) < len(tensors) + len(outputs):
            raise ValueError("it returns an input, or one tensor twice")
        return to_arrays(outputs)

    def _note(self, name: str, value: Any) -> Any:
        seen = value
        if isinstance(value, paddle.Tensor) and value.is_dense():
            seen = np.array(value)
            if seen.size > _MAX_ELEMENTS or not np.isfinite(seen).all():
                raise ValueError(f"{name} is too large, or not finite")
        self._seen.setdefault(name, []).append(seen)
        return value


@contextlib.contextmanager
def _without_views() -> Iterator[None]:
    before = paddle.get_flags(_VIEWS)
    paddle.set_flags({_VIEWS: False})
    try:
        yield
    finally:
        paddle.set_flags(before)


def _pushed(value: Any, share: float, rng: np.random.Generator) -> Any:
    if isinstance(value, (list, tuple)):
        return type(value)(_pushed(each, share, rng) for each in value)
    if not (isinstance(value, paddle.Tensor) and value.is_dense()):
        return value
    array = np.array(value)
    if array.dtype.kind not in "fc":
        return value
    push = share * np.abs(array).max(initial=0) * (2 * rng.integers(0, 2, array.shape) - 1)
    return paddle.to_tensor(np.asarray(array + push, array.dtype))
