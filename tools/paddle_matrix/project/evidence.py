"""What a result is evidence about: the suites, and the project's files.

A file counts by what it is used for, and never by what it holds: git tracks it, it goes into one
of the user's packages, pytest would take it, or the run read it.
"""

import contextlib
import functools
import os
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from paddle_matrix import resources
from paddle_matrix.config.known_issues import Entry
from paddle_matrix.config.matrix import Matrix
from paddle_matrix.errors import UsageError
from paddle_matrix.files import digest_of
from paddle_matrix.project.hashing import Stamp, hashes_of, stamp_of
from paddle_matrix.project.listing import TooLarge, project_folder, tracked_files, without_litter
from paddle_matrix.project.pytest_files import pytest_files
from paddle_matrix.project.sources import Source
from paddle_matrix.project.under_test import UnderTest
from paddle_matrix.results.model import ProjectFiles
from paddle_matrix.results.store import is_result_file
from paddle_matrix.text import printable_name

MAX_UNTRACKED = 20_000
_MAX_NAMED_FILES = 500
_BUILTIN_SUFFIXES = {".py", ".toml", ".json", ".ini", ".cc", ".cu", ".h"}
_CHANGED_DURING_RUN = "changed"  # in place of a hash


@dataclass
class FileUses:
    """What a cell's tests did with the project's files."""

    read: dict[Path, Stamp] = field(default_factory=dict)  # each as it was when it was first read
    written: set[Path] = field(default_factory=set)  # or only opened for that


