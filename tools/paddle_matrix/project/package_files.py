"""The files that go into a package of the user's. Its build is given these and no others."""

import fnmatch
import re
from collections.abc import Collection
from pathlib import Path

from paddle_matrix.project.listing import list_files, tracked_files

_BUILD_SETTINGS = ("pyproject.toml", "setup.py", "setup.cfg", "MANIFEST.in", "CMakeLists.txt")
# What build backends read without being told to.
_USUAL_NAMES = """
    *.py *.pyi *.pyx *.c *.cc *.cpp *.cu *.h *.hpp src readme* licen[cs]e* copying* notice* authors*
    requirements*.txt cargo.* meson* makefile hatch.toml
"""
_USUAL = re.compile("|".join(map(fnmatch.translate, _USUAL_NAMES.split())), re.IGNORECASE)
_TEST_FOLDERS = {"test", "tests"}


def package_files(folder: Path) -> set[Path]:
    """Those that git tracks. Of the others that it does not ignore, those that a build would take.

    So a log, or a folder of results, is no part of the package. Raises TooLarge.
    """
    tracked = {each for each in tracked_files(folder) if each.is_file()}
    others = {each.relative_to(folder) for each in list_files(folder) if each not in tracked}
    everything = [*others, *(each.relative_to(folder) for each in tracked)]
    packages = {each.parts[0] for each in everything if each.name == "__init__.py"}
    named = {*_BUILD_SETTINGS, *packages, *_named_in_settings(folder, {e.parts[0] for e in others})}

    def is_taken(file: Path) -> bool:
        if not _TEST_FOLDERS.isdisjoint(file.parts[:-1]) and file.suffix != ".py":
            return False
        return file.parts[0] in named or bool(_USUAL.match(file.parts[0]))

    return tracked | {folder / each for each in others if is_taken(each)}


def _named_in_settings(folder: Path, names: Collection[str]) -> set[str]:
    """A path's first part, or a package's name, as the build's settings spell it."""
    spelled = set()
    for file in filter(Path.is_file, (folder / name for name in _BUILD_SETTINGS)):
        text = re.sub(r"(?m)#.*|^description\b.*", "", file.read_text("utf-8", "replace"))
        spelled.update(re.findall(r"[\w.-]+", text))
    as_modules = {word.replace("-", "_").partition(".")[0] for word in spelled}
    return {name for name in names if name in spelled or name in as_modules}
