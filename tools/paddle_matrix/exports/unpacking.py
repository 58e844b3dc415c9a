"""Unpacks an archive of models whole, or says why it cannot."""

import lzma
import stat
import tarfile
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from paddle_matrix.errors import UsageError
from paddle_matrix.files import MIB, refuse_lfs_pointer

MAX_UNPACKED_SIZE = 32 * 1024 * MIB
MAX_MEMBERS = 100_000

_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_DAMAGED = (
    *(tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError),
    *(EOFError, RuntimeError, KeyError, ValueError, OSError),
)


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(_SUFFIXES) and path.is_file()


@dataclass
class Unpacker:
    """Its limits hold for all its archives together, as one may lie in another."""

    room: int = MAX_UNPACKED_SIZE
    members: int = MAX_MEMBERS

    def unpack(self, archive: Path, folder: Path, shown: Path) -> None:
        refuse_lfs_pointer(archive, shown)
        try:
            if archive.suffix.lower() == ".zip":
                self._unzip(archive, folder, shown)
            else:
                self._untar(archive, folder, shown)
        except tarfile.FilterError as error:
            raise _leads_outside(shown, error.tarinfo.name) from None
        except _DAMAGED as error:
            if isinstance(error, OSError) and error.errno:  # gzip's and bzip2's errors have none
                raise OSError(error.errno, error.strerror, error.filename or str(folder)) from None
            cause = str(error).partition("\n")[0].rstrip(":")
            raise UsageError(
                f"{shown}: is truncated or damaged ({cause}). Fetch it again."
            ) from None

    def _unzip(self, archive: Path, folder: Path, shown: Path) -> None:
        with zipfile.ZipFile(archive) as zipped:
            for entry in zipped.infolist():
                entry.filename = self._admitted(entry.filename, entry.file_size, shown)
                if stat.S_ISLNK(entry.external_attr >> 16):
                    raise UsageError(
                        f"{shown}: its member {entry.filename!r} is a link. "
                        "Pack the model again with the files themselves."
                    )
                zipped.extract(entry, folder)

    def _untar(self, archive: Path, folder: Path, shown: Path) -> None:
        with tarfile.open(archive) as tarred:
            for member in tarred:
                member.name = self._admitted(member.name, member.size, shown)
                tarred.extract(member, folder, filter="data")
            # tarfile takes a damaged header for the end, and stops before the checksum.
            assert tarred.fileobj is not None
            tarred.fileobj.seek(tarred.offset)
            if tarred.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise EOFError("it ends in the middle of its list of files")
            while padding := tarred.fileobj.read(MIB):
                self._admitted("", len(padding), shown)
                if any(padding):
                    raise ValueError("more follows after its end")

    def _admitted(self, name: str, size: int, shown: Path) -> str:
        """The member's name, with the slashes that some Windows tools get wrong."""
        path = PurePosixPath(name.replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts or ":" in name[:2]:
            raise _leads_outside(shown, name)
        self.room, self.members = self.room - size, self.members - 1
        if min(self.room, self.members) < 0:
            raise UsageError(
                f"{shown}: unpacks to more than the limit of {MAX_UNPACKED_SIZE // MIB} MiB "
                f"or {MAX_MEMBERS} files. Unpack it yourself, and give the folder."
            )
        return name.replace("\\", "/")


def _leads_outside(shown: Path, member: str) -> UsageError:
    return UsageError(
        f"{shown}: its member {member!r} would lead outside the folder. "
        "Pack the model again with relative paths, and the files in place of links."
    )
