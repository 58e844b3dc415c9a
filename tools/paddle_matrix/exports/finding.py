"""Finds a user's export, however it is given, and copies it to a folder of ours."""

import os
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from paddle_matrix.errors import UsageError
from paddle_matrix.files import MIB
from paddle_matrix.text import some_of

MAX_UNPACKED_SIZE = 32 * 1024 * MIB
MAX_MEMBERS = 100_000

GRAPH_SUFFIXES = (".json", ".pdmodel")
PARAMS_SUFFIX = ".pdiparams"

_OLD_GRAPH = "__model__"
_OLD_PARAMS = ("__params__", "params")
_ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_MODEL_SUFFIXES = (*GRAPH_SUFFIXES, PARAMS_SUFFIX, ".pdiparams.info", _OLD_GRAPH, *_OLD_PARAMS)
_ARCHIVE_ERRORS = (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)


def stage_model(given: Path, folder: Path) -> dict[str, str]:
    """Copy the export to `folder/model.*`. Returns, by suffix, each file's name for messages."""
    unpacked = folder / "unpacked"
    is_archive = given.is_file() and given.name.lower().endswith(_ARCHIVE_SUFFIXES)
    if is_archive:
        _unpack(given, unpacked)

    def shown(path: Path) -> str:
        return str(given / path.relative_to(unpacked) if is_archive else path)

    graphs = _graphs_in(unpacked) if is_archive else _graphs_named_by(given)
    if not graphs:
        raise UsageError(
            f"{given}: no exported model is there. Give what `paddle.jit.save` wrote: its prefix, "
            "its .json or .pdmodel file, or a folder or archive that holds one."
        )
    if len(graphs) > 1:
        unpack = "Unpack it, and give" if is_archive else "Give"
        raise UsageError(
            f"{given}: could be any of {some_of([shown(graph) for graph in graphs], 20)}. "
            f"{unpack} the one that you mean."
        )
    files = _files_of(graphs[0])
    for suffix, path in files.items():
        shutil.copyfile(path, folder / f"model{suffix}")
    names = {suffix: shown(path) for suffix, path in files.items()}
    shutil.rmtree(unpacked, ignore_errors=True)
    return names


def _graphs_named_by(given: Path) -> list[Path]:
    lower = given.name.lower()
    if given.is_file() and (lower.endswith(GRAPH_SUFFIXES) or lower == _OLD_GRAPH):
        return [given]
    stem = given.name[: -len(PARAMS_SUFFIX)] if lower.endswith(PARAMS_SUFFIX) else given.name
    by_prefix = filter(None, (_sibling(given, stem + suffix) for suffix in GRAPH_SUFFIXES))
    return [*by_prefix, *(_graphs_in(given) if given.is_dir() else [])]


def _graphs_in(top: Path) -> list[Path]:
    graphs = []
    for folder, subfolders, names in os.walk(top):
        subfolders[:] = [name for name in subfolders if not name.startswith((".", "__MACOSX"))]
        graphs += [Path(folder, name) for name in names if _is_graph(Path(folder, name))]
    return sorted(graphs)


def _is_graph(path: Path) -> bool:
    name = path.name.lower()
    if name.startswith("._") or not path.is_file():
        return False
    if not name.endswith(".json"):
        return name.endswith(".pdmodel") or name == _OLD_GRAPH
    # Model zoos ship configuration and vocabulary files in JSON too.
    with path.open("rb") as file:
        start = file.read(4096).replace(b"\0", b"")
    return b'"base_code"' in start or bool(_sibling(path, path.stem + PARAMS_SUFFIX))


def _files_of(graph: Path) -> dict[str, Path]:
    if graph.name.lower() == _OLD_GRAPH:
        params = next(filter(None, (_sibling(graph, name) for name in _OLD_PARAMS)), None)
        files = {".pdmodel": graph, PARAMS_SUFFIX: params}
    else:
        files = {graph.suffix.lower(): graph}
        for suffix in (PARAMS_SUFFIX, ".pdiparams.info"):
            files[suffix] = _sibling(graph, graph.stem + suffix)
    return {suffix: path for suffix, path in files.items() if path}


def _sibling(path: Path, name: str) -> Path | None:
    """The file of that name beside `path`, in any letter case."""
    if (path.parent / name).is_file():
        return path.parent / name
    others = sorted(path.parent.iterdir()) if path.parent.is_dir() else []
    return next((p for p in others if p.name.lower() == name.lower() and p.is_file()), None)


def _unpack(archive: Path, folder: Path) -> None:
    """Only regular files that can be part of a model, so links are never made or followed."""
    room = MAX_UNPACKED_SIZE
    try:
        for count, (name, size, content) in enumerate(_members(archive), 1):
            path = PurePosixPath(name.replace("\\", "/"))
            if path.is_absolute() or ".." in path.parts or ":" in name[:2]:
                raise UsageError(
                    f"{archive}: its member {name!r} would lead outside the folder. "
                    "Pack the model again with relative paths."
                )
            room -= size
            if room < 0 or count > MAX_MEMBERS:
                raise UsageError(
                    f"{archive}: unpacks to more than the limit of {MAX_UNPACKED_SIZE // MIB} MiB "
                    f"or {MAX_MEMBERS} files. Unpack it yourself, and give the folder."
                )
            if content and path.name.lower().endswith(_MODEL_SUFFIXES):
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                with (folder / path).open("wb") as file:
                    shutil.copyfileobj(content, file)
    except _ARCHIVE_ERRORS as error:
        cause = str(error).partition("\n")[0].rstrip(":")
        raise UsageError(f"{archive}: is truncated or damaged ({cause}). Fetch it again.") from None


def _members(archive: Path) -> Iterator[tuple[str, int, IO[bytes] | None]]:
    if archive.suffix.lower() == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            for entry in zipped.infolist():
                with zipped.open(entry) as content:
                    yield entry.filename, entry.file_size, None if entry.is_dir() else content
    else:
        with tarfile.open(archive) as tarred:
            for member in tarred:
                yield (
                    member.name,
                    member.size,
                    tarred.extractfile(member) if member.isfile() else None,
                )
