"""The loader `openvino`: an outside judge of .pdmodel files."""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cellkit import compat
from cellkit.cell import Cell
from cellkit.compare import Array
from cellkit.inventory import input_names, legacy_output_names
from cellkit.loading import Run, by_name


def load_openvino(prefix: Path, cell: Cell) -> Run:
    # Importing OpenVINO reports that to Intel, unless this package cannot be imported.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    core, file = importlib.import_module("openvino").Core(), compat.graph_file(prefix, cell)
    if file.suffix == compat.PIR_SUFFIX:
        raise ValueError("OpenVINO reads only .pdmodel files")
    settings = {
        "INFERENCE_PRECISION_HINT": "f32",  # or it takes bfloat16 where the processor has that
        "INFERENCE_NUM_THREADS": int(os.environ.get("OMP_NUM_THREADS", "1")),
    }
    model = core.compile_model(str(file), "CPU", settings)
    names, outputs = input_names(prefix, cell), legacy_output_names(file)

    def run(inputs: Sequence[Array]) -> list[Array]:
        results = model(by_name(names, inputs))
        return [np.array(results[name]) for name in outputs]

    return run
