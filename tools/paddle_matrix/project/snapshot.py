"""A project's files with their hashes, as they would be if no run had written among them.

What runs wrote is noted in `.paddle-matrix/written.json` in the project. A file counts as a run's
only while it is as that run left it, so an edit always shows.
"""

import contextlib
import hashlib
from collections.abc import Collection, Iterable
from pathlib import Path

import filelock
import msgspec

from paddle_matrix.files import MIB, sha256_of_file, write_atomically
from paddle_matrix.project.listing import TooLarge, committed_files, list_files
from paddle_matrix.project.own_files import is_own_file

MAX_SIZE = 8192 * MIB

_LEDGER = Path(".paddle-matrix", "written.json")
_MAX_TEXT_SIZE = 16 * MIB
# One that appears during a run is a person's, unless a test was seen to write it.
_CODE_SUFFIXES = (".py", ".ini", ".toml", ".cfg")


class _Write(msgspec.Struct, frozen=True):
    left: str  # the hash of what a run left
    before: str | None  # and of what was there before any run


class _Ledger(msgspec.Struct, frozen=True):
    schema: int = 1
    files: dict[str, _Write] = {}


class Snapshot:
    """`also` are files that count even if they are ignored. Raises TooLarge."""

    def __init__(self, folder: Path, also: Iterable[Path] = ()) -> None:
        self.folder = folder
        self._stamps = _stamps([*list_files(folder), *also])
        if sum(size for size, _ in self._stamps.values()) > MAX_SIZE:
            raise TooLarge(f"{folder} holds more than the limit of {MAX_SIZE // MIB} MiB")
        found = {path: _hash(path) for path in self._stamps if not is_own_file(path)}
        writes = {
            each / name: write
            for each in (*folder.parents, folder)
            for name, write in _read_ledger(each).files.items()
            if found.get(each / name) == write.left
        }
        self._of_runs = writes.keys() - committed_files(folder) if writes else set()
        pristine = found | {path: writes[path].before for path in self._of_runs}
        self.hashes = {self._name(path): digest for path, digest in pristine.items() if digest}

    @property
    def found(self) -> Collection[Path]:
        """Every file that is not ignored, whether it counts or not."""
        return self._stamps.keys()

    def note_writes(self, seen_writing: Collection[Path]) -> None:
        """After tests have run. `seen_writing` are the files that they opened for writing."""
        # Without the note, the results only count as stale.
        with contextlib.suppress(OSError, TooLarge):
            writes = {
                self._name(path): _Write(_hash(path), self.hashes.get(self._name(path)))
                for path, stamp in _stamps(list_files(self.folder)).items()
                if stamp != self._stamps.get(path)
                and (path in seen_writing or self._is_output_of_tests(path))
                and not is_own_file(path)
            }
            if writes:
                self._add_to_ledger(writes)

    def _is_output_of_tests(self, path: Path) -> bool:
        """Paddle's C++ and child processes write unseen."""
        is_new = path not in self._stamps
        return path in self._of_runs or (is_new and path.suffix not in _CODE_SUFFIXES)

    def _add_to_ledger(self, writes: dict[str, _Write]) -> None:
        file = self.folder / _LEDGER
        write_atomically(file.with_name(".gitignore"), "*\n")
        with filelock.FileLock(file.with_suffix(".lock")):  # also while a run is being interrupted
            earlier = _read_ledger(self.folder).files
            kept = {name: each for name, each in earlier.items() if (self.folder / name).exists()}
            write_atomically(file, msgspec.json.encode(_Ledger(files=kept | writes)))

    def _name(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix()


def hash_of(path: Path) -> str:
    """Of text, the same with either line end, as git checks out both."""
    if path.stat().st_size > _MAX_TEXT_SIZE:
        return sha256_of_file(path)
    data = path.read_bytes()
    return hashlib.sha256(data if b"\0" in data else data.replace(b"\r\n", b"\n")).hexdigest()


def _hash(path: Path) -> str:
    try:
        return hash_of(path)
    except OSError:
        return "unreadable"


def _stamps(paths: Iterable[Path]) -> dict[Path, tuple[int, int]]:
    stamps = {}
    for path in paths:
        with contextlib.suppress(OSError):  # another cell's test may just have removed it
            status = path.stat()
            stamps[path] = status.st_size, status.st_mtime_ns
    return stamps


def _read_ledger(folder: Path) -> _Ledger:
    try:
        return msgspec.json.decode((folder / _LEDGER).read_bytes(), type=_Ledger)
    except (OSError, msgspec.DecodeError):
        return _Ledger()
