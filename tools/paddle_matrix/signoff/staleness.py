"""Whether a result is about today's wheel, matrix, suites and project."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import Version

from paddle_matrix.config.candidate import WheelFile
from paddle_matrix.config.cells import Cell
from paddle_matrix.config.known_issues import Entry
from paddle_matrix.config.matrix import Matrix
from paddle_matrix.errors import UsageError
from paddle_matrix.grid.model import Grid
from paddle_matrix.kinds import KINDS
from paddle_matrix.project.changes import changes_since
from paddle_matrix.project.evidence import Evidence
from paddle_matrix.project.sources import user_source
from paddle_matrix.results.model import Record
from paddle_matrix.signoff.requirements import Requirements


class CurrentInputs:
    def __init__(
        self,
        grid: Grid,
        required: Requirements,
        known: Sequence[Entry],
        wheels: Sequence[WheelFile],
    ) -> None:
        self._matrix = required.matrix
        self._subject, self._wheels = required.subject, wheels
        self._known = known
        self._records = [record for column in grid.columns for record in column.records.values()]
        self._evidence: dict[tuple[str, ...], Evidence] = {}
        self.absent: dict[str, str] = {}  # of the results that were asked about

    def differences(self, cell: Cell, record: Record) -> Iterator[str]:
        if record.kind not in KINDS:
            yield f"this tool knows no results of the kind {record.kind!r}"
            return
        changes = changes_since(
            record, self._evidence_for(record), cell.local_packages, self._records
        )
        self.absent |= changes.absent
        if changes.problem:
            yield changes.problem
        if record.quick and not self._matrix.is_quick:
            yield "it ran the quick plan, and this sign-off is for the whole one"
        elif record.matrix_digest != KINDS[record.kind].matrix_digest(self._plan_of(record), cell):
            yield f"it ran with other settings than the matrix in {self._matrix.path} has now"
        yield from self._other_wheel(cell, record)

    def _plan_of(self, record: Record) -> Matrix:
        return self._matrix if record.quick else self._matrix.whole_plan()

    def _evidence_for(self, record: Record) -> Evidence:
        """Also for a filtered run, since a waiver may let that through."""
        key = record.kind, *record.other_suites
        if key not in self._evidence:
            sources = KINDS[record.kind].sources(self._matrix)
            with contextlib.suppress(UsageError):  # they are gone, so the digest will differ
                if record.other_suites:
                    sources = [user_source(record.other_suites, Path(), "--suite")]
            self._evidence[key] = Evidence(self._matrix, sources, self._known)
        return self._evidence[key]

    def _other_wheel(self, cell: Cell, record: Record) -> Iterator[str]:
        wheel = record.wheel
        if wheel is None or (cell.wheels.is_release and not _is_release(wheel.version, cell)):
            yield "it ran another wheel than the release's"
        elif cell.axes["paddle"] == self._subject and self._wheels:
            ran = canonicalize_name(wheel.distribution), wheel.sha256
            if all((each.distribution, each.sha256) != ran for each in self._wheels):
                yield f"it ran another wheel ({wheel.sha256[:12]}) than any given with --wheel"


def _is_release(version: str, cell: Cell) -> bool:
    return Version(version).public == Version(cell.wheels.version).public
