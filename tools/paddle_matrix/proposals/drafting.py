"""Groups failures by cause, and says exactly where and how each shows."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from paddle_matrix.faults.baseline import MARGIN
from paddle_matrix.grid.causes import PARTICULARS
from paddle_matrix.grid.model import Column, Grid
from paddle_matrix.results.model import FAILING, Outcome, TestResult

_MAX_MESSAGE = 120
_HANG_SECONDS = 10

Keys = dict[str, Any]


class Sighting(NamedTuple):
    test: str
    column: Column
    case: TestResult


@dataclass(frozen=True)
class Draft:
    id: str
    example: Sighting
    count: int
    how: Keys
    places: list[Keys]  # each with `tests`, `cells` and perhaps `writer`


def drafts_of(grid: Grid) -> tuple[list[Draft], list[Sighting]]:
    """A draft for each cause, the most widespread first; and the failures that none can cover."""
    suspects = _Suspects(grid)
    groups: dict[tuple[object, ...], list[Sighting]] = {}
    unlistable = []
    for column in grid.columns:
        for test, case in column.cases.items():
            if case.outcome not in FAILING:
                continue
            sighting = Sighting(test, column, case)
            if how := column.axes and "::" in test and _how(case):
                # Wrong numbers all look alike, and so do deaths without a stack.
                says_little = not {"message", "frame"} & how.keys()
                suspect = suspects.of(sighting) if says_little else ""
                groups.setdefault((suspect, *how.items()), []).append(sighting)
            else:
                unlistable.append(sighting)
    drafts, taken = [], Counter(grid.known_issues.keys())
    for own in sorted(groups.values(), key=lambda own: (-len(own), own[0].test)):
        how = _how(own[0].case)
        errors = [each.case.largest_error for each in own]
        if how.get("mismatch") == "values" and None not in errors:
            bound = float(f"{max(filter(None, errors), default=0) * MARGIN:.2g}")
            how |= {"largest_error": bound} if 0 < bound < math.inf else {}
        sign = next(
            how[key] for key in ("mismatch", "signal", "exception", "outcome") if key in how
        )
        name = re.sub(r"[^a-z0-9]+", "-", f"{suspects.of(own[0])[:40]} {sign}".lower()).strip("-")
        taken[name] += 1
        name += f"-{taken[name]}" * (taken[name] > 1)
        drafts.append(Draft(name, own[0], len(own), how, list(_places(own, grid))))
    return drafts, unlistable


def _how(case: TestResult) -> Keys:
    """Nothing where an entry has no words for it, as for a lost result or a plain exit."""
    failure = case.failure
    if failure is None:
        return {}
    how: Keys = {"outcome": str(case.outcome), "stage": failure.stage}
    if case.outcome is Outcome.TIMEOUT:
        how["timeout"] = min(_HANG_SECONDS, math.ceil(case.seconds) / 2)
    elif case.outcome is Outcome.CRASHED and failure.signal:
        how |= {"signal": failure.signal, "frame": failure.frame.removesuffix("...")}
    elif failure.exception and failure.mismatch:
        how |= {"exception": failure.exception, "mismatch": failure.mismatch}
    elif failure.exception:
        how |= {
            "exception": failure.exception,
            "message": _pattern(case.message, failure.exception),
        }
    else:
        return {}
    return {key: value for key, value in how.items() if value}


def _pattern(message: str, exception: str) -> str:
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

    def __init__(self, grid: Grid) -> None:
        self._all: Counter[tuple[str, str]] = Counter()
        self._failing: Counter[tuple[str, str]] = Counter()
        for column in grid.columns:
            for case in column.cases.values():
                keys = [(case.subject.loader, call) for call in set(case.subject.calls.split("+"))]
                self._all.update(keys)
                self._failing.update(keys if case.outcome in FAILING else ())

    def of(self, sighting: Sighting) -> str:
        subject = sighting.case.subject
        if not subject.calls:
            return subject.case or sighting.test.partition("[")[0].rpartition("::")[2]
        keys = [(subject.loader, call) for call in subject.calls.split("+")]
        return max(keys, key=lambda key: self._failing[key] / self._all[key])[1]


def _places(sightings: Sequence[Sighting], grid: Grid) -> Iterator[Keys]:
    """Tests that fail in the same cells go together, so that none is listed where it passes."""
    cells: dict[tuple[str, str], list[str]] = {}
    for test, column, case in sightings:
        cells.setdefault((test, case.subject.writer), []).append(column.id)
    tests: dict[tuple[str, ...], list[str]] = {}
    for (test, writer), ids in cells.items():
        tests.setdefault((writer, *ids), []).append(test)
    for (writer, *ids), own in tests.items():
        place = {"tests": sorted(own), "cells": _selector([grid.by_id[each].axes for each in ids])}
        # The id names the writer. With this key, the entry may stay where that one is not read.
        yield place | ({"writer": {}} if writer else {})


def _selector(cells: Sequence[dict[str, str]]) -> Keys | list[Keys]:
    """Of exactly these cells."""
    releases: dict[tuple[tuple[str, str], ...], list[str]] = {}
    for axes in cells:
        others = tuple(item for item in axes.items() if item[0] != "paddle")
        releases.setdefault(others, []).append(axes["paddle"])
    tables = [{**dict(others), "paddle": own} for others, own in releases.items()]
    return tables[0] if len(tables) == 1 else tables
