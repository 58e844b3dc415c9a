"""What a reader is to load, and what each load that did not succeed amounts to."""

import dataclasses
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from paddle_matrix.config.cells import Cell, facts_of
from paddle_matrix.config.promise import is_promised
from paddle_matrix.exchange.archive import Entry, SavedModel
from paddle_matrix.results.model import Failure, Outcome, Result, Status, TestResult, TestResults
from paddle_matrix.running.job import Job

WRITE_TEST = "suites/jobs/exchange_write.py"


def is_explained(model: SavedModel, job: Job) -> bool:
    """Whether a known issue that still stands is why it was not written."""
    if model.case.outcome is Outcome.SKIPPED:
        # Only an operator's case, which has `calls`, can be beyond an old release's eager mode.
        return bool(model.case.subject.calls) and not model.case.off_label
    listed = any(entry.issue.id == model.case.issue for entry in job.known_issues)
    return model.case.outcome is Outcome.KNOWN and listed


@dataclasses.dataclass(frozen=True)
class Reading:
    settings: Job
    expected: Sequence[Cell]  # the writers whose models have to be there
    entries: Mapping[str, Entry]
    written: Mapping[str, Result]  # in this run
    write_test: str = WRITE_TEST
    shows_writing: bool = True  # the reader's own, among its tests

    def job(self) -> Job:
        writers = {name: entry.manifest.writer for name, entry in self.entries.items()}
        models = [
            {
                "model": name,
                "writer": writer,
                "ir": entry.manifest.writer.axes["ir"],
                "dtype": model.case.subject.dtype,
                "calls": model.case.subject.calls,
                "folder": str((entry.folder / name).absolute()),
                "rtol": entry.manifest.rtol,
                "atol": entry.manifest.atol,
                "not_written": not model.files and f"not written: {model.case.message}",
            }
            for writer, entry in self.entries.items()
            for name, model in entry.manifest.models.items()
        ]
        return dataclasses.replace(
            self.settings,
            parameters={"models": models},
            writers={name: facts_of(each.axes, each.paddle) for name, each in writers.items()},
            amend=self._amend,
        )

    def _amend(self, cell: Cell, version: str, cases: TestResults) -> TestResults:
        reads = {
            test: self._weigh(case, cell, version) if case.subject.writer else case
            for test, case in cases.items()
        }
        own = self._own_writing(cell) if self.shows_writing else {}
        return own | reads | self._lost_writers()

    def _weigh(self, case: TestResult, reader: Cell, version: str) -> TestResult:
        """A crash or a hang stays what it is: nothing excuses taking the process down."""
        manifest = self.entries[case.subject.writer].manifest
        writer = manifest.writer
        # Whatever the promise leaves out, a loader has to read what its own cell saved.
        promised = writer.id == reader.id or is_promised(
            self.settings.matrix.file.promise,
            case.subject.loader,
            writer=(writer.axes["ir"], writer.paddle),
            reader=(reader.axes["ir"], version),
        )
        case = case if promised else replace(case, unpromised=True)
        if case.outcome is Outcome.FAILED and not promised:
            return replace(case, outcome=Outcome.INCOMPATIBLE)
        if case.outcome is not Outcome.SKIPPED:
            return case
        model = manifest.models[case.subject.case]
        if not model.files:
            case = replace(case, failure=Failure(stage="export"))
        if promised and (model.files or not is_explained(model, self.settings)):
            remedy = "" if model.files else f". Have {writer.id} write it again"
            return replace(case, outcome=Outcome.MISSING, message=case.message + remedy)
        is_excused = promised and model.case.outcome is Outcome.KNOWN
        return replace(case, issue=model.case.issue) if is_excused else case

    def _own_writing(self, cell: Cell) -> TestResults:
        if cell.id in self.written:
            return self.written[cell.id].cases
        entry = self.entries.get(cell.id)
        return {m.test: m.case for m in entry.manifest.models.values()} if entry else {}

    def _lost_writers(self) -> TestResults:
        """A writer that was planned, and left no models, must not just drop out of the table."""
        present = {name for name, entry in self.entries.items() if entry.manifest.models}
        lost = {}
        for cell in self.expected:
            record = self.written[cell.id].record if cell.id in self.written else None
            if cell.id not in present and not (record and record.status is Status.UNAVAILABLE):
                reason = record.reason if record else "the archive has no models of this writer"
                lost[f"{self.write_test}::{cell.id}"] = TestResult(Outcome.MISSING, reason)
        return lost
