"""Which tests have become slower, beyond the noise and beyond their machine."""

import math
import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_Array = NDArray[Any]

_CLOCK_NOISE = 0.002  # seconds; results are rounded to the millisecond
_STEADY_ABOVE, _ENOUGH_TESTS = 0.02, 3
_LEAST_LOSS, _CLEAR_LOSS = 0.05, 0.5  # seconds
_FACTOR_IF_CLEAR, _FACTOR_OTHERWISE = 2, 4
_RUNS_THAT_SHOW_NOISE = 3


class Slowdown(NamedTuple):
    factor: float  # apart from the machine's own
    since: int  # the run
    before: float  # the usual seconds
    after: float


def slowdowns(seconds: _Array, passed: _Array) -> dict[int, Slowdown]:
    """Of one cell's tests (rows) and runs: the rows that have slowed."""
    times = np.where(passed, seconds, np.nan)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # about tests that never passed
        machine = _machine_factors(times)
        suspects = np.nanmax(times, axis=1) - np.nanmin(times, axis=1) >= _LEAST_LOSS
    found = {}
    for row in np.flatnonzero(suspects):
        runs = np.flatnonzero(passed[row])
        if step := _last_step(times[row, runs], machine[runs]):
            found[int(row)] = step._replace(since=int(runs[step.since]))
    return found


def _machine_factors(times: _Array) -> _Array:
    """How much slower than usual most of the cell's tests were in each run."""
    usual = np.nanmedian(times, axis=1)
    telling = usual >= _STEADY_ABOVE
    if telling.sum() < _ENOUGH_TESTS:
        telling = ~np.isnan(usual)
    ratios = (times[telling] + _CLOCK_NOISE) / (usual[telling, None] + _CLOCK_NOISE)
    has_enough = (~np.isnan(ratios)).sum(axis=0) >= _ENOUGH_TESTS
    return np.where(has_enough, np.nanmedian(ratios, axis=0), 1.0) if len(ratios) else np.ones(0)


def _last_step(times: _Array, machine: _Array) -> Slowdown | None:
    """The latest runs have to stand above nearly all those before them."""
    own = np.maximum(times / machine, _CLOCK_NOISE)
    between = math.sqrt(own[-1] * np.quantile(own, 0.1, method="lower"))
    start = int(np.flatnonzero(own <= between)[-1]) + 1 if own[-1] > between else len(own)
    if start == len(own) or own[start:].min() <= np.quantile(own[:start], 0.9):
        return None
    before, after = float(np.median(own[:start])), float(np.median(own[start:]))
    measured = float(np.median(times[:start])), float(np.median(times[start:]))
    loss = min(after - before, measured[1] - measured[0])
    is_clear = loss >= _CLEAR_LOSS and len(own) - start > 1
    is_slower = after >= before * (_FACTOR_IF_CLEAR if is_clear else _FACTOR_OTHERWISE)
    if not is_slower or loss < (_LEAST_LOSS if start >= _RUNS_THAT_SHOW_NOISE else _CLEAR_LOSS):
        return None
    return Slowdown(round(after / before, 1), start, *measured)
