"""The archive of saved models: a folder for each writer, with a manifest that vouches for it."""

import contextlib
import functools
import json
import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from paddle_matrix.config.cells import Cell
from paddle_matrix.errors import UsageError
from paddle_matrix.exports import pickles
from paddle_matrix.files import (
    MIB,
    digest_of,
    read_at_most,
    read_text,
    refuse_newer_format,
    sha256_of_file,
    write_atomically,
)
from paddle_matrix.locks import holding_lock
from paddle_matrix.results.model import (
    PASSING,
    SEVERITY,
    Record,
    Result,
    TestResult,
    TestResults,
    Wheel,
)

ARCHIVE_SCHEMA = 2
MANIFEST_FILE = "manifest.json"
# Each is an archive of its own, inside that of the tool's models.
CENSUS_FOLDER, OWN_FOLDER = "census", "suites"

_PENDING_FILE = ".pending-manifest.json"  # while models are moved into an entry
_MAX_MANIFEST_SIZE = 64 * MIB
_FOLDER_NAME = re.compile(r"[^./\\:\0][^/\\:\0]*")
_CLUTTER = re.compile(r"^(\.|__MACOSX$|Thumbs\.db$|desktop\.ini$)")


class Writer(msgspec.Struct, frozen=True):
    id: str
    axes: dict[str, str]
    paddle: str  # as the process reported it
    commit: str
    wheel: Wheel
    library: dict[str, str] = {}  # the version of each of the project's packages
    packages: dict[str, str] = {}
    project: str = ""  # of a project's own files: a digest of all that went into them

    @property
    def name(self) -> str:
        """Of its entry. Each version of a library has its own."""
        if not self.project:
            return self.id
        versions = [f"{name}-{version}" for name, version in sorted(self.library.items())]
        return "+".join([self.id, *(versions or ["kept"])])


class SavedModel(msgspec.Struct, frozen=True):
    test: str
    case: TestResult  # how the writing went
    files: dict[str, str]  # path to SHA-256; empty if it could not be written


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    schema: int = ARCHIVE_SCHEMA
    writer: Writer
    written: str
    rtol: float
    atol: float
    models: dict[str, SavedModel]
    checksum: str = ""  # of everything else in the manifest


@dataclass(frozen=True)
class Entry:
    folder: Path
    manifest: Manifest


def read_archive(archive: Path, *, trust_pickles: bool = False) -> dict[str, Entry]:
    """Every entry by its writer's name, each checked against its manifest."""
    require_own_folder(archive)
    entries: dict[str, Entry] = {}
    for folder in _listing(archive) if archive.exists() else ():
        if folder.is_dir() and folder.name not in (CENSUS_FOLDER, OWN_FOLDER):
            entry = _read_entry(folder)
            if not trust_pickles:
                require_harmless_pickles(entry)
            first = entries.setdefault(entry.manifest.writer.name, entry)
            if first.manifest != entry.manifest:
                raise UsageError(
                    f"{first.folder} and {folder} are different entries of one writer, "
                    f"{entry.manifest.writer.name}. Move one out of the archive."
                )
    return entries


def require_harmless_pickles(entry: Entry) -> None:
    """Whoever made a file could make its checksum too."""
    for name, model in entry.manifest.models.items():
        for file in filter(pickles.is_pickle, (entry.folder / name / each for each in model.files)):
            pickles.require_harmless(file)


def require_own_folder(archive: Path) -> None:
    """An archive is written to and uploaded whole, so it cannot share the user's own folder."""
    if not archive.exists():
        return
    if not archive.is_dir():
        raise UsageError(f"--archive: {archive} is a file. Give a folder; unpack it if need be.")
    if _is_entry(archive):
        raise UsageError(f"--archive: {archive} is one writer's entry. Give the folder above it.")
    folders = [each for each in _listing(archive) if each.is_dir()]
    for inner in (archive / CENSUS_FOLDER, archive / OWN_FOLDER):
        if inner in folders and (entries := list(filter(Path.is_dir, _listing(inner)))):
            folders = [each for each in folders if each != inner] + entries
        elif inner in folders and not _listing(inner):
            folders.remove(inner)
    others = [each for each in folders if not _is_entry(each)]
    if not folders:  # beside entries, a file is somebody's note about them
        others = [each for each in _listing(archive) if not each.is_dir()]
    if others:
        raise _not_ours(others[0])


