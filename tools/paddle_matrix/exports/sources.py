"""Finds what else a MODEL can be besides an export: a source, or a checkpoint."""

import re
from dataclasses import dataclass
from pathlib import Path

from paddle_matrix.config.check_requests import FILE_AND_FUNCTION
from paddle_matrix.errors import UsageError
from paddle_matrix.exports import pickles
from paddle_matrix.exports.finding import FoundExport, find_exports
from paddle_matrix.files import refuse_lfs_pointer

_CHECKPOINT = re.compile(r"(?i).*\.pd(params|opt)")


@dataclass(frozen=True)
class Function:
    """One of the user's, given as FILE.py:FUNCTION."""

    file: Path
    name: str

    @classmethod
    def named(cls, text: str, flag: str = "") -> "Function":
        where, parts = f"{flag} {text}".strip(), FILE_AND_FUNCTION.fullmatch(text)
        if parts is None or not parts[2].isidentifier():
            raise UsageError(f"{where}: give a Python file and its function, as in net.py:build.")
        if not Path(parts[1]).is_file():
            raise UsageError(f"{where}: there is no file {parts[1]}. Check the path.")
        return cls(Path(parts[1]), parts[2])

    @property
    def shown(self) -> Path:
        return self.file.with_name(f"{self.file.name}:{self.name}")

    @property
    def files(self) -> list[Path]:
        return [self.file]


@dataclass(frozen=True)
class FoundCheckpoint:
    shown: Path

    @property
    def files(self) -> list[Path]:
        return [self.shown]


AnyFound = FoundExport | Function | FoundCheckpoint


def find_models(given: Path, scratch: Path) -> list[AnyFound]:
    is_python = given.suffix.lower() == ".py" and given.is_file()
    if is_python or FILE_AND_FUNCTION.fullmatch(str(given)):
        return [Function.named(str(given))]
    if _CHECKPOINT.fullmatch(given.name) and given.is_file():
        return [FoundCheckpoint(given)]
    return [*find_exports(given, scratch)]


def vetted_copy(file: Path, folder: Path, flag: str = "") -> Path:
    """Of a checkpoint. Paddle gets the very bytes that were vetted."""
    where = Path(f"{flag} {file}".strip())
    if not file.is_file():
        raise UsageError(f"{where}: is no file. Give one that `paddle.save` wrote.")
    if not file.stat().st_size:
        raise UsageError(f"{where}: is empty. Save or fetch it again.")
    refuse_lfs_pointer(file, where)
    return pickles.harmless_copy(file, folder / "checkpoint.pdparams", where)
