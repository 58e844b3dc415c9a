"""The loader `onnx`: converts an export with paddle2onnx, and runs that with onnxruntime."""

from __future__ import annotations

import importlib
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cellkit import compat
from cellkit.cell import Cell
from cellkit.compare import Array
from cellkit.inventory import epsilons_in, input_names
from cellkit.loading import Run, by_name


class NotConverted(Exception):
    """paddle2onnx has logged why."""


def load_onnx(prefix: Path, cell: Cell) -> Run:
    converter, runtime = map(importlib.import_module, ("paddle2onnx", "onnxruntime"))
    params = compat.with_suffix(prefix, compat.PARAMS_SUFFIX)
    files = str(compat.graph_file(prefix, cell)), str(params) if params.exists() else ""
    try:  # with no file to save to, it leaves out its later steps, which install packages
        converted = converter.export(*files)
    except SystemExit as ended:  # its way of handling any exception
        raise NotConverted(str(ended.__context__ or "paddle2onnx gave up")) from ended
    if not converted:
        raise NotConverted("paddle2onnx gave no model")
    _require_epsilons(converted, prefix, cell)
    options = runtime.SessionOptions()
    options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS", "1"))
    session = runtime.InferenceSession(converted, options, providers=["CPUExecutionProvider"])
    names = input_names(prefix, cell)  # the converter may put them in another order

    def run(inputs: Sequence[Array]) -> list[Array]:
        return [np.asarray(output) for output in session.run(None, by_name(names, inputs))]

    return run


def _require_epsilons(converted: bytes, prefix: Path, cell: Cell) -> None:
    """Without its epsilon a norm is off by no more than rounding, until its input is flat."""
    own = epsilons_in(prefix, cell)
    if not own:
        return
    for node in importlib.import_module("onnx").load_from_string(converted).graph.node:
        given = [each.f for each in node.attribute if each.name == "epsilon"]
        if given and not np.isclose(given[0], own, rtol=1e-5, atol=0).any():
            raise NotConverted(f"paddle2onnx lost the epsilon of {node.op_type}")
