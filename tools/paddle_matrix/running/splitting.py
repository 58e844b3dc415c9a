"""Divides one cell's tests among workers that run side by side, and joins their results."""

import contextlib
import hashlib
import itertools
import shutil
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from paddle_matrix.faults.judging import Attempt
from paddle_matrix.results.model import TestResults, worse


@dataclass(frozen=True)
class Share:
    number: int
    count: int
    scratch: Path
    log: Path  # its own, as a test's output is known by its position

    def has(self, attempt: Attempt) -> bool:
        """A case's tests stay together, since they share its export."""
        key = (attempt.subject.case or attempt.test).encode(errors="backslashreplace")
        return int.from_bytes(hashlib.sha256(key).digest()) % self.count == self.number


@contextlib.contextmanager
def open_shares(count: int, scratch: Path, log: Path) -> Iterator[list[Share]]:
    """The first writes to the cell's log, and the others' logs are added to it at the end."""
    shares = []
    for number in range(count):
        folder = scratch / f"share-{number + 1}"
        folder.mkdir()
        shares.append(Share(number, count, folder, folder / log.name if number else log))
        shares[-1].log.touch()
    try:
        yield shares
    finally:
        for share in shares[1:]:
            with log.open("ab") as whole, share.log.open("rb") as part:
                whole.write(f"\nShare {share.number + 1} of {count}:\n".encode())
                shutil.copyfileobj(part, whole)


def joined(parts: Sequence[TestResults], collected: Collection[str]) -> TestResults:
    """In the order of one worker: modules that gave no tests, the tests, and then the rest."""
    if len(parts) == 1:
        return parts[0]
    cases: TestResults = {}
    modules: list[str] = []
    for part in parts:
        modules += itertools.takewhile(lambda test: test not in collected, part)
        for test, case in part.items():
            cases[test] = worse(cases.get(test, case), case)
    return {test: cases[test] for test in (*modules, *collected, *cases) if test in cases}
