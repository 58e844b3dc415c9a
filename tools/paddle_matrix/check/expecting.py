"""The outputs that `--expect` gives."""

from collections.abc import Sequence
from pathlib import Path

from paddle_matrix.check.samples import Samples
from paddle_matrix.errors import UsageError
from paddle_matrix.exports import arrays
from paddle_matrix.exports.staging import Export
from paddle_matrix.text import plural


def expected_outputs(files: Sequence[str], export: Export, samples: Samples) -> list[Path]:
    if len(files) != samples.count:
        raise UsageError(
            f"--expect: is given {plural(len(files), 'time')}, for "
            f"{plural(samples.count, 'sample')}. Give it once for each, in the same order."
        )
    copies = []
    for number, file in enumerate(files):
        outputs = list(arrays.read_named_arrays(Path(file), "--expect").values())
        for at, declared in enumerate(export.graph.outputs[: len(outputs)]):
            is_rounded = declared.dtype == arrays.BFLOAT16 and outputs[at].dtype.kind == "f"
            # numpy computes in float64 unless it is told otherwise.
            if is_rounded or (
                declared.dtype.startswith("float") and outputs[at].dtype == "float64"
            ):
                outputs[at] = arrays.stored_as(outputs[at], declared.dtype)
        copies.append(arrays.save_arrays(export.folder / f"expected-{number}", outputs))
    return [copies[run % len(copies)] for run in range(len(samples.files))]
