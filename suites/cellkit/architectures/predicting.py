"""What a trained architecture has to predict, and the files from which it has to."""

from __future__ import annotations

import dataclasses
from pathlib import Path
from typing import Any

import paddle

from cellkit import compat
from cellkit.architectures.training import Architecture, Training, convert
from cellkit.cell import Cell
from cellkit.exporting import Sample, eager_samples
from cellkit.loading import STATE_DICT_SUFFIX
from cellkit.stages import EXPORT, stage
from cellkit.tensors import to_tensors

# Neither is the size that was trained with, and the seeds are not training's.
BATCH_SIZES = (3, 1)
FIRST_SEED = 100


def eager_copy(architecture: Architecture, training: Training) -> Any:
    """A layer with the trained weights, that has met neither a conversion nor a file."""
    layer = architecture.build()
    for name, tensor in layer.state_dict().items():
        tensor.set_value(training.record.weights[name])
    return layer


def expected_predictions(architecture: Architecture, training: Training) -> list[Sample]:
    inputs = len(architecture.input_spec())
    batches = [architecture.batch(size, FIRST_SEED + size)[:inputs] for size in BATCH_SIZES]
    return eager_samples(eager_copy(architecture, training), batches)


def save_state_dict(training: Training, prefix: Path) -> None:
    paddle.save(training.layer.state_dict(), str(compat.with_suffix(prefix, STATE_DICT_SUFFIX)))


@stage(EXPORT)
def export(
    architecture: Architecture, training: Training, cell: Cell, prefix: Path
) -> list[Sample]:
    """`jit.save` the converted layer that was trained, and return what the export must predict."""
    samples = expected_predictions(architecture, training)
    input_spec = architecture.input_spec()
    compat.forget_conversions()
    if not architecture.prunes_label:
        paddle.jit.save(training.layer, str(prefix), input_spec=input_spec)
        return samples

    layer, outputs = training.layer, []
    if not cell.pir:
        # The legacy IR picks an output by the name that it has in a call, and SOT's have none.
        if not cell.full_graph:
            as_ast = dataclasses.replace(cell, full_graph=True)
            layer = convert(architecture, eager_copy(architecture, training), as_ast)
        layer.eval()
        outputs = layer(*to_tensors(samples[0].inputs))
    paddle.jit.save(
        layer,
        str(prefix),
        input_spec=input_spec,
        output_spec=compat.pick_output(outputs, 0, cell),
        input_names_after_prune=[input_spec[0].name],
    )
    return [Sample(sample.inputs[:1], sample.outputs[:1]) for sample in samples]
