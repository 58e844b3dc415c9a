"""The files that pytest would take as tests, as a conftest or as its settings."""

import contextlib
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from paddle_matrix.errors import UsageError
from paddle_matrix.project.listing import walk
from paddle_matrix.project.sources import Source
from paddle_matrix.project.survey import PYTEST_FILES, pytest_settings, words_of

_CONFTEST = "conftest.py"
_DEFAULTS = {
    "python_files": ["test_*.py", "*_test.py"],
    "norecursedirs": ["*.egg", ".*", "_darcs", "build", "CVS", "dist", "node_modules", "venv"],
}


def pytest_files(source: Source, project: Path, arguments: Sequence[str]) -> Iterator[Path]:
    """Whether git ignores them or not. Some may not exist."""
    for target in (Path(each.partition("::")[0]) for each in source.targets):
        folders = [each for each in (target, *target.parents) if each.is_relative_to(project)]
        yield from (folder / name for folder in folders for name in (_CONFTEST, *PYTEST_FILES))
        yield target
        yield from _tests_in(target, _settings(folders, arguments), arguments)


def _tests_in(
    folder: Path, settings: dict[str, list[str]], arguments: Sequence[str]
) -> Iterator[Path]:
    doctests = re.findall(r"--doctest-glob[= ](\S+)", " ".join(arguments)) or ["test*.txt"]
    patterns = [_CONFTEST, *settings["python_files"], *doctests]
    if "--doctest-modules" in arguments:
        patterns.append("*.py")

    def is_passed_over(path: Path, is_folder: bool) -> bool:
        if is_folder:
            return any(map(path.match, settings["norecursedirs"]))
        return not any(map(path.match, patterns))

    return walk(folder, is_passed_over)


def _settings(folders: Sequence[Path], arguments: Sequence[str]) -> dict[str, list[str]]:
    settings = dict(_DEFAULTS)
    with contextlib.suppress(UsageError, ValueError):  # pytest will say what is wrong with them
        found = next(filter(None, map(pytest_settings, folders)), {})
        settings |= {name: words_of(found[name]) for name in _DEFAULTS if name in found}
        for word in arguments:  # as in `-o python_files=check_*.py`
            name, _, value = word.removeprefix("--override-ini=").removeprefix("-o").partition("=")
            if name in _DEFAULTS:
                settings[name] = shlex.split(value)
    return settings