def writers_in(archive: Path) -> list[str]:
    """By their folders' names, with nothing checked."""
    return [folder.name for folder in _listing(archive)] if archive.is_dir() else []


def writer_from(cell: Cell, record: Record, project: str = "") -> Writer:
    assert record.wheel is not None
    build = record.observed["paddle"], record.observed["commit"], record.wheel
    return Writer(cell.id, cell.axes, *build, record.library, record.packages, project)


def add_models(folder: Path, cell: Cell, result: Result, staged: Path, project: str = "") -> None:
    """Put what a writer saved into its entry, `folder`. No model is ever replaced."""
    record = result.record
    if not folder.exists():
        empty = Manifest(
            writer=writer_from(cell, record, project),
            written=record.started,
            rtol=cell.device.rtol,
            atol=cell.device.atol,
            models={},
        )
        with _prepared(folder.parent, empty, result, staged) as partial:
            try:
                partial.rename(folder)
                return
            except OSError:
                if not folder.is_dir():  # else another run was first
                    raise
    if not _is_entry(folder):
        raise _not_ours(folder)
    with (
        holding_lock(folder / ".lock"),
        _prepared(folder.parent, _read_entry(folder).manifest, result, staged) as partial,
    ):
        _undo_unfinished(folder)
        models = [each for each in _listing(partial) if each.is_dir()]
        for place in (folder / each.name for each in models):
            if os.path.lexists(place):
                raise UsageError(
                    f"{place}: is not in the manifest, and stands where a model has to go. It was "
                    "left as it is. Move it out of the archive, or give --archive another folder."
                )
        # The manifest comes last. Until then, these models count as not written.
        (partial / MANIFEST_FILE).replace(folder / _PENDING_FILE)
        for model in models:
            model.rename(folder / model.name)
        (folder / _PENDING_FILE).replace(folder / MANIFEST_FILE)


def _undo_unfinished(folder: Path) -> None:
    """Take out the models that an interrupted run moved in, if they are just as it left them."""
    if not (folder / _PENDING_FILE).is_file():
        return
    listed = _read_manifest(folder / MANIFEST_FILE).models
    for name, model in _read_manifest(folder / _PENDING_FILE).models.items():
        place, is_listed = folder / name, name in listed and listed[name].files
        if model.files and not is_listed and place.is_dir() and not place.is_symlink():
            there = {n: f.is_file() and sha256_of_file(f) for n, f in _files_in(place).items()}
            if there == model.files:
                shutil.rmtree(place)


def lacking_from(manifest: Manifest | None, result: Result) -> TestResults:
    """The writes that tell the entry something new: a model, or another reason for its lack."""

    def is_news(case: TestResult) -> bool:
        old = manifest.models.get(case.subject.case) if manifest else None
        return old is None or (
            not old.files and (old.case.outcome, old.case.issue) != (case.outcome, case.issue)
        )

    # Where several tests wrote one model, the worst outcome stands for it.
    worst: dict[str, tuple[str, TestResult]] = {}
    for test, case in result.cases.items():
        first = worst.setdefault(case.subject.case, (test, case))[1]
        if SEVERITY[case.outcome] > SEVERITY[first.outcome]:
            worst[case.subject.case] = test, case
    return {test: case for name, (test, case) in worst.items() if name and is_news(case)}


