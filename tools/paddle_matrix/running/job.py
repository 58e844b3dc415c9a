"""What to run in each cell of a run."""

import functools
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from paddle_matrix import resources
from paddle_matrix.config.cells import Cell
from paddle_matrix.config.known_issues import Entry, digest_of_issues, load_known_issues
from paddle_matrix.config.matrix import Matrix
from paddle_matrix.config.selectors import Facts
from paddle_matrix.files import digest_of
from paddle_matrix.results.model import SUITES, Case
from paddle_matrix.running.sources import Source, digest_of_sources
from paddle_matrix.text import printable

# Options that change only what pytest prints. Any other argument makes a run filtered.
_COSMETIC = ("-v", "-vv", "-vvv", "-q", "-s", "-l", "--showlocals", "--verbose", "--quiet")
_COSMETIC_PREFIXES = ("--tb=", "--durations=", "--color=")

Cases = dict[str, Case]


@dataclass(frozen=True)
class Job:
    matrix: Matrix
    sources: Sequence[Source]
    timeout: float
    kind: str = SUITES
    known_issues: Sequence[Entry] = ()
    pytest_arguments: Sequence[str] = ()
    retries: int = 0
    # How the run departs from the matrix's own suites. Sign-off refuses any of it.
    narrowed_by: Sequence[str] = ()
    # The words before and after the cell's id in the command that repeats it.
    command: Sequence[str] = ("paddle-matrix", "run")
    options: Sequence[str] = ()
    # For the jobs in `suites/jobs`: what they read, and how their results are to be taken.
    parameters: Mapping[str, object] = field(default_factory=dict)
    writer_of: Callable[[str], Facts | None] = lambda test: None
    amend: Callable[[Cell, str, Cases], Cases] = lambda cell, version, cases: cases

    @functools.cached_property
    def suites_digest(self) -> str:
        return suites_digest(self.sources, self.known_issues)

    @functools.cached_property
    def issues_in_force(self) -> list[Entry]:
        """The built-in entries are not about a user's files that happen to have the same names."""
        targets = (Path(target) for source in self.sources for target in source.targets)
        if any(target.is_relative_to(resources.SUITES) for target in targets):
            return list(self.known_issues)
        return [entry for entry in self.known_issues if entry.path != resources.KNOWN_ISSUES]

    @property
    def filters(self) -> list[str]:
        cosmetic = all(
            word in _COSMETIC or word.startswith(_COSMETIC_PREFIXES)
            for word in self.pytest_arguments
        )
        arguments = [] if cosmetic else [shlex.join(self.pytest_arguments)]
        return [printable(each) for each in (*self.narrowed_by, *arguments)]

    def command_for(self, cell: Cell) -> str:
        extra = ["--", *self.pytest_arguments] if self.pytest_arguments else []
        words = [*self.command, cell.id, *self.options, *extra]
        return printable(shlex.join(words))


def suites_digest(sources: Sequence[Source], known_issues: Sequence[Entry]) -> str:
    return digest_of([digest_of_sources(sources), digest_of_issues(known_issues)])


def known_issues_of(matrix: Matrix, more: Sequence[Path] = ()) -> list[Entry]:
    """The built-in entries, those of the files that the matrix names, and `more`."""
    own = [matrix.path.parent / name for name in matrix.file.known_issues]
    return load_known_issues([resources.KNOWN_ISSUES, *own, *more], matrix.file)
