"""A part of a model's graph as a model of its own, fed with the values that it had in the whole."""

from collections.abc import Sequence
from pathlib import Path

from paddle_matrix.check.routes import ExportRunner, ModelUnderTest
from paddle_matrix.exports import arrays
from paddle_matrix.exports.arrays import Array
from paddle_matrix.exports.cutting import write_export
from paddle_matrix.exports.graph import Graph, Value
from paddle_matrix.exports.staging import Export

Values = dict[Value, list[Array]]  # what each holds in each run


def values_of(values: Sequence[Value], runs: Sequence[Path]) -> Values:
    stored = [arrays.load_arrays(each) for each in runs]
    return {value: [each[place] for each in stored] for place, value in enumerate(values)}


def piece_of(
    graph: Graph,
    whole: Export,
    values: Values,
    runner: ExportRunner,
    runs: Sequence[int] | None = None,
) -> ModelUnderTest:
    """By default with every run."""
    folder = runner.new_folder()
    if runs is None:
        runs = range(max(map(len, values.values()), default=1))
    inputs = [
        arrays.save_arrays(folder / f"inputs-{run}", (values[each][run] for each in graph.inputs))
        for run in runs
    ]
    return ModelUnderTest(write_export(graph, whole.tensors, folder), inputs)
