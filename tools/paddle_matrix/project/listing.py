"""Which files make up a project: the same in every copy of one checkout."""

import fnmatch
import functools
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from paddle_matrix.project.git import ask_git

MAX_FILES = 200_000

_SETTINGS = ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "pytest.ini", "pytest.toml")
# What version control, interpreters, editors and tools leave about, ignored or not.
_LITTER_NAMES = """
    .git .hg .svn __pycache__ *.py[co] *.egg-info .eggs .nox .tox .hypothesis .coverage .coverage.*
    .*_cache node_modules .ipynb_checkpoints .idea .vscode *~ .*.sw? .#* .DS_Store ._* __MACOSX
    Thumbs.db .paddle-matrix .locks .latest .lock .*.partial .partial-*
"""
_LITTER = re.compile("|".join(map(fnmatch.translate, _LITTER_NAMES.split())))
_SIGNS_OF_A_CACHE = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")

_Ignored = Callable[[Path, bool], bool]


class TooLarge(Exception):
    """The message says which limit a project is over."""


def project_folder(tests: Path, home: Path) -> Path:
    """The checkout that holds the tests. `home` is where their paths were given."""
    lineage = [tests, *tests.parents]
    checkout = next((folder for folder in lineage if (folder / ".git").exists()), None)
    if checkout and _git(tests, "ls-files") != set():  # and not merely a folder lying in one
        return checkout
    # With no sign of a project, what lies beside a folder of tests is the most that they need.
    nearest = next((f for f in lineage[:3] if any((f / n).is_file() for n in _SETTINGS)), None)
    if nearest:
        return nearest
    while (tests / "__init__.py").is_file() and tests != tests.parent:
        tests = tests.parent  # pytest puts a package's parent on the import path
    beside_home = tests != home and home.parent == tests.parent
    return tests.parent if beside_home or tests.name.lower() in ("test", "tests") else tests


def list_files(top: Path) -> Iterator[Path]:
    """All that is not ignored, by git or else by the .gitignore files."""
    return walk(top, _ignored_by_git(top) or _ignored_by_files())


def walk(top: Path, ignored: _Ignored) -> Iterator[Path]:
    """Without environments and caches. Links are followed."""
    for count, path in enumerate(_walk(top, ignored, ())):
        if count == MAX_FILES:
            raise TooLarge(f"{top} holds more than the limit of {MAX_FILES} files")
        yield path


def tracked_files(top: Path) -> set[Path]:
    tracked = _git(top, "ls-files", "--recurse-submodules") or set()
    if len(tracked) > MAX_FILES:
        raise TooLarge(f"{top} holds more than the limit of {MAX_FILES} files")
    return tracked


def without_litter(paths: Iterable[Path], top: Path) -> list[Path]:
    """Those in no environment or cache below `top`, and that are no editor's files."""

    @functools.cache
    def is_litter(folder: Path) -> bool:
        if folder == top or folder == folder.parent:
            return False
        is_cache = any(os.path.lexists(folder / sign) for sign in _SIGNS_OF_A_CACHE)
        return is_cache or bool(_LITTER.match(folder.name)) or is_litter(folder.parent)

    return [path for path in paths if not _LITTER.match(path.name) and not is_litter(path.parent)]


def _walk(folder: Path, ignored: _Ignored, above: Sequence[Path]) -> Iterator[Path]:
    real = folder.resolve()
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:  # the tests cannot read it either
        return
    names = {entry.name for entry in entries}
    if above:
        is_loop = any(each.is_relative_to(real) for each in above)
        if is_loop or not names.isdisjoint(_SIGNS_OF_A_CACHE):
            return
    for entry in entries:
        path = folder / entry.name
        if _LITTER.match(entry.name) or ignored(path, entry.is_dir()):
            continue
        if entry.is_dir():
            yield from _walk(path, ignored, (*above, real))
        elif entry.is_file():
            yield path


def _ignored_by_git(top: Path) -> _Ignored | None:
    if not _git(top, "ls-files"):
        return None
    paths = _git(top, "ls-files", "--others", "--ignored", "--exclude-standard", "--directory")
    if paths is None:
        return None
    # `tracked_files` has a submodule's files, and git would not say what is ignored in it.
    return lambda path, is_folder: path in paths or (is_folder and (path / ".git").exists())


def _ignored_by_files() -> _Ignored:
    import pathspec

    rules: dict[Path, pathspec.GitIgnoreSpec | None] = {}

    def ignored(path: Path, is_folder: bool) -> bool:
        if path.parent not in rules:
            file = path.parent / ".gitignore"
            lines = file.read_text("utf-8-sig", "replace").splitlines() if file.is_file() else []
            rules[path.parent] = pathspec.GitIgnoreSpec.from_lines(lines) if lines else None
        for folder in path.parents:  # the nearest file that has a say decides
            if spec := rules.get(folder):
                name = path.relative_to(folder).as_posix() + ("/" if is_folder else "")
                if (verdict := spec.check_file(name).include) is not None:
                    return verdict
        return False

    return ignored


def _git(folder: Path, *arguments: str) -> set[Path] | None:
    """The paths that git prints, or None where it gives no answer."""
    said = ask_git(folder, *arguments, "-z")
    return None if said is None else {folder / name for name in said.split("\0") if name}
