"""Where a run's tests come from, and a digest that tells one version of them from another."""

import functools
import hashlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from paddle_matrix import resources
from paddle_matrix.config.matrix import Matrix
from paddle_matrix.config.schema import BUILTIN_SUITES
from paddle_matrix.errors import UsageError
from paddle_matrix.files import digest_of, sha256_of_file
from paddle_matrix.results.store import JUNIT_FILE, PAGE_FILE, RECORD_FILE

_SOURCE_SUFFIXES = {".py", ".toml", ".ini", ".cc", ".cu", ".h"}


@dataclass(frozen=True)
class Source:
    """Tests that one pytest process can run. Their ids are relative to `root`."""

    root: Path
    targets: tuple[str, ...]  # absolute paths, perhaps followed by ::name
    builtin: bool = False

    def pytest_arguments(self) -> list[str]:
        # A project's `addopts` could filter the tests, or ask for plug-ins that no cell has.
        own = ["-c", str(resources.SUITES / "pytest.ini")] if self.builtin else ["-o", "addopts="]
        return [*own, f"--rootdir={self.root}", *self.targets]


def builtin_source(*parts: str) -> Source:
    return Source(resources.ROOT, (str(resources.SUITES.joinpath(*parts)),), builtin=True)


def sources_of(matrix: Matrix) -> list[Source]:
    """What the matrix's `suites` key names."""
    own = [suite for suite in matrix.file.suites if suite != BUILTIN_SUITES]
    sources = [builtin_source()] if BUILTIN_SUITES in matrix.file.suites else []
    if own:
        sources.append(user_source(own, matrix.path.parent, f"{matrix.path}: suites"))
    return sources


def user_source(suites: Sequence[str], base: Path, given_in: str) -> Source:
    base = base.resolve()
    targets, folders = [], []
    for suite in suites:
        name, separator, test = suite.partition("::")
        path = (base / name).resolve()
        if not path.exists():
            raise UsageError(f"{given_in}: {name} does not exist. Give a pytest file or folder.")
        if path.is_file() and path.suffix != ".py":
            raise UsageError(f"{given_in}: {name} is no .py file. Give a pytest file or folder.")
        targets.append(f"{path}{separator}{test}")
        folders.append(path if path.is_dir() else path.parent)
    inside = all(folder.is_relative_to(base) for folder in folders)
    root = base if inside else Path(os.path.commonpath(folders))
    return Source(root, tuple(dict.fromkeys(targets)))


def digest_of_sources(sources: Sequence[Source]) -> str:
    """The same from a checkout and from the package, wherever either lies."""
    own = {
        path.relative_to(source.root).as_posix(): _hash(path)
        for source in sources
        if not source.builtin
        for path in _user_files(source)
    }
    chosen = [os.path.relpath(target, each.root) for each in sources for target in each.targets]
    return digest_of([_digest_of_builtin(), own, [Path(each).as_posix() for each in chosen]])


@functools.cache
def _digest_of_builtin() -> str:
    files = (path for path in _walk(resources.SUITES) if path.suffix in _SOURCE_SUFFIXES)
    return digest_of({path.relative_to(resources.SUITES).as_posix(): _hash(path) for path in files})


def _user_files(source: Source) -> Iterator[Path]:
    """A folder's whole contents, or the modules beside a file; and the conftest files above."""
    for target in source.targets:
        path = Path(target.partition("::")[0])
        yield from _walk(path) if path.is_dir() else path.parent.glob("*.py")
        above = (each / "conftest.py" for each in path.parents if each.is_relative_to(source.root))
        yield from filter(Path.is_file, above)


def _walk(top: Path) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(top):
        if "pyvenv.cfg" in names or RECORD_FILE in names or JUNIT_FILE in names:
            subfolders.clear()
            continue
        subfolders[:] = [name for name in subfolders if not name.startswith((".", "__pycache__"))]
        files = (Path(folder, name) for name in names if name[0] != "." and name != PAGE_FILE)
        yield from filter(Path.is_file, files)


def _hash(path: Path) -> str:
    if path.suffix in _SOURCE_SUFFIXES:  # git may check these out with either line end
        return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
    return sha256_of_file(path)
