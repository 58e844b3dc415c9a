"""The second half of `paddle-matrix exchange`: load the models that every writer saved."""

import pytest

from cellkit.cell import current_cell
from cellkit.compare import assert_outputs_match
from cellkit.exchange import written_by_all
from cellkit.jobs import load_samples
from cellkit.loaders import FILE_LOADERS, applies
from cellkit.saving.exchanged_checkpoints import CHECKPOINT_LOADER, assert_carried_resumes
from cellkit.saving.recipes import CHECKPOINTS

# By what each archive has, which need not be today's models.
READS = [
    pytest.param(
        written,
        model,
        loader,
        id=f"{model}-{loader}@{written.name}",
        marks=pytest.mark.about(case=model, loader=loader, writer=written.name),
    )
    for written in written_by_all("builtin")
    for model in (*written.folders, *written.not_written)
    for loader in ([CHECKPOINT_LOADER] if model in CHECKPOINTS else FILE_LOADERS)
    if applies(loader, current_cell())
]


@pytest.mark.parametrize(("written", "model", "loader"), READS)
def test_read(written, model, loader, cell, tmp_path):
    folder = written.copy(model, tmp_path)
    # Two devices took part, so the numbers are as exact as the coarser one.
    rtol, atol = max(cell.rtol, written.writer.rtol), max(cell.atol, written.writer.atol)
    if loader == CHECKPOINT_LOADER:
        assert_carried_resumes(model, folder, rtol=rtol, atol=atol)
        return
    run = FILE_LOADERS[loader](folder / "model", cell)
    samples = load_samples(folder)
    assert samples, "the archive holds no inputs for this model"
    for sample in samples:
        assert_outputs_match(run(sample.inputs), sample.outputs, rtol=rtol, atol=atol)
