"""What `check` has a cell do with a source. `source` holds the arguments of `build`."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np
import paddle

from cellkit import array_folders, compat
from cellkit.cell import current_cell
from cellkit.compare import Array
from cellkit.source.building import Built, build, seed_everything
from cellkit.source.frames import users_line
from cellkit.source.seeding import save_seeded
from cellkit.stages import EAGER, EXPORT, stage
from cellkit.tensors import to_arrays

Source = dict[str, str]


class DropoutStaysOn(Exception):
    pass


def describe_inputs(source: Source) -> list[tuple[str, list[int], str]]:
    return [
        (each.name, [-1 if n is None else n for n in each.shape], compat.dtype_name(each.dtype))
        for each in build(**{**source, "weights": ""}).inputs
    ]


def seed_weights(source: Source, inputs: str) -> None:
    model = build(**{**source, "weights": ""})
    with stage(EAGER):
        save_seeded(model, array_folders.load(Path(inputs)), Path(source["weights"]))


def run_eager(source: Source, runs: Sequence[dict[str, Any]]) -> None:
    """Each run's outputs are saved at once, as the next may crash."""
    model = build(**source)
    with stage(EAGER):
        for number, run in enumerate(runs):
            inputs = array_folders.load(Path(run["inputs"]))
            outputs = _outputs(model, inputs, run["seed"])
            if not outputs:
                raise TypeError("the layer returns no tensor")
            if not number:
                _require_no_dropout(model, inputs, outputs)
            array_folders.save(Path(run["outputs"]), outputs)


def export(source: Source, prefix: str, inputs: str) -> dict[str, Any]:
    """Returns its graph file, and the key in the layer of each weight's name."""
    model, cell = build(**source), current_cell()
    keys = {each.name: key for key, each in model.layer.state_dict().items()}
    keys |= {
        each.name: key for key, each in model.layer.named_buffers() if key not in keys.values()
    }
    paddle.jit.enable_to_static(True)
    with stage(EXPORT):
        cell.to_static(model.layer, input_spec=model.spec)
        if not cell.full_graph:  # `jit.save` always translates the source, so SOT has to run first
            with compat.proving_graph_mode(cell):
                model.call(array_folders.load(Path(inputs)))
        paddle.jit.save(model.layer, prefix)
    return {"graph": str(compat.graph_file(Path(prefix), cell)), "keys": keys}


def _outputs(model: Built, inputs: Sequence[Array], seed: int) -> list[Array]:
    seed_everything(seed)
    with paddle.no_grad():
        return to_arrays(model.call(inputs))


def _require_no_dropout(model: Built, inputs: Sequence[Array], outputs: list[Array]) -> None:
    """It has to be switched on, and another seed has to give other outputs."""
    if all(map(np.array_equal, outputs, _outputs(model, inputs, seed=2**16))):
        return
    lines: list[str] = []

    def on_call(frame: FrameType, event: str, _: object) -> None:
        if event != "call" or "paddle.nn.functional" not in frame.f_globals.get("__name__", ""):
            return
        given = frame.f_locals
        if given.get("training") and (given.get("p") or given.get("dropout_p")):
            lines.append(users_line(frame))

    sys.setprofile(on_call)
    try:
        model.call(inputs)
    finally:
        sys.setprofile(None)
    if lines:
        raise DropoutStaysOn(
            f"Dropout stays on in eval mode, at {', '.join(dict.fromkeys(lines))}, so the layer's "
            "outputs are random, and no export can give them. Pass `training=self.training` there."
        )
