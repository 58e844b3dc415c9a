"""Checkpoints in the archive of an `exchange`: saved by one release, resumed by another."""

from __future__ import annotations

from pathlib import Path

from cellkit.jobs import load_arrays, save_arrays
from cellkit.saving.recipes import CHECKPOINTS
from cellkit.saving.resuming import assert_resumes, write_checkpoint

# What a result gives as its loader. The tool's `config/promise.py` has the same name.
CHECKPOINT_LOADER = "set_state_dict"

_PREFIX, _EXPECTED = "checkpoint", "second-half.npz"


def write_carried(name: str, folder: Path) -> None:
    save_arrays(folder / _EXPECTED, write_checkpoint(CHECKPOINTS[name], folder / _PREFIX))


def assert_carried_resumes(name: str, folder: Path, *, rtol: float, atol: float) -> None:
    """Require the losses and weights that the writer got when it trained on."""
    __tracebackhide__ = True
    expected = load_arrays(folder / _EXPECTED)
    assert_resumes(CHECKPOINTS[name], folder / _PREFIX, expected, rtol=rtol, atol=atol)
