"""A project's own `@saved` folders: today's, and those that its earlier versions left."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from paddle_matrix.config.cells import Cell
from paddle_matrix.errors import UsageError
from paddle_matrix.exchange.archive import (
    OWN_FOLDER,
    Entry,
    add_models,
    lacking_from,
    read_archive,
    require_harmless_pickles,
    writer_from,
)
from paddle_matrix.exports import pickles
from paddle_matrix.files import digest_of
from paddle_matrix.results.model import Result
from paddle_matrix.running.job import Job
from paddle_matrix.text import say


class OwnFiles:
    """What today's code writes is always read, even where the archive has that version already."""

    def __init__(self, job: Job, archive: Path | None, scratch: Path) -> None:
        self._job, self._fresh = job, scratch / OWN_FOLDER
        self._archive = archive and archive / OWN_FOLDER
        self._kept = read_archive(self._archive, trust_pickles=True) if self._archive else {}
        for entry in self._kept.values():
            self._vet(entry)

    def add(self, cells: Sequence[Cell], results: Sequence[Result], staging: Path) -> None:
        """`results` hold the writes of `@saved` functions alone."""
        pairs = [(c, result) for c, result in zip(cells, results, strict=True) if result.cases]
        for cell, result in pairs:
            add_models(self._fresh / cell.id, cell, result, staging / cell.id, self._project(cell))
        if self._archive is None:
            return
        for entry in read_archive(self._fresh, trust_pickles=True).values():
            self._vet(entry)  # now, or the archive would be refused from here on
        for cell, result in pairs:
            writer = writer_from(cell, result.record, self._project(cell))
            old = self._kept.get(writer.name)
            if lacking_from(old.manifest if old else None, result):
                folder = old.folder if old else self._archive / writer.name
                add_models(folder, cell, result, staging / cell.id, writer.project)
            elif old and not self._is_current(old):
                say(
                    f"Today's files are not archived: {old.folder} has this version already, "
                    "from other code or settings. To keep both, raise your version."
                )

    def entries(self) -> Mapping[str, Entry]:
        """Today's by their cells' ids, and earlier ones by names with the library's version."""
        kept = {
            entry.manifest.writer.id if self._is_current(entry) else name: entry
            for name, entry in self._kept.items()
        }
        fresh = read_archive(self._fresh, trust_pickles=True).values()
        return kept | {entry.manifest.writer.id: entry for entry in fresh}

    def _is_current(self, entry: Entry) -> bool:
        writer = entry.manifest.writer
        cell = self._job.matrix.by_id.get(writer.id)
        return cell is not None and writer.project == self._project(cell)

    def _project(self, cell: Cell) -> str:
        evidence = self._job.evidence
        packages = evidence.hashes(evidence.package_files(cell.local_packages))
        return digest_of([evidence.digest, packages, cell.digest, cell.wheels.sha256])

    def _vet(self, entry: Entry) -> None:
        if self._job.matrix.file.exchange.trust_pickles:
            return
        try:
            require_harmless_pickles(entry)
        except pickles.NotOnlyData as error:
            raise UsageError(
                f"{error} Or, if only your own code writes this archive, set trust_pickles = true "
                f"under [exchange] in {self._job.matrix.path}."
            ) from None
