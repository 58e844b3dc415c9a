"""Whether the results of `check` are about today's `[[check]]` entries, and today's models."""

import functools
import tempfile
from collections.abc import Iterator
from pathlib import Path

from paddle_matrix.config.cells import Cell
from paddle_matrix.config.check_requests import Request, requests_of
from paddle_matrix.config.matrix import Matrix
from paddle_matrix.errors import UsageError
from paddle_matrix.exports.hashing import hashes_of_request
from paddle_matrix.exports.sources import find_models
from paddle_matrix.results.model import Record
from paddle_matrix.text import some_of


class CurrentModels:
    def __init__(self, matrix: Matrix) -> None:
        self._matrix = matrix
        self._requests = {each.entry: each for each in requests_of(matrix)}
        self._hashes = functools.cache(self._hash)

    def not_run(self, cell: Cell, record: Record) -> list[str]:
        """The models of the entries that name this cell, and that its result lacks."""
        ran = {each.entry for each in record.models}
        return [str(each.models[0]) for each in self._naming(cell) if each.entry not in ran]

    def differences(self, record: Record) -> Iterator[str]:
        for then in (each for each in record.models if each.entry in self._requests):
            try:
                now = self._hashes(then.entry)
            except UsageError as error:
                yield f"its model cannot be held against the result: {error}"
                continue
            if changed := [
                n for n in sorted({*now, *then.files}) if now.get(n) != then.files.get(n)
            ]:
                yield f"the model has changed since it was checked: {some_of(changed)}"

    def is_left_over(self, cell: Cell, record: Record) -> bool:
        """It is of entries alone, and none names its cell any more."""
        is_of_entries = record.models and all(each.entry for each in record.models)
        return bool(is_of_entries) and not self._naming(cell)

    def _naming(self, cell: Cell) -> list[Request]:
        return [each for each in self._requests.values() if cell in each.cells(self._matrix)]

    def _hash(self, entry: str) -> dict[str, str]:
        request = self._requests[entry]
        with tempfile.TemporaryDirectory(prefix="paddle-matrix-") as scratch:
            found = find_models(request.models[0], Path(scratch))
            return hashes_of_request(request, found, self._matrix.path.parent)
