"""Weighs the refusals against the waivers."""

import datetime
import functools
from collections.abc import Sequence
from dataclasses import dataclass

from paddle_matrix.config.candidate import WheelFile
from paddle_matrix.config.known_issues import Entry
from paddle_matrix.config.schema import Waiver
from paddle_matrix.config.selectors import describe, matches_test, selects
from paddle_matrix.grid.compare import compare_with_previous
from paddle_matrix.grid.model import Column, Comparison, Grid
from paddle_matrix.results.model import PASSING, Record
from paddle_matrix.signoff.library import Library, library_of
from paddle_matrix.signoff.refusals import EVIDENCE, Refusal, Reruns, find_refusals
from paddle_matrix.signoff.requirements import Requirements
from paddle_matrix.signoff.staleness import CurrentInputs
from paddle_matrix.text import natural


@dataclass(frozen=True)
class WaiverUse:
    waiver: Waiver
    expired: bool
    covers: list[Refusal]

    @property
    def state(self) -> str:
        return "expired" if self.expired else "in force" if self.covers else "unused"


@dataclass(frozen=True)
class Decision:
    grid: Grid
    required: Requirements
    day: datetime.date
    refusals: list[Refusal]
    waivers: list[WaiverUse]
    absent: dict[str, str]  # files that the results used, and that git does not track: their hashes

    @property
    def approved(self) -> bool:
        return not self.refusals

    @functools.cached_property
    def since(self) -> Comparison | None:
        """For the release notes: the baseline, or else Paddle's release before, if that ran."""
        if self.grid.comparison or self.library:
            return self.grid.comparison
        return compare_with_previous(self.grid, self.required.subject)

    @functools.cached_property
    def library(self) -> Library | None:
        return library_of(self.records, self.required.matrix.path.resolve().parent)

    @property
    def releases(self) -> list[str]:
        """Those that it is about. An approval leaves out any on which a waiver stands for proof."""
        proved = (c for c in self.columns if not PASSING.isdisjoint(c.counts) or not self.approved)
        return sorted({column.axes["paddle"] for column in proved}, key=natural)

    @property
    def records(self) -> list[Record]:
        return [record for column in self.columns for record in column.records.values()]

    @property
    def columns(self) -> list[Column]:
        return [self.grid.by_id[cell.id] for cell in self.required.cells]


def sign_off(
    grid: Grid,
    required: Requirements,
    known: Sequence[Entry],
    wheels: Sequence[WheelFile],
    reruns: Reruns,
) -> Decision:
    today = datetime.datetime.now(datetime.UTC).date()
    matrix = required.matrix
    uses = [WaiverUse(waiver, waiver.expires < today, []) for waiver in matrix.file.waiver]
    standing, inputs = [], CurrentInputs(grid, required, known, wheels)
    for refusal in dict.fromkeys(find_refusals(grid, required, known, inputs, reruns)):
        covering = [use for use in uses if not use.expired and _covers(use, refusal, required)]
        for use in covering:
            use.covers.append(refusal)
        if not covering:
            standing.append(refusal)
    for number, use in enumerate(uses, 1):
        if use.expired:
            waiver = use.waiver
            problem = f"{waiver.owner}'s waiver expired on {waiver.expires}: {waiver.reason}"
            fix = f"Renew or remove waiver[{number}] in {matrix.path}."
            standing.append(Refusal("expired waiver", describe(waiver.cells), problem, fix))
    decision = Decision(grid, required, today, standing, uses, inputs.absent)
    if not standing and all(PASSING.isdisjoint(column.counts) for column in decision.columns):
        problem = "no test passed in any required cell, and waivers are no evidence"
        standing.append(Refusal(EVIDENCE, required.name, problem, "Run the policy's cells."))
    return decision


def _covers(use: WaiverUse, refusal: Refusal, required: Requirements) -> bool:
    waiver, test = use.waiver, refusal.test
    return (
        refusal.kind != EVIDENCE
        and selects(waiver.cells, required.facts_of(refusal.cell))
        and (waiver.refusals is None or refusal.kind in waiver.refusals)
        and (waiver.tests is None or any(test and matches_test(e, test) for e in waiver.tests))
    )
