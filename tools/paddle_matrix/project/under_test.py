"""The project's own packages and requirements files, read as they are now."""

import contextlib
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from paddle_matrix.config.packages import LocalEntry, local_entry
from paddle_matrix.errors import UsageError
from paddle_matrix.files import MIB, digest_of, read_text, sha256_of_file
from paddle_matrix.project.hashing import hashes_of
from paddle_matrix.project.listing import TooLarge, list_files, without_litter
from paddle_matrix.project.package_files import package_files

MAX_NESTING = 20

_MAX_REQUIREMENTS_SIZE = 8 * MIB
_BUILD_FILES = ("pyproject.toml", "setup.py")
_OPTION_WITH_PATH = re.compile(r"(-c|--constraint|-f|--find-links)[=\s]\s*(?!\w+://)(\S.*)")


@dataclass(frozen=True)
class _Package:
    entry: LocalEntry
    path: Path
    files: Sequence[Path]  # of a folder


@dataclass
class UnderTest:
    """Raises UsageError where one of `entries` cannot be installed as it is written."""

    entries: Sequence[str]
    matrix: Path
    hashes: dict[str, str] = field(default_factory=dict)  # by entry
    files: set[Path] = field(default_factory=set)  # that those are of
    _packages: list[_Package] = field(default_factory=list)
    _lines: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        for written in self.entries:
            entry = local_entry(written)
            assert entry is not None
            try:
                self.hashes[written] = self._add(entry, self._home, 0)
            except (UsageError, TooLarge) as error:
                raise UsageError(f"{self.matrix}: packages: {written!r}: {error}") from None

    def stage(self, folder: Path) -> str:
        """Copy the packages there, and return a requirements file's text that installs it all.

        A build of the copy sees nothing that is ignored, or that an earlier build left.
        """
        lines = list(self._lines)
        for path, place in self._places.items():
            _copy(next(each for each in self._packages if each.path == path), folder / place)
        for package in self._packages:
            entry, uri = package.entry, (folder / self._places[package.path]).as_uri()
            line = f"{entry.name}{entry.extras} @ {uri}" if entry.name else uri + entry.extras
            lines.append(f"{line} ; {entry.marker}" if entry.marker else line)
        return "\n".join(lines) + "\n"

    def as_installed(self, origins: Mapping[str, str]) -> tuple[str, list[str]]:
        """The same requirements with each package by its name, and those names.

        `origins` has the URL that each package of an environment was installed from.
        """
        lines, names = list(self._lines), []
        for package in self._packages:
            ending = f"/{self._places[package.path].as_posix()}"
            for name, url in origins.items():
                if url.startswith("file:") and unquote(url).rstrip("/").endswith(ending):
                    lines.append(name + package.entry.extras)
                    names.append(name)
        return "\n".join(lines) + "\n", names

    @property
    def _places(self) -> dict[Path, Path]:
        """Of the staged copies. uv takes two copies of one package for a conflict."""
        paths = dict.fromkeys(package.path for package in self._packages)
        return {path: Path(str(number), path.name) for number, path in enumerate(paths)}

    @property
    def _home(self) -> Path:
        return self.matrix.resolve().parent

    def _add(self, entry: LocalEntry, base: Path, depth: int) -> str:
        path = (base / Path(entry.path).expanduser()).resolve()
        if not path.exists():
            raise UsageError(f"{path} does not exist. Give its path from the matrix file.")
        if path.is_file():
            self.files.add(path)
        if entry.is_requirements:
            return self._add_requirements(path, depth)
        if path.is_file():
            self._packages.append(_Package(entry, path, ()))
            return sha256_of_file(path)
        if not any((path / name).is_file() for name in _BUILD_FILES):
            raise UsageError(f"{path} has no pyproject.toml or setup.py. Give a package's folder.")
        files = package_files(path)
        self._packages.append(_Package(entry, path, [each.relative_to(path) for each in files]))
        # A build may ask git whether any file is gone, so the matrix is copied. But a new waiver
        # in it makes no new package.
        return self._digest(files - {self.matrix.resolve()}, path)

    def _digest(self, files: Iterable[Path], folder: Path) -> str:
        hashes = hashes_of(without_litter(files, folder))
        self.files.update(hashes)
        return digest_of({path.relative_to(folder).as_posix(): hashes[path] for path in hashes})

    def _add_requirements(self, path: Path, depth: int) -> str:
        if depth > MAX_NESTING:
            raise UsageError(f"{path}: is included over {MAX_NESTING} deep. Remove the loop.")
        hashed = []
        for line in _logical_lines(path):
            hashed.append(line)
            # As in pip: a file is found from the file that names it, a package from the project.
            if option := _OPTION_WITH_PATH.fullmatch(line):
                named = (path.parent / option[2]).resolve()
                self._lines.append(f"{option[1]} {named.as_uri()}")
                is_file = option[1] in ("-c", "--constraint")
                found = [named] if is_file else list_files(named)
                hashed += _logical_lines(named) if is_file else []
                hashed.append(self._digest(found, named.parent))
            elif entry := local_entry(line.partition(" --hash")[0]):
                base = path.parent if entry.is_requirements else self._home
                hashed.append(self._add(entry, base, depth + 1))
            else:
                self._lines.append(line)
        return digest_of(hashed)


def _logical_lines(path: Path) -> list[str]:
    text = re.sub(r"(?m)(^|\s)#.*", "", read_text(path, limit=_MAX_REQUIREMENTS_SIZE))
    return [line.strip() for line in text.replace("\\\n", " ").splitlines() if line.strip()]


def _copy(package: _Package, copy: Path) -> None:
    copy.parent.mkdir(parents=True)
    if package.path.is_file():
        shutil.copy(package.path, copy)
        return
    for name in package.files:
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(FileNotFoundError):  # a result that another cell has replaced
            shutil.copy(package.path / name, copy / name)
    # Build backends read the version from git. A file of this form stands for its folder.
    git = package.path / ".git"
    if git.is_file():
        git = package.path / git.read_text("utf-8").removeprefix("gitdir:").strip()
    if git.is_dir():
        (copy / ".git").write_text(f"gitdir: {git}\n", "utf-8")
