"""The second half of `paddle-matrix exchange`: load what every writer saved."""

from pathlib import Path

import pytest

from cellkit.cell import current_cell
from cellkit.compare import assert_outputs_match
from cellkit.jobs import load_samples, parameters
from cellkit.loaders import FILE_LOADERS, applies
from cellkit.saving.carrying import CHECKPOINT_LOADER, assert_carried_resumes
from cellkit.saving.recipes import CHECKPOINTS

READS = [
    pytest.param(
        saved,
        loader,
        id=f"{saved['model']}-{loader}@{saved['writer']}",
        marks=pytest.mark.about(case=saved["model"], loader=loader, writer=saved["writer"]),
    )
    for saved in parameters()["models"]
    for loader in ([CHECKPOINT_LOADER] if saved["model"] in CHECKPOINTS else FILE_LOADERS)
    if applies(loader, current_cell())
]


@pytest.mark.parametrize(("saved", "loader"), READS)
def test_read(saved, loader, cell):
    if saved["not_written"]:
        pytest.skip(saved["not_written"])
    folder = Path(saved["folder"])
    # Two devices took part, so the numbers are as exact as the coarser one.
    rtol, atol = max(cell.rtol, saved["rtol"]), max(cell.atol, saved["atol"])
    if loader == CHECKPOINT_LOADER:
        assert_carried_resumes(saved["model"], folder, rtol=rtol, atol=atol)
        return
    run = FILE_LOADERS[loader](folder / "model", cell)
    samples = load_samples(folder)
    assert samples, "the archive holds no inputs for this model"
    for sample in samples:
        assert_outputs_match(run(sample.inputs), sample.outputs, rtol=rtol, atol=atol)
