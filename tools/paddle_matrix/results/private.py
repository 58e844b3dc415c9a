"""Where a result keeps what is the user's own, such as weights. CI uploads the results folder."""

import contextlib
import os
import shutil
from pathlib import Path

import platformdirs

from paddle_matrix.files import digest_of

_OWNER = "result-folder"


def private_folder(result: Path) -> Path:
    """For the result in that folder, on this machine. Not in the cache, which CI uploads too."""
    top = platformdirs.user_state_path("paddle-matrix", appauthor=False) / "results"
    return top / digest_of(str(result.resolve()))[:16]


def make_private_folder(result: Path) -> Path:
    """It also removes those whose results are gone."""
    folder = private_folder(result)
    for note in folder.parent.glob(f"*/{_OWNER}"):
        with contextlib.suppress(OSError):  # another run may be doing the same
            if (owner := note.read_bytes()) and not Path(os.fsdecode(owner)).exists():
                shutil.rmtree(note.parent)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    (folder / _OWNER).write_bytes(os.fsencode(result.resolve()))
    return folder
