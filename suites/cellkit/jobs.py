"""What the jobs in `suites/jobs` share: their parameters, and arrays on disk."""

from __future__ import annotations

import functools
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cellkit.compare import Array
from cellkit.exporting import Sample


@functools.cache
def parameters() -> Any:
    """What the command that started this job asks of it."""
    return json.loads(Path(os.environ["PADDLE_MATRIX_PARAMETERS"]).read_text(encoding="utf-8"))


def save_arrays(path: Path, arrays: Sequence[Array]) -> None:
    partial = path.with_name(f"partial-{path.name}")
    np.savez(partial, *arrays)
    partial.replace(path)


def load_arrays(path: Path) -> list[Array]:
    with np.load(path, allow_pickle=False) as stored:
        return [stored[name] for name in stored.files]


def save_samples(folder: Path, samples: Sequence[Sample]) -> None:
    for number, sample in enumerate(samples):
        save_arrays(folder / f"inputs-{number}.npz", sample.inputs)
        save_arrays(folder / f"outputs-{number}.npz", sample.outputs)


def load_samples(folder: Path) -> list[Sample]:
    count = len(list(folder.glob("inputs-*.npz")))
    return [
        Sample(*(load_arrays(folder / f"{part}-{number}.npz") for part in ("inputs", "outputs")))
        for number in range(count)
    ]
