"""What `census --convert` has a cell do with the cases. Each call raises if a loader is wrong."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import paddle

from cellkit.cases import CASES
from cellkit.cases.case import CENSUS
from cellkit.cell import current_cell
from cellkit.compare import assert_outputs_match, tolerance_for
from cellkit.jobs import load_samples, save_samples
from cellkit.loaders import ALL_LOADERS, NOT_IN_ARRAYS


def dtypes() -> dict[str, str]:
    return {name: case.dtype for name, case in CASES.items() if CENSUS in case.tags}


def export(name: str, folder: str) -> None:
    """With what eager mode makes of its inputs, which `jit.load` has to give too."""
    save_samples(Path(folder), CASES[name].export(current_cell(), Path(folder, "model")))
    require_right(name, folder, str(Path(folder, "model")), "jit")


def require_right(name: str, folder: str, prefix: str, loader: str) -> None:
    """On all the samples in the folder, as the census requires it."""
    cell = current_cell()
    samples = load_samples(Path(folder))
    options: dict[str, Any] = {}
    dtypes = [each.dtype.name.replace("uint16", "bfloat16") for each in samples[0].outputs]
    if ALL_LOADERS[loader].api == "predictor" and not set(NOT_IN_ARRAYS).isdisjoint(dtypes):
        options = {"output_dtypes": dtypes}  # as `check` does
    run = ALL_LOADERS[loader](Path(prefix), cell, **options)
    for number, sample in enumerate(samples):
        rtol, atol = tolerance_for(CASES[name].dtype, sample.outputs, (cell.rtol, cell.atol))
        paddle.seed(number)
        assert_outputs_match(run(sample.inputs), sample.outputs, rtol=rtol, atol=atol, scaled=True)
