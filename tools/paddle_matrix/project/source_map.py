"""The way back from a line that ran in a cell to that line in the project."""

import filecmp
import functools
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

# As pytest prints a frame, as Python does, and as the stack of a crash or a hang has it.
_FRAME = re.compile(r'(?m)^(.+?\.py):(\d+):(?: |$)|^(?:E )?\s*File "(.+?\.py)", line (\d+)')
_INNERMOST_FIRST = "(most recent call first)"


class SourceMap:
    """`files` are the project's, by their names in `folder`. `sites` hold installed copies."""

    def __init__(self, folder: Path, files: Iterable[str], sites: Sequence[Path]) -> None:
        self._folder, self._sites = folder, sites
        self._files = {name for name in files if name.endswith(".py") and "../" not in name}

    @functools.cached_property
    def installed(self) -> dict[Path, Path]:
        """The project's file for each installed one that is a copy of it."""
        found = {}
        for name in sorted(self._files, key=len, reverse=True):  # src/a.py, and not build/lib/a.py
            parts, source = Path(name).parts, self._folder / name
            endings = (Path(*parts[at:]) for at in range(len(parts)))
            copies = (site / ending for ending in endings for site in self._sites)
            copy = next((each for each in copies if _is_copy(each, source)), None)
            if copy:
                found[copy.resolve()] = source
        return found

    def location(self, trace: str, start: Path) -> str:
        """The project's innermost frame, as in `mylib/io.py:12`. Paths begin at `start`."""
        before, _, stack = trace.partition(_INNERMOST_FIRST)
        for frame in (*_FRAME.findall(stack), *reversed(_FRAME.findall(before))):
            path = Path(os.path.normpath(start / (frame[0] or frame[2])))
            if name := self._name_of(path) or self._name_of(self._source_of(path)):
                return f"{name}:{frame[1] or frame[3]}"
        return ""

    def _source_of(self, path: Path) -> Path:
        return self.installed.get(Path(os.path.realpath(path)), path)

    def _name_of(self, path: Path) -> str:
        is_inside = path.is_relative_to(self._folder)
        name = path.relative_to(self._folder).as_posix() if is_inside else ""
        return name if name in self._files else ""


def _is_copy(copy: Path, source: Path) -> bool:
    return copy.is_file() and source.is_file() and filecmp.cmp(copy, source, shallow=False)
