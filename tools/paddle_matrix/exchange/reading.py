"""What a reader is to load, and what each load that did not succeed amounts to."""

import dataclasses
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from paddle_matrix.config.cells import BASE_AXES, Cell, facts_of
from paddle_matrix.config.loaders import ALL_LOADERS
from paddle_matrix.config.promise import CHECKPOINT_LOADER, is_promised
from paddle_matrix.exchange.archive import Entry, SavedModel
from paddle_matrix.results.model import (
    RAISED,
    Failure,
    Outcome,
    Result,
    Status,
    TestResult,
    TestResults,
)
from paddle_matrix.running.job import Job

WRITE_TEST = "suites/jobs/exchange_write.py"
_OWN_WRITES = "(saved)"  # in place of a file, for a writer that left nothing
_SAVED_NOTHING = "this writer saved nothing: none of its selected tests uses a @saved function"


def is_explained(model: SavedModel, job: Job) -> bool:
    """Whether a known issue that still stands is why it was not written."""
    if model.case.outcome is Outcome.SKIPPED:
        # Only an operator's case, which has `calls`, can be beyond an old release's eager mode.
        # A project's own function knows where it does not apply.
        subject = model.case.subject
        return bool(subject.calls or subject.saved) and not model.case.off_label
    listed = any(entry.issue.id == model.case.issue for entry in job.known_issues)
    return model.case.outcome is Outcome.KNOWN and listed


@dataclasses.dataclass(frozen=True)
class Reading:
    settings: Job
    expected: Sequence[Cell]  # the writers whose models have to be there
    entries: Mapping[str, Entry] | None  # of the tool's models, if those take part
    written: Mapping[str, Result]  # in this run
    write_test: str = WRITE_TEST
    shows_writing: bool = True  # the reader's own, among its tests
    own: Mapping[str, Entry] | None = None  # of the project's files, if those take part

    def job(self) -> Job:
        builtin, own = self.entries or {}, self.own or {}
        writers = {name: entry.manifest.writer for name, entry in {**builtin, **own}.items()}
        written = {
            part: [_as_written(name, entry) for name, entry in entries.items()]
            for part, entries in (("builtin", builtin), ("own", own))
        }
        return dataclasses.replace(
            self.settings,
            parameters={"written": written},
            exchanging="read",
            writers={name: facts_of(each.axes, each.paddle) for name, each in writers.items()},
            amend=self._amend,
        )

    def _amend(self, cell: Cell, version: str, cases: TestResults) -> TestResults:
        reads = {
            test: self._weigh(case, cell, version) if case.subject.writer else case
            for test, case in cases.items()
        }
        own = self._own_writing(cell) if self.shows_writing else {}
        lost = self._lost_writers(self.entries, self.write_test)
        lost |= self._lost_writers(self.own, _OWN_WRITES)
        return own | reads | lost | self._unread(reads)

    def _weigh(self, case: TestResult, reader: Cell, version: str) -> TestResult:
        """A crash or a hang stays what it is: nothing excuses taking the process down."""
        subject = case.subject
        entry = ((self.own if subject.saved else self.entries) or {}).get(subject.writer)
        if entry is None:  # a test's own `about` mark names a writer
            return case
        writer = entry.manifest.writer
        names_no_loader = subject.saved and subject.loader not in ALL_LOADERS
        # Whatever the promise leaves out, a loader has to read what its own cell saved.
        promised = writer.id == reader.id or is_promised(
            self.settings.matrix.file.promise,
            CHECKPOINT_LOADER if names_no_loader else subject.loader,
            writer=(writer.axes["ir"], writer.paddle),
            reader=(reader.axes["ir"], version),
        )
        case = case if promised else replace(case, unpromised=True)
        if case.outcome in RAISED and not promised:
            return replace(case, outcome=Outcome.INCOMPATIBLE)
        if case.outcome is not Outcome.SKIPPED:
            return case
        models = [entry.manifest.models.get(n) for n in subject.saved.split() or [subject.case]]
        lacking = [model for model in models if not (model and model.files)]
        if not lacking:  # a project's test may skip, and the tool's have no reason to
            return case if subject.saved or not promised else replace(case, outcome=Outcome.MISSING)
        case = replace(case, failure=Failure(stage="export"))
        if promised and not all(model and is_explained(model, self.settings) for model in lacking):
            message = f"{case.message}. Mend that in {writer.id}, and have it write again"
            return replace(case, outcome=Outcome.MISSING, message=message)
        issues = (m.case.issue for m in lacking if m and m.case.outcome is Outcome.KNOWN)
        return replace(case, issue=next(issues, "")) if promised else case

    def _own_writing(self, cell: Cell) -> TestResults:
        if cell.id in self.written:
            return self.written[cell.id].cases
        entries = filter(None, ((part or {}).get(cell.id) for part in (self.entries, self.own)))
        return {m.test: m.case for entry in entries for m in entry.manifest.models.values()}

    def _lost_writers(self, entries: Mapping[str, Entry] | None, file: str) -> TestResults:
        """A writer that was planned, and left no models, must not just drop out of the table."""
        if entries is None:
            return {}
        present = {name for name, entry in entries.items() if entry.manifest.models}
        lost = {}
        for cell in self.expected:
            record = self.written[cell.id].record if cell.id in self.written else None
            if cell.id not in present and not (record and record.status is Status.UNAVAILABLE):
                reason = record.reason if record else "the archive has nothing from this writer"
                lost[f"{file}::{cell.id}"] = TestResult(Outcome.MISSING, reason or _SAVED_NOTHING)
        return lost

    def _unread(self, reads: TestResults) -> TestResults:
        """Renaming a function, or its file, must not silently end the reading of old files."""
        job = self.settings
        if job.pytest_arguments or job.matrix.is_quick:
            return {}
        read = {(c.subject.writer, n) for c in reads.values() for n in c.subject.saved.split()}
        message = "archived, but no test reads it: was its @saved function renamed or moved?"
        return {
            f"{_OWN_WRITES}::{name}[@{writer}]": TestResult(Outcome.SKIPPED, message)
            for writer, entry in (self.own or {}).items()
            for name, model in entry.manifest.models.items()
            if model.files and writer != entry.manifest.writer.id and (writer, name) not in read
        }


def _as_written(name: str, entry: Entry) -> dict[str, object]:
    """The fields of `cellkit.exchange.Written`."""
    manifest, writer = entry.manifest, entry.manifest.writer
    models = manifest.models
    return {
        "name": name,
        "writer": {
            "id": writer.id,
            **{axis: writer.axes.get(axis, "") for axis in BASE_AXES},
            "version": writer.paddle,
            "axes": writer.axes,
            "rtol": manifest.rtol,
            "atol": manifest.atol,
            "library": writer.library,
        },
        "is_earlier": name != writer.id,
        "folders": {n: str((entry.folder / n).absolute()) for n in models if models[n].files},
        "not_written": {n: model.case.message for n, model in models.items() if not model.files},
        "subjects": {
            n: {"dtype": model.case.subject.dtype, "calls": model.case.subject.calls}
            for n, model in models.items()
        },
    }
