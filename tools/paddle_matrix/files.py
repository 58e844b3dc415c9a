"""Reading text as people save it, writing without leaving half a file, and hashing."""

import hashlib
import io
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from paddle_matrix.errors import UsageError

MIB = 1024 * 1024

_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


def read_at_most(stream: IO[bytes], limit: int) -> bytes:
    """A single `read` asks for the memory of the whole limit, however short the stream is."""
    data = io.BytesIO()
    while piece := stream.read(min(MIB, limit - data.tell())):
        data.write(piece)
    return data.getvalue()


def refuse_lfs_pointer(path: Path, shown: Path) -> None:
    with path.open("rb") as file:
        if _LFS_POINTER in file.read(64):  # an editor may have put a BOM before it
            raise UsageError(
                f"{shown}: is a Git LFS pointer, and not the file itself. Run `git lfs pull`."
            )


def read_text(path: Path, *, limit: int) -> str:
    """The file's text with plain newlines, from UTF-8 or UTF-16, with or without a BOM."""
    try:
        with path.open("rb") as file:
            data = read_at_most(file, limit + 1)
    except OSError as error:
        raise UsageError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None
    if len(data) > limit:
        raise UsageError(f"{path}: larger than the limit of {limit // MIB} MiB. Check the path.")
    encoding = json.detect_encoding(data)  # whatever the text is: it goes by the first bytes
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(
            f"{path}: line {line} is not {error.encoding.upper()} text. Save the file as UTF-8."
        ) from None
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def refuse_newer_format(path: Path, version: object, newest: int) -> None:
    if isinstance(version, int) and version > newest:
        raise UsageError(
            f"{path}: schema: format {version} is newer than this tool. Upgrade paddle-matrix."
        )


def write_atomically(path: Path, content: str | bytes | Iterable[bytes]) -> None:
    """Readers see the old file or the whole new one, also after a crash or on a full disk."""
    data = content.encode() if isinstance(content, str) else content
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.urandom(4).hex()}.partial")
    try:
        with partial.open("wb") as file:
            file.writelines([data] if isinstance(data, bytes) else data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def sha256_of_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest_of(value: object) -> str:
    """A stable SHA-256 of JSON-like data."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
