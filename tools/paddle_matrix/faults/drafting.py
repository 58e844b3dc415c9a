"""The one drafter: says how a failure shows, and where, in the keys of a known issue."""

import math
import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from paddle_matrix.faults.baseline import margin_of
from paddle_matrix.faults.matching import system_of
from paddle_matrix.faults.signature import PARTICULARS, signature_of
from paddle_matrix.results.fault import Fault
from paddle_matrix.results.model import FAILING, Record, Result, TestResult

_MAX_MESSAGE = 120
_HANG_SECONDS = 10

Keys = dict[str, Any]


class Sighting(NamedTuple):
    test: str
    record: Record
    case: TestResult

    @property
    def cell(self) -> dict[str, str]:
        """With its system, so that what is listed for another never loosens Linux's entries."""
        system = system_of(self.record.observed)
        return self.record.axes | ({"system": system} if system not in ("", "linux") else {})

    @property
    def fault(self) -> Fault | None:
        """The one that its outcome is of. Results before format 3 kept only a summary of it."""
        case, failure = self.case, self.case.failure
        if failure is None:
            return None
        summary = Fault(
            case.outcome,
            case.message,
            exception=failure.exception,
            signal=failure.signal,
            stage=failure.stage,
            mismatch=failure.mismatch,
            frames=(failure.frame,) if failure.frame else (),
            waited=case.seconds,
            largest_error=case.largest_error,
        )
        return next((each for each in case.faults if each.failure == failure), summary)


@dataclass(frozen=True)
class Draft:
    id: str
    example: Sighting
    count: int
    how: Keys
    places: list[Keys]  # each with `tests`, `cells` and perhaps `writer`


def sightings_in(results: Sequence[Result]) -> list[Sighting]:
    return [
        Sighting(test, result.record, case)
        for result in results
        for test, case in result.cases.items()
        if case.outcome in FAILING
    ]


def drafts_of(
    sightings: Sequence[Sighting], results: Sequence[Result], taken_ids: Sequence[str]
) -> tuple[list[Draft], list[Sighting]]:
    """A draft for each cause, the most widespread first; and the failures that none can cover."""
    suspects = _Suspects(results)
    groups: dict[Hashable, list[tuple[Sighting, Fault]]] = {}
    unlistable = []
    for sighting in sightings:
        fault = sighting.fault
        if fault and "::" in sighting.test and (how := how_it_fails(fault)):
            # Wrong numbers all look alike, and so do deaths without a stack.
            says_little = not {"message", "frame"} & how.keys()
            suspect = suspects.of(sighting) if says_little else ""
            cause = suspect, signature_of(fault), fault.outcome, fault.stage, fault.mismatch
            groups.setdefault(cause, []).append((sighting, fault))
        else:
            unlistable.append(sighting)
    drafts, taken = [], Counter(taken_ids)
    for group in sorted(groups.values(), key=lambda group: (-len(group), group[0][0].test)):
        own, faults = [each for each, _ in group], [each for _, each in group]
        how = how_it_fails(min(faults, key=lambda fault: fault.waited)) | bound_of(faults)
        sign = next(
            how[key] for key in ("mismatch", "signal", "exception", "outcome") if key in how
        )
        name = re.sub(r"[^a-z0-9]+", "-", f"{suspects.of(own[0])[:40]} {sign}".lower()).strip("-")
        taken[name] += 1
        name += f"-{taken[name]}" if taken[name] > 1 else ""
        drafts.append(Draft(name, own[0], len(own), how, list(places_of(own))))
    return drafts, unlistable


def how_it_fails(fault: Fault) -> Keys:
    """Nothing where an entry has no words for it, as for a plain exit."""
    how: Keys = {"outcome": str(fault.outcome), "stage": fault.stage}
    frame = fault.failure.frame.removesuffix("...")
    if fault.outcome == "timeout":
        how["timeout"] = max(math.floor(min(_HANG_SECONDS, fault.waited / 2) * 10) / 10, 0.1)
    elif fault.signal:
        how |= {"signal": fault.signal, "frame": frame}
    elif fault.mismatch:
        how |= {"exception": fault.exception, "mismatch": fault.mismatch}
    elif fault.exception:
        message = message_pattern(fault.message, fault.exception)
        how |= {"exception": fault.exception, "message": message, "frame": frame}
    else:
        return {}
    return {key: value for key, value in how.items() if value}


def bound_of(faults: Sequence[Fault]) -> Keys:
    """A `largest_error` with room above these wrong numbers, if each was measured."""
    errors = [each.largest_error for each in faults if each.mismatch == "values"]
    if len(errors) < len(faults) or None in errors:
        return {}
    largest = max(filter(None, errors), default=0.0)
    bound = float(f"{largest * margin_of(largest):.2g}")
    return {"largest_error": bound} if 0 < bound < math.inf else {}


def message_pattern(message: str, exception: str) -> str:
    """The start of the message, with its numbers and paths left open."""
    text = message.removeprefix(exception).removeprefix(": ").partition(" (at ")[0]
    # No backslash: it may be how a control character was spelled out.
    parts = PARTICULARS.split(text.partition("\\")[0].removesuffix("..."))
    kept, room = [], _MAX_MESSAGE
    for part in parts:
        if room > 0:
            kept.append(r"\s+".join(map(re.escape, part[:room].split())))
        room -= len(part)
    pattern = ".*?".join(filter(None, kept))
    return f"(?s){pattern}" if ".*?" in pattern else pattern or "^"


class _Suspects:
    """Among what a failing case calls, the function whose cases fail most often."""

    def __init__(self, results: Sequence[Result]) -> None:
        self._all: Counter[tuple[str, str]] = Counter()
        self._failing: Counter[tuple[str, str]] = Counter()
        for case in (case for result in results for case in result.cases.values()):
            keys = [(case.subject.loader, call) for call in set(case.subject.calls.split("+"))]
            self._all.update(keys)
            self._failing.update(keys if case.outcome in FAILING else ())

    def of(self, sighting: Sighting) -> str:
        subject = sighting.case.subject
        if not subject.calls:
            return subject.case or sighting.test.partition("[")[0].rpartition("::")[2]
        keys = [(subject.loader, call) for call in subject.calls.split("+")]
        return max(keys, key=lambda key: self._failing[key] / self._all[key])[1]


def places_of(sightings: Sequence[Sighting]) -> Iterator[Keys]:
    """Tests that fail in the same cells go together, so that none is listed where it passes."""
    axes = {each.record.id: each.cell for each in sightings}
    cells: dict[tuple[str, str], list[str]] = {}
    for test, record, case in sightings:
        cells.setdefault((test, case.subject.writer), []).append(record.id)
    tests: dict[tuple[str, ...], list[str]] = {}
    for (test, writer), ids in cells.items():
        tests.setdefault((writer, *ids), []).append(test)
    for (writer, *ids), own in tests.items():
        place = {"tests": sorted(own), "cells": selector_of([axes[each] for each in ids])}
        # The id names the writer. With this key, the entry may stay where that one is not read.
        yield place | ({"writer": {}} if writer else {})


def selector_of(cells: Sequence[dict[str, str]]) -> Keys | list[Keys]:
    """Of exactly these cells."""
    releases: dict[tuple[tuple[str, str], ...], dict[str, None]] = {}
    for axes in cells:
        others = tuple(item for item in axes.items() if item[0] != "paddle")
        releases.setdefault(others, {})[axes["paddle"]] = None
    tables = [{**dict(others), "paddle": [*own]} for others, own in releases.items()]
    return tables[0] if len(tables) == 1 else tables
