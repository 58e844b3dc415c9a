"""Whether a route's outputs are right: by the graph's own word, and by a reference."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from paddle_matrix import resources
from paddle_matrix.check.routes import RunOutput
from paddle_matrix.exports.arrays import Array, load_arrays, numbers_of, numpy_dtype
from paddle_matrix.exports.graph import Graph
from paddle_matrix.results.fault import Fault

# Half of the smallest error that has to be red, 0.1%; sound deep models stay below a fifth of it.
SHARE_OF_SCALE = 5e-4
RTOL, ATOL = 1e-4, 1e-5  # the one that is left out, where the other is given

# Within this many tolerances, a wrong output could pass for the right one.
_TELLING_MARGIN = 10
_COMPARE = resources.cell_module("compare")


@dataclass(frozen=True)
class Tolerance:
    rtol: float
    atol: float
    scaled: bool  # `atol` is a share of each output's largest value

    @classmethod
    def asked(cls, rtol: float | None, atol: float | None, graph: Graph) -> "Tolerance":
        if rtol is None and atol is None:
            return cls.for_graph(graph, (0, SHARE_OF_SCALE))
        return cls(RTOL if rtol is None else rtol, ATOL if atol is None else atol, scaled=False)

    @classmethod
    def for_graph(cls, graph: Graph, of_float32: tuple[float, float]) -> "Tolerance":
        """A graph that computes in half precision anywhere gets that type's."""
        dtypes = {"float32", *(value.dtype for value in (*graph.inputs, *graph.producer))}
        each = (_COMPARE.tolerance_for(dtype, [], of_float32) for dtype in dtypes)
        rtol, atol = max(each, key=sum)
        return cls(rtol, atol, scaled=True)

    def __str__(self) -> str:
        if not self.scaled:
            return f"rtol {self.rtol:g} and atol {self.atol:g}"
        return f"rtol {self.rtol:.3g} and " * bool(self.rtol) + (
            f"{self.atol * 100:.2g}% of each output's largest value"
        )


@dataclass(frozen=True)
class Judgement:
    fault: Fault | None = None
    run: int = 0  # in which the fault showed, from 0
    largest_error: float | None = None


def judge(
    ran: RunOutput, expected: Sequence[Path] | None, tolerance: Tolerance, graph: Graph | None
) -> Judgement:
    """With nothing `expected`, only NaN and what the graph declares can be found wrong."""
    errors: list[float] = []
    for run, file in enumerate(ran.outputs):
        outputs = load_arrays(file)
        mismatch, message, error = "", "", None
        if graph:
            mismatch, message = next(_against_declarations(outputs, graph), ("", ""))
        if not mismatch:
            wanted = load_arrays(expected[run]) if expected else outputs
            error, mismatch, message = _COMPARE.compare_outputs(outputs, wanted, **vars(tolerance))
            message = message if expected else message.removeprefix("the expected value of ")
        if mismatch:
            text = f"on run {run + 1}, " * bool(run) + message
            fault = Fault(
                "failed", text, text, "AssertionError", stage="compare", mismatch=mismatch
            )
            return Judgement(fault, run, error)
        errors += [error] if expected and error is not None else []
    return Judgement(ran.fault, len(ran.outputs), None if ran.fault else max(errors, default=None))


def _against_declarations(outputs: Sequence[Array], graph: Graph) -> Iterator[tuple[str, str]]:
    if len(outputs) != len(graph.outputs):
        yield "count", f"got {len(outputs)} outputs, but the graph declares {len(graph.outputs)}"
    for number, (output, declared) in enumerate(zip(outputs, graph.outputs, strict=False)):
        dtype = numpy_dtype(declared.dtype) if declared.dtype else None
        if dtype is None:
            continue
        says = f"but the graph declares {declared.description}"
        if output.dtype != dtype:
            name = "bfloat16" if output.dtype == np.uint16 else output.dtype
            yield "dtype", f"output {number} has dtype {name}, {says}"
        # These also stand for a rank that the export did not know.
        if declared.shape not in ((), (1,), (-1,)) and not declared.admits(output.shape):
            yield "shape", f"output {number} has shape {list(output.shape)}, {says}"


def weaknesses(outputs: Sequence[Array], tolerance: Tolerance) -> list[str]:
    """The outputs on which a comparison would pass almost whatever the model computed."""
    found = []
    for number, output in enumerate(map(numbers_of, outputs)):
        values = np.abs(output) if output.dtype.kind == "c" else output.astype(np.float64)
        values = values[np.isfinite(values)]
        inexact = output.dtype.kind in "fc"
        largest = float(np.abs(values).max(initial=0))
        atol = tolerance.atol * (largest if tolerance.scaled else 1)
        if not values.size:
            found.append(f"output {number} holds no finite values")
        elif inexact and largest <= _TELLING_MARGIN * atol:
            found.append(f"output {number} is too near zero (at most {largest:.2g})")
        elif values.size > 1 and np.ptp(values) <= inexact * _TELLING_MARGIN * (
            atol + tolerance.rtol * largest
        ):
            found.append(f"output {number} is almost constant (near {values[0]:.3g})")
    return found
