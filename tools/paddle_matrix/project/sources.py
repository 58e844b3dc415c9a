"""Where a run's tests come from."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from paddle_matrix import resources
from paddle_matrix.config.matrix import Matrix
from paddle_matrix.config.schema import BUILTIN_SUITES
from paddle_matrix.errors import UsageError


@dataclass(frozen=True)
class Source:
    """Tests that one pytest process can run. Their ids are relative to `root`."""

    root: Path
    targets: tuple[str, ...]  # absolute paths, perhaps followed by ::name
    builtin: bool = False
    home: Path | None = None  # the folder from which a user's paths were given

    def pytest_arguments(self) -> list[str]:
        """For a pytest that starts in `root`."""
        # A project's `addopts` could filter the tests, or ask for plug-ins that no cell has.
        own = ["-c", str(resources.SUITES / "pytest.ini")] if self.builtin else ["-o", "addopts="]
        parts = (target.partition("::") for target in self.targets)
        paths = (f"./{os.path.relpath(path, self.root)}{mark}{test}" for path, mark, test in parts)
        return [*own, "--rootdir=.", *paths]


def builtin_source(*parts: str) -> Source:
    return Source(resources.ROOT, (str(resources.SUITES.joinpath(*parts)),), builtin=True)


def sources_of(matrix: Matrix) -> list[Source]:
    """What the matrix's `suites` key names."""
    return named_sources(matrix, "suites", matrix.file.suites, builtin_source())


def named_sources(matrix: Matrix, key: str, suites: Sequence[str], builtin: Source) -> list[Source]:
    own = [suite for suite in suites if suite != BUILTIN_SUITES]
    sources = [builtin] if BUILTIN_SUITES in suites else []
    if own:
        sources.append(user_source(own, matrix.path.parent, f"{matrix.path}: {key}"))
    return sources


def user_source(suites: Sequence[str], base: Path, given_in: str) -> Source:
    base = base.resolve()
    targets, folders = [], []
    for suite in suites:
        name, separator, test = suite.partition("::")
        path = Path(os.path.abspath(base / name))  # noqa: PTH100 (a link has its own conftest)
        if not path.is_relative_to(base):  # the tests will know their own folder by its real name
            path = path.resolve() if path.is_dir() else path.parent.resolve() / path.name
        if not path.exists():
            raise UsageError(f"{given_in}: {name} does not exist. Give a pytest file or folder.")
        if path.is_file() and path.suffix != ".py":
            raise UsageError(f"{given_in}: {name} is no .py file. Give a pytest file or folder.")
        targets.append(f"{path}{separator}{test}")
        folders.append(path if path.is_dir() else path.parent)
    inside = all(folder.is_relative_to(base) for folder in folders)
    root = base if inside else Path(os.path.commonpath(folders))
    return Source(root, tuple(dict.fromkeys(targets)), home=base)
