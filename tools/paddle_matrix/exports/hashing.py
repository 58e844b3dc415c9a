"""The hashes that tie a result of `check` to the files that it was about."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from paddle_matrix.config.check_requests import Request
from paddle_matrix.exports.finding import Found
from paddle_matrix.files import sha256_of_file
from paddle_matrix.text import printable_name


def hashes_of_request(request: Request, found: Sequence[Found], home: Path) -> dict[str, str]:
    """By each file's path from `home`, so that they hold in another checkout."""
    files = {each.show(file): file for each in found for file in each.files}
    files |= {file: file for file in _existing(request.given_files)}
    named = {Path(os.path.relpath(shown, home)).as_posix(): file for shown, file in files.items()}
    return {printable_name(name): sha256_of_file(named[name]) for name in sorted(named)}


def _existing(files: Sequence[Path]) -> Iterator[Path]:
    return (each for each in files if each.is_file())