@contextlib.contextmanager
def _prepared(archive: Path, manifest: Manifest, result: Result, staged: Path) -> Iterator[Path]:
    """A hidden folder with the models that the manifest lacks, and the manifest that has them."""
    partial = archive / f".partial-{os.urandom(4).hex()}"
    partial.mkdir(parents=True)
    try:
        models = dict(manifest.models)
        for test, case in lacking_from(manifest, result).items():
            name, files = case.subject.case, {}
            if case.outcome in PASSING:
                shutil.copytree(staged / name, partial / name, ignore_dangling_symlinks=True)
                files = {path: sha256_of_file(f) for path, f in _files_in(partial / name).items()}
            models[name] = SavedModel(test, replace(case, log=""), files)
        fields = msgspec.to_builtins(replace(manifest, models=models))
        text = json.dumps(fields | {"checksum": _checksum(fields)}, indent=1) + "\n"
        write_atomically(partial / MANIFEST_FILE, text)
        yield partial
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _checksum(fields: dict[str, object]) -> str:
    return digest_of(fields | {"checksum": ""})


def _listing(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not _CLUTTER.match(path.name))


def _files_in(folder: Path) -> dict[str, Path]:
    """At any depth, by their paths in it. A link to a folder counts as a file, and so as damage."""
    found = (each for each in sorted(folder.rglob("*")) if each.is_symlink() or not each.is_dir())
    return {each.relative_to(folder).as_posix(): each for each in found}


def _is_entry(folder: Path) -> bool:
    """Whole or damaged. Other programs call a file manifest.json too."""
    if not (folder / MANIFEST_FILE).is_file():
        return False
    with (folder / MANIFEST_FILE).open("rb") as file:
        # An editor may save UTF-16.
        start = read_at_most(file, _MAX_MANIFEST_SIZE).replace(b"\0", b"")
    return b'"schema"' in start and b'"writer"' in start


def _not_ours(path: Path) -> UsageError:
    said = (
        f"--archive: {path} is not an entry that paddle-matrix wrote, and was left as it is. "
        "--archive needs a folder of its own: give one that is new or empty."
    )
    if path.is_dir():
        said += f" If that was an entry, restore {path / MANIFEST_FILE} from a copy."
    return UsageError(said)


def _damaged(entry: Path, path: Path, problem: str) -> UsageError:
    return UsageError(
        f"{path}: {problem}, so the archive is damaged. Restore {entry} from a copy, or give "
        "--archive a new folder and have the cells write their models there."
    )


def _read_manifest(path: Path) -> Manifest:
    damaged = functools.partial(_damaged, path.parent, path)
    try:
        fields = json.loads(read_text(path, limit=_MAX_MANIFEST_SIZE))
        version = fields.get("schema") if isinstance(fields, dict) else None
        refuse_newer_format(path, version, ARCHIVE_SCHEMA)
        manifest = msgspec.convert(fields, Manifest)
    except (ValueError, RecursionError) as error:
        raise damaged(f"is not a manifest ({error})") from None
    if manifest.checksum != _checksum(fields):
        raise damaged("does not match its checksum")
    if not {"ir", "paddle"} <= manifest.writer.axes.keys():
        raise damaged("does not name its writer's release and IR mode")
    for name in manifest.models:
        if not _FOLDER_NAME.fullmatch(name):
            raise damaged(f"has {name!r} for a model's name")
    return manifest


def _read_entry(folder: Path) -> Entry:
    damaged = functools.partial(_damaged, folder)
    manifest = _read_manifest(folder / MANIFEST_FILE)
    for name, model in manifest.models.items():
        if not model.files:
            continue
        there = {
            path: file
            for path, file in _files_in(folder / name).items()
            if path in model.files or not any(map(_CLUTTER.match, path.split("/")))
        }
        for file in sorted(there.keys() | model.files.keys()):
            if file not in there or file not in model.files:
                problem = "is not in the manifest" if file in there else "is missing"
                raise damaged(folder / name / file, problem)
            if not there[file].is_file() or sha256_of_file(there[file]) != model.files[file]:
                raise damaged(there[file], "does not match its checksum")
    return Entry(folder, manifest)
