"""What to run in each cell of a run."""

import functools
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from paddle_matrix import resources
from paddle_matrix.config.cells import Cell
from paddle_matrix.config.known_issues import Entry
from paddle_matrix.config.matrix import Matrix
from paddle_matrix.config.selectors import Facts
from paddle_matrix.errors import UsageError
from paddle_matrix.faults.judging import Judge
from paddle_matrix.faults.rejudging import digest_of_issues
from paddle_matrix.faults.workarounds import digest_of_workaround
from paddle_matrix.kinds import SUITES
from paddle_matrix.kinds.kind import Kind
from paddle_matrix.project.evidence import Evidence, digest_of_builtin
from paddle_matrix.project.sources import Source
from paddle_matrix.results.model import Coverage, IssuesUsed, TestResults
from paddle_matrix.running.repeating import Invocation
from paddle_matrix.text import printable, relative

# Options that change only what pytest prints. Any other argument makes a run filtered.
_COSMETIC = ("-v", "-vv", "-vvv", "-q", "-s", "-l", "--showlocals", "--verbose", "--quiet")
_COSMETIC_PREFIXES = ("--tb=", "--durations=", "--color=")
# Each cell starts with an empty cache of pytest's, and has no terminal.
_INSTEAD = {
    **dict.fromkeys(("--lf", "--last-failed"), "Use `run --failed` in its place."),
    **dict.fromkeys(("--pdb", "--trace"), "Give it to `run` on the command line, with one cell."),
}


@dataclass(frozen=True)
class Job:
    matrix: Matrix
    sources: Sequence[Source]
    timeout: float
    kind: Kind = SUITES
    known_issues: Sequence[Entry] = ()
    more_issues: Sequence[Path] = ()  # the command's own files of those
    ignores_issues: bool = False
    pytest_arguments: Sequence[str] = ()
    deselect: Sequence[str] = ()  # the matrix's patterns
    retries: int = 0
    other_suites: Sequence[str] = ()  # as given, in place of the matrix's
    narrowing: Sequence[str] = ()  # the command's other flags that choose its tests, as given
    invocation: Invocation = field(default_factory=Invocation)
    # For the jobs in `suites/jobs`: what they read, and how their results are to be taken.
    parameters: Mapping[str, object] = field(default_factory=dict)
    writers: Mapping[str, Facts] = field(default_factory=dict)  # by their cells' ids
    amend: Callable[[Cell, str, TestResults], TestResults] = lambda cell, version, cases: cases
    cover: Callable[[Cell, Path], Coverage | None] = lambda cell, log: None
    read_from: Mapping[str, str] = field(default_factory=dict)  # for `Record.writers`
    runs_workarounds: bool = False
    exchanging: str = ""  # "write" or "read": what becomes of the tests that use `@saved`
    split: bool = False  # `-j` divides each cell's tests, and the cells run one after another

    def require_supervisable(self) -> None:
        for word in (*self.matrix.file.pytest_args, *self.pytest_arguments):
            if word in _INSTEAD:
                raise UsageError(
                    f"pytest's {word} cannot work in a supervised cell. {_INSTEAD[word]}"
                )

    @functools.cached_property
    def evidence(self) -> Evidence:
        return Evidence(self.matrix, self.sources, self.known_issues, self.invocation.results)

    @functools.cached_property
    def runs_builtin(self) -> bool:
        """The built-in entries are not about a user's files that happen to have the same names."""
        targets = (Path(target) for source in self.sources for target in source.targets)
        return any(target.is_relative_to(resources.SUITES) for target in targets)

    def judge_in(self, cell: Cell, observed: Mapping[str, Any]) -> Judge:
        entries, builtin = self.known_issues, self.runs_builtin
        return Judge(entries, cell.axes, observed, self.writers, builtin=builtin)

    @functools.cached_property
    def issues_digest(self) -> str:
        return digest_of_issues(self.known_issues)

    @functools.cached_property
    def _workarounds(self) -> dict[str, str]:
        return {e.issue.id: digest_of_workaround(e) for e in self.known_issues if e.issue.cure}

    def issues_used(self, cell: Cell) -> IssuesUsed:
        is_packaged = self.matrix.path == resources.DEFAULT_MATRIX
        can_resume = self.kind.resumes and not self.pytest_arguments
        return IssuesUsed(
            self.issues_digest,
            digest_of_builtin(),
            self.runs_builtin,
            matrix="" if is_packaged else printable(relative(self.matrix.path).as_posix()),
            matrix_has_issues=bool(self.matrix.file.known_issues),
            given=[printable(relative(path).as_posix()) for path in self.more_issues],
            ignored=self.ignores_issues,
            resume=self.invocation.resuming(cell.id) if can_resume else "",
            place=cell.device.place,
            workarounds=self._workarounds if self.runs_workarounds else None,
            writers={
                name: {axis: list(values) for axis, values in facts.items()}
                for name, facts in self.writers.items()
            },
        )

    def arguments_for(self, source: Source) -> list[str]:
        of_matrix = [] if source.builtin else self.matrix.file.pytest_args
        return [*source.pytest_arguments(), *of_matrix, *self.pytest_arguments]

    @property
    def filters(self) -> list[str]:
        """How the command departs from the matrix's own suites. Sign-off refuses any of it."""
        cosmetic = all(
            word in _COSMETIC or word.startswith(_COSMETIC_PREFIXES)
            for word in self.pytest_arguments
        )
        arguments = [] if cosmetic else [shlex.join(self.pytest_arguments)]
        suites = (f"--suite {each}" for each in self.other_suites)
        return [printable(each) for each in (*suites, *self.narrowing, *arguments)]