class Evidence:
    """As it is now. The same from a checkout and from the package, wherever either lies."""

    def __init__(
        self,
        matrix: Matrix,
        sources: Sequence[Source],
        known_issues: Sequence[Entry],
        results: Path | None = None,
    ) -> None:
        self._matrix, self._began = matrix, time.time_ns()
        self._own = own = next((source for source in sources if not source.builtin), None)
        home = matrix.path.resolve().parent
        self.folder = project_folder(own.root, own.home or own.root) if own else home
        chosen = [os.path.relpath(target, each.root) for each in sources for target in each.targets]
        targets = [Path(each).as_posix() for each in chosen]
        self.suites = digest_of([digest_of_builtin(), targets])

        self.problem = ""  # why nothing can be proved about the project
        self.tracked: set[str] = set()
        self.for_pytest: set[str] = set()
        self._hashes: dict[str, str] = {}
        self._of_packages: dict[str, set[str]] = {}
        # The matrix has a digest of its own, and results are judged anew by the known issues.
        settings = {matrix.path, *(path for entry in known_issues for path in entry.files)}
        inside = (path for path in map(Path.resolve, settings) if path.is_relative_to(self.folder))
        self.uncounted = set(map(self.name_of, inside))
        if own:
            try:
                self._list(own, results)
            except TooLarge as error:
                self.problem = str(error)
        counted = {name: each for name, each in self._hashes.items() if name not in self.uncounted}
        self.digest = digest_of([self.suites, os.urandom(16).hex() if self.problem else counted])

    def name_of(self, path: Path) -> str:
        return printable_name(Path(os.path.relpath(path, self.folder)).as_posix())

    def hashes(self, names: Iterable[str]) -> dict[str, str]:
        """Of those that exist, each as it was when it was first asked for."""
        names = set(names)
        self._hash(self.folder / name for name in names - self._hashes.keys())
        return {name: self._hashes[name] for name in sorted(names) if name in self._hashes}

    def package_files(self, entries: Sequence[str]) -> set[str]:
        """Of an entry that cannot be installed, none: its cell is broken, or its file absent."""
        for entry in entries:
            if entry not in self._of_packages:
                try:
                    files = UnderTest([entry], self._matrix.path).files
                except UsageError:
                    files = set()
                self._of_packages[entry] = self._hash(files)
        return {name for entry in entries for name in self._of_packages[entry]}

    def after_run(
        self, entries: Sequence[str], uses: FileUses
    ) -> tuple[ProjectFiles | None, dict[str, str]]:
        """For a cell's record: its `project` and `project_files`. `entries` are its packages."""
        if not self._own and not entries:
            return None, {}
        listed = self.tracked | self.for_pytest | self.package_files(entries)
        uncounted = self.uncounted | self._written(listed, entries, uses)
        untracked = self.hashes(listed - self.tracked - uncounted)
        problem = self.problem
        try:
            untracked |= self._also_read(listed | uncounted, uses)
        except TooLarge as error:
            problem = str(error)
        if len(untracked) > MAX_UNTRACKED:
            problem = f"it used over {MAX_UNTRACKED} files that git does not track"
        if problem:
            return ProjectFiles(self.suites, problem=problem), {}
        counted = sorted(self.tracked - self.uncounted)
        tracked = {name: self._hashes[name] for name in counted if name in self._hashes}
        as_they_began = {name: tracked.get(name, "") for name in sorted(uncounted)}
        files = ProjectFiles(
            self.suites, digest_of(tracked) if tracked else "", untracked, as_they_began
        )
        return files, tracked if len(tracked) <= _MAX_NAMED_FILES else {}

    def _list(self, own: Source, results: Path | None) -> None:
        tracked = without_litter(tracked_files(self.folder), self.folder)
        if results:
            place = results.resolve()
            inside = (each for each in tracked if each.is_relative_to(place))
            ours = (e for e in inside if is_result_file(e.relative_to(place), self._matrix.by_id))
            self.uncounted.update(map(self.name_of, ours))
        self.tracked = set(map(self.name_of, tracked))
        self._hash(tracked)
        self.for_pytest = self._hash(pytest_files(own, self.folder, self._matrix.file.pytest_args))

    def _hash(self, paths: Iterable[Path]) -> set[str]:
        """The names of those that exist."""
        names = {path: self.name_of(path) for path in paths}
        found = hashes_of(path for path, name in names.items() if name not in self._hashes)
        self._hashes |= {names[path]: each for path, each in found.items()}
        return {name for name in names.values() if name in self._hashes}

    def _written(self, listed: set[str], entries: Sequence[str], uses: FileUses) -> set[str]:
        """What the run wrote, of the files that would count otherwise."""
        names = {path: self.name_of(path) for path in without_litter(uses.written, self.folder)}
        would_count, written = set(listed), set()
        with contextlib.suppress(TooLarge):
            if not listed.issuperset(names.values()):
                now = Evidence(self._matrix, [self._own] if self._own else [], [])
                would_count |= now.for_pytest | now.package_files(entries)
            names = {path: name for path, name in names.items() if name in would_count}
            left = hashes_of(names)
            for path, name in names.items():
                # A test that reads a file, and leaves the same in it, depends on it.
                was_read = path in uses.read and not self._is_new(uses.read[path])
                is_replaced = not was_read and self._is_new(stamp_of(path))
                if is_replaced or left.get(path) != self._hashes.get(name):
                    written.add(name)
        return written

    def _is_new(self, stamp: Stamp | None) -> bool:
        return stamp is not None and self._began <= stamp[1] <= time.time_ns()

    def _also_read(self, listed: set[str], uses: FileUses) -> dict[str, str]:
        read = {}
        for path in without_litter(uses.read, self.folder):
            stamp, now = uses.read[path], stamp_of(path)
            is_new = self._is_new(stamp)
            # Another cell, a child process or C++ code writes unseen. It is people who write code.
            is_written = is_new and path.suffix != ".py"
            is_written |= path in uses.written and (is_new or now != stamp)
            if self.name_of(path) not in listed and not is_written:
                read[path] = now == stamp
        hashes = hashes_of(path for path, is_as_read in read.items() if is_as_read)
        return {self.name_of(path): hashes.get(path, _CHANGED_DURING_RUN) for path in sorted(read)}


@functools.cache
def digest_of_builtin() -> str:
    suites = resources.SUITES
    files = (p for p in suites.rglob("[!.]*") if p.suffix in _BUILTIN_SUFFIXES)
    of_issues = {*resources.BUILTIN_FILES, *resources.REPRODUCERS.glob("*")}
    hashes = hashes_of(path for path in files if path not in of_issues)
    return digest_of({path.relative_to(suites).as_posix(): each for path, each in hashes.items()})
