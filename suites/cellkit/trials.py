"""What `check` and `explain` have a cell do with an export. The runner judges the outputs."""

from __future__ import annotations

import contextlib
import json
import re
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import paddle

from cellkit import array_folders, compat
from cellkit.cell import current_cell
from cellkit.loaders import ALL_LOADERS
from cellkit.loading import Run
from cellkit.tensors import flatten, to_tensors

_WARM_UP_PASSES, _FEWEST_PASSES, _MOST_PASSES, _TIMING_SECONDS = 1, 3, 200, 0.25
_STATISTIC = re.compile(r"(batch_norm|bn).*(\.w_[12]|mean|variance)")


def run_export(runs: Sequence[dict[str, Any]], fresh: bool, **route: Any) -> str:
    """Each run's outputs are saved at once, as the next may crash. `fresh` loads for each run.

    Returns why they could not be saved, which is no fault of the model.
    """
    load = _loading(**route)
    model = load()
    for number, run in enumerate(runs):
        if fresh and number:
            model = load()
        inputs = array_folders.load(Path(run["inputs"]))
        if run["nudge"]:
            inputs = [array_folders.nudged(each, run["nudge"]) for each in inputs]
        paddle.seed(run["seed"])
        outputs = model(inputs)
        try:
            array_folders.save(Path(run["outputs"]), outputs)
        except OSError as error:
            return error.strerror or "No space left on device"  # numpy only counts the bytes
        del inputs, outputs
    return ""


def time_export(inputs: Sequence[str], **route: Any) -> dict[str, Any]:
    """Each of `runs` is the mean of a pass over all samples, as a change of size costs time."""
    samples, load = [array_folders.load(Path(each)) for each in inputs], _loading(**route)
    started = time.perf_counter()
    model = load()
    loading = time.perf_counter() - started

    def one_pass() -> float:
        started = time.perf_counter()
        for sample in samples:
            model(sample)
        return time.perf_counter() - started

    for _ in range(_WARM_UP_PASSES):
        one_pass()
    passes: list[float] = []
    while len(passes) < _FEWEST_PASSES or (
        len(passes) < _MOST_PASSES and sum(passes) < _TIMING_SECONDS
    ):
        passes.append(one_pass())
    return {"load": loading, "runs": [e / len(samples) for e in passes], "peak": _peak_bytes()}


def count_gradients(prefix: str, inputs: str) -> tuple[int, int]:
    """How many of the loaded model's parameters a backward pass reaches, and how many it has."""
    layer = compat.load_for_training(prefix)
    layer.train()
    outputs = flatten(layer(*to_tensors(array_folders.load(Path(inputs)))))
    sums = [each.astype("float32").sum() for each in outputs if each.is_floating_point()]
    if learning := [each for each in sums if not each.stop_gradient]:
        paddle.add_n(learning).backward()
    # A BatchNorm's statistics are stored as parameters, and never get a gradient.
    weights = [each for each in layer.parameters() if not _STATISTIC.search(each.name)]
    return sum(each.grad is not None for each in weights), len(weights)


def _loading(
    prefix: str,
    loader: str,
    model_name: str,
    script: str,
    script_path: str,
    lines: Sequence[str],
    output_dtypes: Sequence[str],
    settings_file: str = "",
) -> Callable[[], Run]:
    """A Predictor is set up by its loader, by the user's `script`, and then by `lines`."""

    def configure(config: Any) -> None:
        if script:
            sys.path.append(str(Path(script_path).parent))
            names: dict[str, Any] = {"__name__": "predictor_settings", "__file__": script_path}
            exec(compile(script, script_path, "exec"), names)
            names["configure"](config)
        exec("\n".join(lines), {"config": config})
        if settings_file:  # now, as creating the Predictor may crash
            Path(settings_file).write_text(json.dumps(compat.predictor_settings(config)), "utf-8")

    record, options = ALL_LOADERS[loader], {}
    if record.api == "predictor":
        options = {"configure": configure, "output_dtypes": output_dtypes}
    return lambda: record(Path(prefix), current_cell(), model_name=model_name, **options)


def _peak_bytes() -> int | None:
    with contextlib.suppress(ImportError):  # Windows has no such module
        import resource

        unit = 1 if sys.platform == "darwin" else 1024
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    return None
