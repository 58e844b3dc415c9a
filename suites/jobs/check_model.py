"""`paddle-matrix check`: a user's export through each loader, against the reference outputs."""

import contextlib
from pathlib import Path

import pytest

from cellkit.compare import assert_outputs_match
from cellkit.jobs import load_arrays, parameters, save_arrays
from cellkit.loaders import FILE_LOADERS, applies


class DoesNotLoad(Exception):
    pass


class DoesNotRun(Exception):
    pass


class WrongNumbers(Exception):
    pass


class NoReference(Exception):
    pass


@contextlib.contextmanager
def failing_as(stage):
    try:
        yield
    except Exception as error:
        raise stage(str(error).strip() or type(error).__name__) from error


@pytest.mark.parametrize("loader", parameters()["loaders"])
def test_check(loader, cell, record_property):
    if not applies(loader, cell):
        pytest.skip(f"{loader} does not apply to {cell.place}")
    asked = parameters()
    folder = Path(asked["folder"])
    with failing_as(DoesNotLoad):
        run = FILE_LOADERS[loader](folder / "model", cell)
    with failing_as(DoesNotRun):
        outputs = run(load_arrays(folder / "inputs.npz"))

    reference = folder / "reference.npz"
    if not reference.exists() and loader in asked["reference_loaders"]:
        with failing_as(WrongNumbers):  # NaN, or no output at all, cannot be a reference
            assert_outputs_match(outputs, outputs, rtol=0, atol=0)
        (folder / "reference.txt").write_text(f"{cell.id}:{loader}", encoding="utf-8")
        save_arrays(reference, outputs)
    if not reference.exists():
        raise NoReference("it runs, but the reference does not, so its numbers are unproved")
    with failing_as(WrongNumbers):
        error = assert_outputs_match(
            outputs, load_arrays(reference), rtol=asked["rtol"], atol=asked["atol"]
        )
    record_property("note", f"largest error {error:.2g}")
