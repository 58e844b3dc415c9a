"""The one guard on what a command writes.

It never writes over one of its inputs, and inside a folder it replaces only what this tool made.
A file that `-o` names may be replaced. Commands ask before they do their work.
"""

import errno
import os
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from paddle_matrix.errors import UsageError

_PAGE_TITLE_END = " · paddle-matrix</title>".encode()
_START_SIZE = 4096


def require_output_file(flag: str, file: Path | None, inputs: Iterable[Path | None] = ()) -> None:
    if file is None:
        return
    if file.is_dir():
        raise UsageError(f"{flag}: {file} is a folder. Give the name of a file.")
    if file.is_file() or not file.exists():  # a pipe or a device is written to, and not replaced
        _require_writable(flag, file, Path(os.path.realpath(file)).parent)
        _require_no_input(flag, file, inputs)


def require_output_folder(
    flag: str,
    folder: Path,
    files: Iterable[Path] = (),
    is_ours: Callable[[Path], bool] = lambda file: False,
    inputs: Iterable[Path | None] = (),
) -> None:
    """`files` are those that the command may replace or delete."""
    if os.path.lexists(folder) and not folder.is_dir():
        raise UsageError(f"{flag}: {folder} is a file. Give a folder.")
    _require_writable(flag, folder, folder)
    inputs = list(inputs)
    for file in filter(os.path.lexists, files):
        _require_no_input(flag, file, inputs)
        if not is_ours(file):
            raise UsageError(
                f"{flag}: {file} would be replaced, but it is yours or has been edited. "
                f"Give {flag} another folder."
            )


def start_of(file: Path) -> bytes:
    """Enough of a file to tell who wrote it. Nothing if it cannot be read."""
    try:
        with file.open("rb") as stream:
            return stream.read(_START_SIZE)
    except OSError:
        return b""


def is_our_page(file: Path) -> bool:
    return file.is_file() and _PAGE_TITLE_END in start_of(file)


def _require_writable(flag: str, output: Path, folder: Path) -> None:
    nearest = next(each for each in (folder, *folder.absolute().parents) if os.path.lexists(each))
    if not nearest.is_dir():
        raise UsageError(f"{flag}: {output} cannot be made, as {nearest} is a file. Give another.")
    try:
        with tempfile.TemporaryFile(dir=nearest):
            pass
    except OSError as error:
        if error.errno != errno.ENOSPC:  # what is out of date there has to go all the same
            raise UsageError(
                f"{flag}: {output} cannot be written ({error.strerror}). Give another place."
            ) from None


def _require_no_input(flag: str, file: Path, inputs: Iterable[Path | None]) -> None:
    if file.exists() and any(each and each.exists() and file.samefile(each) for each in inputs):
        raise UsageError(
            f"{flag}: {file} is an input of this command, and would be lost. Give another name."
        )
