"""How wrong each known wrong result of the built-in tests is, so that it excuses no other.

The file is generated from results. A wrong value is recorded by its largest error, and a wrong
shape, dtype or count by its message.
"""

import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec

from paddle_matrix.config.known_issues import Entry
from paddle_matrix.results.model import Outcome, Result, TestResult
from paddle_matrix.text import natural

BASELINE_SCHEMA = 1
MARGIN = 1.25  # a factor, up or down
# So small an error is itself rounding, and follows the processor's order of summation.
_ROUNDING, _MARGIN_OF_ROUNDING = 1e-3, 4.0
_WITHOUT_ONEDNN = ("state_dict", "jit", "executor", "predictor")

Size = float | str | None  # None where it differs from run to run


class _Row(msgspec.Struct, array_like=True, frozen=True):
    issue: str
    size: Size
    releases: tuple[str, ...]


class _File(msgspec.Struct):
    schema: int
    rows: dict[str, dict[str, list[_Row]]]  # by setting, and by test


class Baseline:
    """As it holds for one cell."""

    def __init__(self, path: Path, ir: str, observed: Mapping[str, Any]) -> None:
        self._path, self._ir, self._observed = path, ir, observed

    def departure(self, test: str, loader: str, issue: str, size: Size) -> str:
        """What is recorded, in words, if this size is none of it."""
        setting = _setting(self._ir, self._observed, loader)
        rows = [
            row for row in _read(self._path).get(setting, {}).get(test, ()) if row.issue == issue
        ]
        # What varied on one release may have agreed twice by chance on another.
        if not rows or any(row.size is None for row in rows):
            return ""
        # A release that is not recorded, such as a candidate, may be as wrong as any that is.
        rows = [row for row in rows if self._observed["paddle"] in row.releases] or rows
        if any(_are_alike(row.size, size) for row in rows):
            return ""
        recorded = rows[-1].size
        return (
            f"it was off by {recorded:g}" if isinstance(recorded, float) else f"it was `{recorded}`"
        )


def size_of(mismatch: str, largest_error: float | None, message: str) -> Size:
    return largest_error if mismatch == "values" else message


def updated(path: Path, results: Iterable[Result], entries: Iterable[Entry]) -> str:
    """The file's text, with the known wrong results of these in place of their releases' own."""
    steady = {entry.issue.id for entry in entries if not entry.issue.intermittent}
    sizes: dict[tuple[str, str], dict[str, list[tuple[str, Size]]]] = defaultdict(dict)
    for setting, tests in _read(path).items():
        for test, rows in tests.items():
            for row in (row for row in rows if row.issue in steady):
                for release in row.releases:
                    sizes[setting, test].setdefault(release, []).append((row.issue, row.size))
    for (setting, test, release), found in _measured(results, steady).items():
        sizes[setting, test][release] = found

    settings: dict[str, list[str]] = defaultdict(list)
    for (setting, test), by_release in sorted(sizes.items()):
        line = msgspec.json.encode({test: list(_rows(by_release))}).decode()
        settings[setting].append(line[1:-1])
    blocks = (f'"{setting}":{{\n' + ",\n".join(lines) + "}" for setting, lines in settings.items())
    return f'{{"schema":{BASELINE_SCHEMA},"rows":{{\n' + ",\n".join(blocks) + "}}\n"


def _measured(
    results: Iterable[Result], steady: set[str]
) -> dict[tuple[str, str, str], list[tuple[str, Size]]]:
    """Where two runs of one cell disagree, the fault reads memory that nothing has set."""
    by_cell: dict[tuple[str, str, str, str, str], list[Size]] = defaultdict(list)
    for result in results:
        record = result.record
        for test, case in result.cases.items():
            setting = _setting(record.axes["ir"], record.observed, case.subject.loader)
            if case.issue in steady and (size := _size_of_known(case)) is not None:
                by_cell[setting, test, record.observed["paddle"], case.issue, record.id].append(
                    size
                )
    measured = defaultdict(list)
    for (setting, test, release, issue, _), (first, *others) in by_cell.items():
        is_steady = all(_are_alike(first, other) for other in others)
        measured[setting, test, release].append((issue, first if is_steady else None))
    return measured


def _size_of_known(case: TestResult) -> Size:
    if case.outcome is not Outcome.KNOWN or not case.failure or not case.failure.mismatch:
        return None
    return size_of(case.failure.mismatch, case.largest_error, case.message)


def _rows(by_release: Mapping[str, list[tuple[str, Size]]]) -> Iterator[_Row]:
    releases: dict[tuple[str, Size], list[str]] = defaultdict(list)
    for release in sorted(by_release, key=natural):
        for issue_and_size in dict.fromkeys(by_release[release]):
            releases[issue_and_size].append(release)
    return (_Row(issue, size, tuple(own)) for (issue, size), own in releases.items())


def _setting(ir: str, observed: Mapping[str, Any], loader: str) -> str:
    """All that a fault's size may depend on. oneDNN lays tensors out by the processor's width."""
    words = [observed.get("platform", ""), observed.get("device", ""), ir]
    if loader not in _WITHOUT_ONEDNN:
        words.append("avx512" if "avx512_core" in observed.get("isa", ()) else "no-avx512")
    return " ".join(words)


def _are_alike(recorded: Size, size: Size) -> bool:
    if not isinstance(recorded, float) or not isinstance(size, float):
        return recorded == size
    margin = _MARGIN_OF_ROUNDING if recorded < _ROUNDING else MARGIN
    return recorded / margin <= size <= recorded * margin


@functools.cache
def _read(path: Path) -> dict[str, dict[str, list[_Row]]]:
    return msgspec.json.decode(path.read_bytes(), type=_File).rows
