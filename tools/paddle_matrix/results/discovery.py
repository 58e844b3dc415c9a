"""Finds results as CI services deliver them: folders, files, globs and nested zip archives."""

import glob
import hashlib
import io
import os
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import IO

from paddle_matrix.errors import UsageError
from paddle_matrix.files import MIB, read_at_most
from paddle_matrix.results import xml_input
from paddle_matrix.results.junit_reader import Report, read_record, read_report
from paddle_matrix.results.model import JudgedAnew, Record, Result
from paddle_matrix.results.store import COVERAGE_FOLDER, JUNIT_FILE, RECORD_FILE, REPEAT_FOLDER
from paddle_matrix.results.xml_input import MAX_FILE_SIZE, Unreadable
from paddle_matrix.text import one_line, printable_name

MAX_ARCHIVE_SIZE = 2048 * MIB  # unpacked, with all the archives inside it
MAX_ARCHIVE_FILES = 100_000
MAX_ARCHIVE_NESTING = 4

_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)
_NO_RESULTS = {REPEAT_FOLDER, COVERAGE_FOLDER}  # ours, inside a folder of results
_UNRELATED_FOLDERS = ("__MACOSX", "__pycache__", ".git", ".nox", ".tox", ".venv", *_NO_RESULTS)


@dataclass
class Found:
    """One file, read."""

    path: PurePosixPath  # for people: the members of an archive follow its name
    sha256: str
    report: Report
    is_record: bool = False  # a `cell.json`, which has a record and no cases
    file: Path | None = None  # on disk: itself, or its archive
    written: Record | None = None  # the record in the file, once `report` has been judged anew
    anew: JudgedAnew | None = None


def find_results(inputs: Sequence[str]) -> list[Found]:
    """Every report and record under the inputs. An input that holds none is an error."""
    found: dict[PurePosixPath, Found] = {}
    seen: dict[Path, bool] = {}
    for given in inputs:
        paths = [given] if os.path.lexists(given) else glob.glob(given, recursive=True)  # noqa: PTH207
        if not paths:
            raise UsageError(
                f"{given}: no such file or folder. Run some cells first, as in "
                "`paddle-matrix run pir-cpu`, or give the path of their results."
            )
        files = [file for path in sorted(paths) for file in _files_under(Path(path), path == given)]
        for file in files:
            if file.resolve() not in seen:
                read = [replace(each, file=file) for each in _read_file(file)]
                seen[file.resolve()] = bool(read)
                found |= {each.path: each for each in read}
        if not any(seen[file.resolve()] for file in files):
            raise UsageError(f"{given}: holds no JUnit XML file. Give the path of the results.")
    # A merged report that was left among the results repeats them.
    return [each for each in found.values() if not each.report.merged] or list(found.values())


def read_own_result(folder: Path) -> Result | None:
    """The intact result in a cell's folder, if there is one."""
    report, record = (next(_read_file(folder / name)) for name in (JUNIT_FILE, RECORD_FILE))
    if report.report.record is None or report.report.problem or record.report.record is None:
        return None
    if record.report.record.junit_sha256 != report.sha256:
        return None
    return Result(report.report.record, report.report.cases)


def _is_wanted(name: str) -> bool:
    lower = name.lower()
    return not name.startswith("._") and (lower.endswith((".xml", ".zip")) or lower == RECORD_FILE)


def _files_under(path: Path, named: bool) -> Iterator[Path]:
    if not named and COVERAGE_FOLDER in path.parts:
        return
    if not path.is_dir():
        # A glob such as results/*/* also matches the logs; a file given by name is always read.
        if named or _is_wanted(path.name):
            yield path
        return
    visited = set()
    for folder, subfolders, names in os.walk(path, followlinks=True):
        if (real := Path(folder).resolve()) in visited:
            subfolders.clear()
            continue
        visited.add(real)
        subfolders[:] = sorted(name for name in subfolders if name not in _UNRELATED_FOLDERS)
        yield from (Path(folder, name) for name in sorted(names) if _is_wanted(name))


