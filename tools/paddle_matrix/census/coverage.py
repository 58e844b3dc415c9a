"""Holds what a cell exported, and which passes fired, against the wheel's own lists."""

import contextlib
import functools
import json
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, Literal

from paddle_matrix import resources
from paddle_matrix.config.reader import read_toml
from paddle_matrix.config.schema import Sentence, Table
from paddle_matrix.results.model import Coverage, Tally

EXCLUSIONS = resources.CENSUS_DATA / "exclusions.toml"

# The Predictor names each pass as it starts. One that changed the graph then says how often.
_PASS_OR_COUNT = re.compile(
    rb"--- (?:Running P?IR pass \[(\w+)\]| *(?:detected \[?|[fF]used |enabled FC \S+ for )[1-9])"
)


class Exclusion(Table, frozen=True, kw_only=True):
    reason: Sentence
    ir: Literal["pir", "legacy"] | None = None  # default: both
    operators: str = ""  # names, with spaces or line ends between them
    passes: str = ""


class _Exclusions(Table, frozen=True, kw_only=True):
    schema: Literal[1]
    exclusion: list[Exclusion]


@functools.cache
def exclusions() -> list[Exclusion]:
    return read_toml(EXCLUSIONS, _Exclusions).exclusion


def operators_by_case(notes: Path) -> dict[str, list[str]]:
    return dict(_lines(notes / "exports.jsonl"))


def coverage_of(notes: Path, log: Path, ir: str) -> Coverage | None:
    """From the notes that the cell's job left, and its log. None if the job never started."""
    listed = next(_lines(notes / "wheel.jsonl"), None)
    if listed is None:
        return None
    exported = {name for names in operators_by_case(notes).values() for name in names}
    ran, fired = passes_in(log.read_bytes())
    own = [each for each in exclusions() if each.ir in (None, ir)]
    return Coverage(
        _tally(listed, exported, [(each.reason, each.operators) for each in own]),
        _tally(ran, fired, [(each.reason, each.passes) for each in exclusions()]),
    )


def passes_in(log: bytes) -> tuple[set[str], set[str]]:
    """Those that ran, and those that fired."""
    ran, fired, current = set(), set(), b""
    for name in _PASS_OR_COUNT.findall(log):
        if name:
            ran.add(current := name)
        elif current:
            fired.add(current)
    return {name.decode() for name in ran}, {name.decode() for name in fired}


def _tally(listed: Collection[str], seen: set[str], reasons: list[tuple[str, str]]) -> Tally:
    left = set(listed) - seen
    excluded: dict[str, list[str]] = {}
    for reason, names in reasons:
        if own := left.intersection(names.split()):
            excluded.setdefault(reason, []).extend(sorted(own))
            left -= own
    return Tally(sorted(seen.intersection(listed)), excluded, sorted(left))


def _lines(file: Path) -> Iterator[Any]:
    for line in file.read_bytes().splitlines() if file.exists() else ():
        with contextlib.suppress(ValueError):  # cut off by a full disk: it counts as not covered
            yield json.loads(line)
