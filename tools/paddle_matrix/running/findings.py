"""What a cell's workers have told of it, apart from their results."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from paddle_matrix.config.cells import Cell
from paddle_matrix.faults.judging import Attempt, Judge
from paddle_matrix.results.model import NO_SUBJECT
from paddle_matrix.running.collection import Collection
from paddle_matrix.running.job import Job
from paddle_matrix.running.keeping import Keeper
from paddle_matrix.running.process import Event


class Broken(Exception):
    """There will be no verdict on Paddle."""


def require_proof(event: Event) -> dict[str, Any]:
    """What the process observed, if that is what its label says."""
    if event["problems"]:
        raise Broken(f"not what its id says: {'; '.join(event['problems'])}")
    return dict(event["observed"])


@dataclass
class Findings:
    """One for all the shares of a cell. Each of them collects everything, so they agree."""

    job: Job
    cell: Cell
    keeper: Keeper
    collection: Collection = field(default_factory=Collection)
    observed: dict[str, Any] = field(default_factory=dict)
    judge: Judge | None = None
    from_checkout: set[str] = field(default_factory=set)  # modules of the user's packages
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def add_proof(self, event: Event) -> None:
        with self._lock:
            self.observed = event["observed"]
            require_proof(event)
            self.judge = self.judge or self.job.judge_in(self.cell, self.observed)

    def add_collection(self, event: Event, *, is_last: bool, failed_modules: Sequence[str]) -> None:
        with self._lock:
            self.collection.add(event)
            if is_last:
                self.collection.check(self.job, event["only_tests"], list(failed_modules))

    def attempt(self, test: str) -> Attempt:
        return Attempt(test, self.collection.selected.get(test, NO_SUBJECT))
