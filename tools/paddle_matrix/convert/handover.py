"""Writes a proved model into the user's folder: whole, or not at all."""

import contextlib
import os
import shutil
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from paddle_matrix.errors import UsageError
from paddle_matrix.exports.finding import NAMES_SUFFIX, PARAMS_SUFFIX, FoundExport, is_graph
from paddle_matrix.exports.staging import Export
from paddle_matrix.exports.unpacking import is_archive
from paddle_matrix.outputs import require_output_folder

RECORD_FILE = "conversion.json"

_OF_OTHER_MODELS = (PARAMS_SUFFIX, NAMES_SUFFIX, ".pdparams", ".pdopt", ".meta")


def require_empty(folder: Path) -> None:
    require_output_folder("-o", folder)
    if folder.is_dir() and any(folder.iterdir()):
        raise UsageError(f"-o: {folder} holds files already. Give a new or an empty folder.")


def files_of(export: Export, found: FoundExport) -> dict[str, Path]:
    """By their names in the folder. The graph comes last."""
    stem = found.graph.stem if found.graph.suffix else found.graph.name
    files = {stem + end: export.folder / f"model{end}" for end in (PARAMS_SUFFIX, NAMES_SUFFIX)}
    files[stem + export.graph.suffix] = export.graph_file
    return {name: file for name, file in files.items() if file.exists()}


def files_beside(found: FoundExport, export: Export, private: Collection[Path]) -> dict[str, Path]:
    """Such as its settings and labels. Not other models, hidden files, or the proof's inputs."""
    own = {found.params, *map(found.beside, export.tensors), *(each.absolute() for each in private)}

    def comes_along(file: Path) -> bool:
        name = file.name.lower()
        is_model = is_graph(file) or is_archive(file) or name.endswith(_OF_OTHER_MODELS)
        is_ours = name == RECORD_FILE or not own.isdisjoint({file, file.absolute()})
        return file.is_file() and not (name.startswith(".") or is_model or is_ours)

    return {each.name: each for each in sorted(found.graph.parent.iterdir()) if comes_along(each)}


def hand_over(folder: Path, record: str, files: Mapping[str, Path]) -> None:
    """Each is written under another name first. The last of `files` appears last."""
    require_empty(folder)
    with _undone_on_failure(folder) as written:
        partial = {name: folder / f".{name}.partial" for name in (RECORD_FILE, *files)}
        written += partial.values()
        partial[RECORD_FILE].write_text(record, "utf-8")
        for name, source in files.items():
            shutil.copyfile(source, partial[name])
        for name, file in partial.items():
            with file.open("rb+") as opened:
                os.fsync(opened.fileno())
            written.append(folder / name)
            file.rename(folder / name)


@contextlib.contextmanager
def _undone_on_failure(folder: Path) -> Iterator[list[Path]]:
    is_new, written = not folder.exists(), list[Path]()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield written
    except BaseException:
        for file in reversed(written):
            file.unlink(missing_ok=True)
        if is_new:
            with contextlib.suppress(OSError):
                folder.rmdir()
        raise