def _read_file(file: Path) -> Iterator[Found]:
    path = PurePosixPath(printable_name(file.as_posix()))
    try:
        if not file.is_file():
            raise Unreadable("not a regular file")
        with file.open("rb") as stream:
            yield from _read_stream(path, stream, file.stat().st_size, _Budget(), 0)
    except (OSError, Unreadable) as error:
        yield _unreadable(path, getattr(error, "strerror", None) or str(error))


@dataclass
class _Budget:
    """What is left for one archive and those inside it."""

    size: int = MAX_ARCHIVE_SIZE
    files: int = MAX_ARCHIVE_FILES


def _read_stream(
    path: PurePosixPath, stream: IO[bytes], size: int, budget: _Budget, nesting: int
) -> Iterator[Found]:
    start = stream.read(4)
    if start.startswith(b"PK") or path.suffix.lower() == ".zip":
        archive = io.BytesIO(start + stream.read()) if nesting else stream
        yield from _read_archive(path, archive, budget, nesting + 1)
    elif size > MAX_FILE_SIZE:
        yield _unreadable(path, f"larger than the limit of {MAX_FILE_SIZE // MIB} MiB")
    else:
        data = start + read_at_most(stream, MAX_FILE_SIZE)
        is_record = path.name.lower() == RECORD_FILE
        report = _record_as_report(data) if is_record else read_report(data)
        yield Found(path, hashlib.sha256(data).hexdigest(), report, is_record)


def _read_archive(
    path: PurePosixPath, stream: IO[bytes], budget: _Budget, nesting: int
) -> Iterator[Found]:
    """Members are read in memory and never unpacked, so their names can lead nowhere."""
    if nesting > MAX_ARCHIVE_NESTING:
        yield _unreadable(path, f"archives nested deeper than the limit of {MAX_ARCHIVE_NESTING}")
        return
    try:
        archive = zipfile.ZipFile(stream)
    except _ZIP_ERRORS as error:
        yield _unreadable(path, f"a damaged zip archive ({error}); download it again")
        return
    members = [(_member_path(each), each) for each in archive.infolist()]
    wanted = [
        (name, each)
        for name, each in members
        if _is_wanted(name.name) and not each.is_dir() and _NO_RESULTS.isdisjoint(name.parts)
    ]
    budget.size -= sum(each.file_size for _, each in wanted)
    budget.files -= len(members)
    if budget.size < 0 or budget.files < 0:
        limits = f"{MAX_ARCHIVE_SIZE // MIB} MiB or {MAX_ARCHIVE_FILES} files"
        yield _unreadable(path, f"the archive unpacks to more than the limit of {limits}")
        return
    names: set[PurePosixPath] = set()
    for name, member in wanted:
        shown = path / name if name not in names else path / f"entry {len(names)}" / name
        names.add(shown.relative_to(path))
        try:
            with archive.open(member) as content:
                yield from _read_stream(shown, content, member.file_size, budget, nesting)
        except _ZIP_ERRORS as error:
            yield _unreadable(shown, f"damaged in its archive ({error}); download it again")


def _member_path(member: zipfile.ZipInfo) -> PurePosixPath:
    return PurePosixPath(printable_name(member.filename.replace("\\", "/").lstrip("/")))


def _record_as_report(data: bytes) -> Report:
    try:
        record: Record = read_record(xml_input.decode(data))
    except Unreadable as error:
        return Report(problem=f"unreadable: {error}", unreadable=True)
    return Report(record=record, cell_id=record.id, kind=record.kind)


def _unreadable(path: PurePosixPath, cause: str) -> Found:
    report = Report(problem=f"unreadable: {one_line(cause)}", unreadable=True)
    return Found(path, "", report, path.name.lower() == RECORD_FILE)
