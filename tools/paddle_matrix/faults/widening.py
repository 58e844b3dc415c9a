"""Finds the failures that are listed faults, on a release or at a size that their entries lack."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from paddle_matrix.config.issue_schema import HOW_KEYS, KnownIssue
from paddle_matrix.config.known_issues import Entry
from paddle_matrix.faults.drafting import Keys, Sighting, bound_of, places_of, selector_of
from paddle_matrix.faults.examples import releases
from paddle_matrix.faults.judging import Attempt, Judge
from paddle_matrix.faults.matching import is_proved
from paddle_matrix.faults.wording import where_it_shows
from paddle_matrix.results.fault import Fault
from paddle_matrix.results.model import Record


@dataclass(frozen=True)
class Offer:
    """The `[[widen]]` blocks for one entry."""

    issue: KnownIssue
    sightings: list[Sighting]
    blocks: list[Keys]

    @property
    def listed_for(self) -> str:
        return where_it_shows(self.issue)


def offers_for(
    sightings: Sequence[Sighting], entries: Sequence[Entry]
) -> tuple[list[Offer], list[Sighting]]:
    """And the failures that are no listed fault."""
    issues = {entry.issue.id: entry.issue for entry in entries}
    judges: dict[str, Judge | None] = {}
    alike: dict[str, dict[str, list[tuple[Sighting, KnownIssue]]]] = {}
    others = []
    for sighting in sightings:
        record, fault = sighting.record, sighting.fault
        if record.attempt not in judges:
            judges[record.attempt] = _on_every_release(record, entries)
        judge, attempt = judges[record.attempt], Attempt(sighting.test, sighting.case.subject)
        if not (judge and fault and (fitting := judge.explaining(attempt, fault))):
            others.append(sighting)
            continue
        matcher = fitting[0]
        keys = _how(matcher, fault, issues[matcher.id])
        alike.setdefault(matcher.id, {}).setdefault(json.dumps(keys), []).append(
            (sighting, matcher)
        )
    offers = []
    for issue, groups in alike.items():
        own = [sighting for group in groups.values() for sighting, _ in group]
        blocks = [
            {"id": issue, **place, **json.loads(keys)}
            for keys, group in groups.items()
            for place in _places(group)
        ]
        offers.append(Offer(issues[issue], own, blocks))
    return offers, others


def _on_every_release(record: Record, entries: Sequence[Entry]) -> Judge | None:
    used = record.issues_used
    if used is None or not is_proved(record.observed):
        return None
    return Judge(
        entries, record.axes, record.observed, used.writers, builtin=used.builtin, also=releases()
    )


def _how(matcher: KnownIssue, fault: Fault, issue: KnownIssue) -> Keys:
    """As it is listed, with a bound that holds a wrong result to what was seen."""
    keys = {name: getattr(matcher, name) for name in HOW_KEYS if getattr(matcher, name)}
    if matcher.operators != issue.operators:
        keys["operators"] = matcher.operators
    if matcher.intermittent or not fault.mismatch:
        return keys
    if fault.mismatch == "values":
        keys.pop("largest_error", None)
        return keys | bound_of([fault])
    return keys | {"message": re.escape(fault.text.partition("\n")[0]).replace("\\ ", " ")}


def _places(group: Sequence[tuple[Sighting, KnownIssue]]) -> Iterator[Keys]:
    """A fault that is listed by its cases is widened so, and then holds in every kind of run."""
    by_case: dict[tuple[str, str], list[dict[str, str]]] = {}
    by_test = []
    for sighting, matcher in group:
        subject = sighting.case.subject
        if subject.case in matcher.cases and subject.loader and not subject.writer:
            by_case.setdefault((subject.case, subject.loader), []).append(sighting.cell)
        else:
            by_test.append(sighting)
    loaders: dict[tuple[str, str], list[str]] = {}
    for (case, loader), cells in by_case.items():
        loaders.setdefault((case, json.dumps(selector_of(cells))), []).append(loader)
    cases: dict[tuple[str, ...], list[str]] = {}
    for (case, selector), own in loaders.items():
        cases.setdefault((selector, *own), []).append(case)
    for (selector, *own), names in cases.items():
        cells = json.loads(selector)
        yield {"cases": sorted(names), "loaders": own, "cells": cells, "writer": cells}
    yield from places_of(by_test)
