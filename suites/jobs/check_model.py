"""`paddle-matrix check`: a user's export through each loader, against the reference outputs."""

import json
from pathlib import Path

import pytest

from cellkit.compare import assert_outputs_match
from cellkit.jobs import load_arrays, parameters, save_arrays
from cellkit.loaders import FILE_LOADERS, applies


class NoReference(Exception):
    pass


@pytest.mark.parametrize("loader", parameters()["loaders"])
def test_check(loader, cell):
    if not applies(loader, cell):
        pytest.skip(f"{loader} does not apply to {cell.place}")
    asked = parameters()
    folder = Path(asked["folder"])
    outputs = FILE_LOADERS[loader](folder / "model", cell)(load_arrays(folder / "inputs.npz"))

    reference = folder / "reference.npz"
    if not reference.exists() and loader in asked["reference_loaders"]:
        assert_outputs_match(outputs, outputs, rtol=0, atol=0)  # NaN cannot be a reference
        (folder / "reference.json").write_text(json.dumps([cell.id, loader]), encoding="utf-8")
        save_arrays(reference, outputs)
    if not reference.exists():
        raise NoReference("it runs, but the reference does not, so its numbers are unproved")
    assert_outputs_match(outputs, load_arrays(reference), rtol=asked["rtol"], atol=asked["atol"])
