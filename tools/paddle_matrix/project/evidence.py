"""What a result is evidence about: the suites, the project's files and the known issues."""

import functools
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from paddle_matrix import resources
from paddle_matrix.config.known_issues import Entry, digest_of_issues
from paddle_matrix.files import digest_of
from paddle_matrix.project.listing import TooLarge, project_folder
from paddle_matrix.project.snapshot import Snapshot, hash_of
from paddle_matrix.project.sources import Source
from paddle_matrix.text import printable_name

_BUILTIN_SUFFIXES = {".py", ".toml", ".ini", ".cc", ".cu", ".h"}
_TEST_FILES = ("test_*.py", "*_test.py", "conftest.py")
_MAX_NAMED_FILES = 500


class Evidence:
    """The same from a checkout and from the package, wherever either lies."""

    def __init__(self, sources: Sequence[Source], known_issues: Sequence[Entry]) -> None:
        self.project: Snapshot | None = None
        self.problem = ""  # why nothing can be proved about the project
        if own := next((source for source in sources if not source.builtin), None):
            folder = project_folder(own.root, own.home or own.root)
            try:
                self.project = Snapshot(folder, _test_files(own))
            except TooLarge as error:
                self.problem = f"{error}; list what its tests do not need in a .gitignore"
        hashes = self.project.hashes if self.project else {}
        chosen = [os.path.relpath(target, each.root) for each in sources for target in each.targets]
        self.digest = digest_of(
            [
                _digest_of_builtin(),
                os.urandom(16).hex() if self.problem else hashes,
                [Path(each).as_posix() for each in chosen],
                digest_of_issues(known_issues),
            ]
        )
        # For a result to keep, so that a refusal can name the file.
        small = len(hashes) <= _MAX_NAMED_FILES
        self.files = {printable_name(n): digest[:12] for n, digest in hashes.items() if small}

    def changed_since(self, files: Mapping[str, str]) -> list[str]:
        names = self.files.keys() | files.keys() if self.files and files else ()
        return sorted(name for name in names if self.files.get(name) != files.get(name))


def _test_files(source: Source) -> Iterator[Path]:
    """pytest runs them, ignored or not."""
    for target in source.targets:
        path = Path(target.partition("::")[0])
        yield from [path] if path.is_file() else ()
        for folder, subfolders, names in os.walk(path):
            if "pyvenv.cfg" in names:
                subfolders.clear()
            subfolders[:] = [name for name in subfolders if not name.startswith(".")]
            files = (Path(folder, name) for name in names)
            yield from (file for file in files if any(map(file.match, _TEST_FILES)))


@functools.cache
def _digest_of_builtin() -> str:
    suites = resources.SUITES
    files = (p for p in suites.rglob("[!.]*") if p.suffix in _BUILTIN_SUFFIXES and p.is_file())
    # Known issues count by their entries, without the words for people.
    counted = (path for path in files if path not in resources.BUILTIN_ISSUES)
    return digest_of({path.relative_to(suites).as_posix(): hash_of(path) for path in counted})
