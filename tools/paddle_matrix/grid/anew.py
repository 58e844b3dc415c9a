"""Judges the results that were found by today's known issues. Their files stay as written."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from paddle_matrix import resources
from paddle_matrix.config.known_issues import Entry, known_issues_of
from paddle_matrix.config.matrix import Matrix, load_matrix
from paddle_matrix.faults.rejudging import digest_of_issues, rejudged
from paddle_matrix.kinds import KINDS
from paddle_matrix.project.evidence import digest_of_builtin
from paddle_matrix.results.discovery import Found
from paddle_matrix.results.model import IssuesUsed, JudgedAnew, Result
from paddle_matrix.text import command_line, flag, some_of


@dataclass
class Rejudger:
    """Each result gets the files and flags that it ran with, and then the command's own."""

    matrix: Path | None = None  # in place of each result's own
    more: Sequence[Path] = ()
    ignore: bool = False
    entries: list[Entry] = field(default_factory=list)  # all that it has judged by

    def __post_init__(self) -> None:
        self._load_matrix = functools.cache(load_matrix)
        self._entries_in = functools.cache(self._read_entries)

    def judge(self, found: Sequence[Found]) -> list[Found]:
        return [self._judge(each) for each in found]

    def _judge(self, found: Found) -> Found:
        record, cases = found.report.record, found.report.cases
        if not (record and record.issues_used and cases) or found.report.problem:
            return found
        used = record.issues_used
        # Another version's entries are about other tests.
        kind = KINDS.get(record.kind)
        if used.suites != digest_of_builtin() or not (kind and kind.is_judged_anew):
            return found
        matrix, absent = self._matrix_of(used)
        given = [Path(name) for name in used.given if Path(name).is_file()]
        absent += [name for name in used.given if Path(name) not in given]
        entries, digest = self._entries_in(matrix, *given, *self.more, ignore=used.ignored)
        if absent and digest != used.digest and not (self.ignore or used.ignored):
            problem = f"it ran with the known issues of {some_of(absent)}, which is not here"
            return replace(found, anew=JudgedAnew(problem=problem))
        now = rejudged(Result(record, cases), entries, digest)
        added = flag("--known-issues", *(each for each in self.more if each not in given))
        resume = used.resume and f"{used.resume} {command_line(added)}".strip()
        report = replace(found.report, record=now.result.record, cases=now.result.cases)
        anew = JudgedAnew(now.stored, now.awaiting, resume if now.awaiting else "")
        return replace(found, report=report, written=record, anew=anew)

    def _matrix_of(self, used: IssuesUsed) -> tuple[Path | None, list[str]]:
        """And what is absent, if that matters."""
        if self.matrix or not used.matrix:
            return self.matrix, []
        if Path(used.matrix).is_file():
            return Path(used.matrix), []
        return resources.DEFAULT_MATRIX, [used.matrix] if used.matrix_has_issues else []

    def _read_entries(
        self, matrix_file: Path | None, *more: Path, ignore: bool
    ) -> tuple[list[Entry], str]:
        matrix: Matrix = self._load_matrix(matrix_file)
        entries = [] if ignore or self.ignore else known_issues_of(matrix, more)
        self.entries += entries
        return entries, digest_of_issues(entries)
