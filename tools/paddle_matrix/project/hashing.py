"""The hashes of a project's files."""

import functools
import hashlib
from collections.abc import Iterable
from pathlib import Path
from stat import S_ISREG

from paddle_matrix.files import MIB, sha256_of_file
from paddle_matrix.project.listing import TooLarge

MAX_SIZE = 8192 * MIB
_MAX_TEXT_SIZE = 16 * MIB

Stamp = tuple[int, int]  # a file's size, and when it was last written


def stamp_of(path: Path) -> Stamp | None:
    """None unless it is a regular file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return (status.st_size, status.st_mtime_ns) if S_ISREG(status.st_mode) else None


def hashes_of(paths: Iterable[Path]) -> dict[Path, str]:
    """Of those that exist. Raises TooLarge."""
    stamps = {path: stamp for path in paths if (stamp := stamp_of(path))}
    if sum(size for size, _ in stamps.values()) > MAX_SIZE:
        raise TooLarge(f"the project's files are over the limit of {MAX_SIZE // MIB} MiB")
    return {path: _hash_of(path, stamp) for path, stamp in stamps.items()}


def _hash_of(path: Path, stamp: Stamp) -> str:
    """Of text, the same with either line end, as git checks out both."""
    try:
        if stamp[0] > _MAX_TEXT_SIZE:
            return _hash_of_large(path, stamp)
        data = path.read_bytes()
    except OSError:
        return "unreadable"
    text = data if b"\0" in data else data.replace(b"\r\n", b"\n")
    return hashlib.sha256(text).hexdigest()


@functools.cache
def _hash_of_large(path: Path, stamp: Stamp) -> str:
    """Every cell of a run reads the same weights."""
    return sha256_of_file(path)
