"""The hashes that tie a result of `check` to the files that it was about."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from paddle_matrix.config.check_requests import Request
from paddle_matrix.exports.finding import FoundExport
from paddle_matrix.exports.sources import AnyFound, Function
from paddle_matrix.files import sha256_of_file
from paddle_matrix.project.survey import own_folders
from paddle_matrix.text import printable_name


def hashes_of_request(request: Request, found: Sequence[AnyFound], home: Path) -> dict[str, str]:
    """By each file's path from `home`, so that they hold in another checkout."""
    files = {shown: file for each in found for shown, file in _files_of(each)}
    files |= {file: file for file in request.given_files if file.is_file()}
    named = {Path(os.path.relpath(shown, home)).as_posix(): file for shown, file in files.items()}
    return {printable_name(name): sha256_of_file(named[name]) for name in sorted(named)}


def _files_of(found: AnyFound) -> Iterator[tuple[Path, Path]]:
    """Each as the user knows it, and where it lies. A source may import any file near it."""
    for file in found.files:
        yield found.show(file) if isinstance(found, FoundExport) else file, file
    for folder in own_folders(found.file.parent) if isinstance(found, Function) else ():
        yield from ((each, each) for each in folder.glob("*.py") if each.is_file())
