"""The generated half of the built-in known issues: where each cause shows, and how wrong it is.

`failures` has a row for each set of tests or cases, loaders and cells that fail alike. `sizes`
records a wrong value by its largest error, and a wrong shape, dtype or count by its message.
"""

import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from paddle_matrix.config.issue_schema import HOW_KEYS, WHERE_KEYS, KnownIssue
from paddle_matrix.config.known_issues import Entry
from paddle_matrix.results.fault import Fault
from paddle_matrix.results.model import Outcome, Result
from paddle_matrix.text import natural, one_line

BASELINE_SCHEMA = 1
MARGIN = 1.25  # a factor, up or down
# So small an error is itself rounding, and follows the processor's order of summation.
_ROUNDING, _MARGIN_OF_ROUNDING = 1e-3, 4.0

Size = float | str | None  # None where it differs from run to run


class _Row(msgspec.Struct, array_like=True, frozen=True):
    issue: str
    size: Size
    releases: tuple[str, ...]


class _Sizes(msgspec.Struct):
    sizes: dict[str, dict[str, list[_Row]]]  # by setting, and by test


class Baseline:
    """The sizes, as they hold for one cell."""

    def __init__(self, path: Path, ir: str, observed: Mapping[str, Any]) -> None:
        self._path, self._ir, self._observed = path, ir, observed

    def departure(self, test: str, issue: KnownIssue, size: Size) -> str:
        """What is recorded, in words, if this size is none of it."""
        rows = self._rows(test, issue)
        if not rows or self.varies(test, issue):
            return ""
        # A release that is not recorded, such as a candidate, may be as wrong as any that is.
        rows = [row for row in rows if self._observed["paddle"] in row.releases] or rows
        if any(are_alike(row.size, size) for row in rows):
            return ""
        recorded = rows[-1].size
        return (
            f"it was off by {recorded:g}" if isinstance(recorded, float) else f"it was `{recorded}`"
        )

    def varies(self, test: str, issue: KnownIssue) -> bool:
        """What varied on one release may have agreed twice by chance on another."""
        return any(row.size is None for row in self._rows(test, issue))

    def _rows(self, test: str, issue: KnownIssue) -> list[_Row]:
        of_setting = _read(self._path).get(_setting(self._ir, self._observed, issue), {})
        return [row for row in of_setting.get(test, ()) if row.issue == issue.id]


def size_of(fault: Fault) -> Size:
    if fault.mismatch != "values":
        return fault.message
    # Any wrong boolean is off by 1, so there the first line, which counts them, says more.
    return (
        one_line(fault.text.partition("\n")[0]) if fault.largest_error == 1 else fault.largest_error
    )


def are_alike(recorded: Size, size: Size) -> bool:
    if not isinstance(recorded, float) or not isinstance(size, float):
        return recorded == size
    return recorded / margin_of(recorded) <= size <= recorded * margin_of(recorded)


def margin_of(error: float) -> float:
    return _MARGIN_OF_ROUNDING if error < _ROUNDING else MARGIN


def updated(path: Path, results: Iterable[Result], entries: Sequence[Entry]) -> str:
    """The file's text, with every place that these entries list, and these results' sizes."""
    rows = dict.fromkeys(_line(row) for entry in entries for row in _failures(entry.issue))
    settings: dict[str, list[str]] = defaultdict(list)
    for (setting, test), by_release in sorted(_sizes(path, results, entries).items()):
        settings[setting].append(_line({test: list(_rows(by_release))})[1:-1])
    blocks = (f'"{setting}":{{\n' + ",\n".join(lines) + "}" for setting, lines in settings.items())
    failures, sizes = ",\n".join(rows), ",\n".join(blocks)
    return f'{{"schema":{BASELINE_SCHEMA},\n"failures":[\n{failures}],\n"sizes":{{\n{sizes}}}}}\n'


def _failures(issue: KnownIssue) -> Iterator[dict[str, object]]:
    """A matcher that names no test is about other people's models, and stays with its cause."""
    for matcher in (each for each in issue.matchers if each.tests or each.cases):
        keys = {name: getattr(matcher, name) for name in (*WHERE_KEYS, *HOW_KEYS)}
        row = {name: value for name, value in keys.items() if value and name != "operators"}
        if matcher.writer is not None:
            row["writer"] = matcher.writer
        if matcher.operators != issue.operators:
            row["operators"] = matcher.operators
        if matcher.mismatch:  # the sizes take the place of its own bound
            row = {name: row[name] for name in row if name not in ("largest_error", "message")}
        yield {"id": issue.id, **row}


_Found = dict[tuple[str, str], dict[str, list[tuple[str, Size]]]]  # by setting, test and release


def _sizes(path: Path, results: Iterable[Result], entries: Sequence[Entry]) -> _Found:
    steady = {entry.issue.id: entry.issue for entry in entries if not entry.issue.intermittent}
    sizes: _Found = defaultdict(dict)
    for setting, tests in _read(path).items():
        for test, rows in tests.items():
            for row in (row for row in rows if row.issue in steady):
                for release in row.releases:
                    sizes[setting, test].setdefault(release, []).append((row.issue, row.size))
    for (setting, test, release), found in _measured(results, steady).items():
        before = sizes[setting, test].get(release, [])
        # One run cannot show that what varied is steady now, and rounding is no news.
        sizes[setting, test][release] = [
            next((old for old in before if _covers(old, issue, size)), (issue, size))
            for issue, size in found
        ]
    return sizes


def _covers(recorded: tuple[str, Size], issue: str, size: Size) -> bool:
    return recorded[0] == issue and (recorded[1] is None or are_alike(recorded[1], size))


def _measured(
    results: Iterable[Result], steady: Mapping[str, KnownIssue]
) -> dict[tuple[str, str, str], list[tuple[str, Size]]]:
    """Where two runs of one cell disagree, the fault reads memory that nothing has set."""
    by_cell: dict[tuple[str, str, str, str, str], list[Size]] = defaultdict(list)
    for result in results:
        record = result.record
        for test, case in result.cases.items():
            if case.outcome is Outcome.KNOWN and case.issue in steady:
                setting = _setting(record.axes["ir"], record.observed, steady[case.issue])
                key = setting, test, record.observed["paddle"], case.issue, record.id
                sizes = (size_of(fault) for fault in case.faults if fault.mismatch)
                by_cell[key] += [size for size in sizes if size is not None]
    measured = defaultdict(list)
    for (setting, test, release, issue, _), found in by_cell.items():
        if found:
            is_steady = all(are_alike(found[0], other) for other in found[1:])
            measured[setting, test, release].append((issue, found[0] if is_steady else None))
    return measured


def _rows(by_release: Mapping[str, list[tuple[str, Size]]]) -> Iterator[_Row]:
    releases: dict[tuple[str, Size], list[str]] = defaultdict(list)
    for release in sorted(by_release, key=natural):
        for issue_and_size in dict.fromkeys(by_release[release]):
            releases[issue_and_size].append(release)
    return (_Row(issue, size, tuple(own)) for (issue, size), own in releases.items())


def _setting(ir: str, observed: Mapping[str, Any], issue: KnownIssue) -> str:
    """All that a fault's size may depend on. oneDNN lays tensors out by the processor's width."""
    words = [observed.get("platform", ""), observed.get("device", ""), ir]
    if issue.follows_processor:
        words.append("avx512" if "avx512_core" in observed.get("isa", ()) else "no-avx512")
    return " ".join(words)


def _line(value: object) -> str:
    return msgspec.json.encode(value).decode()


@functools.cache
def _read(path: Path) -> dict[str, dict[str, list[_Row]]]:
    return msgspec.json.decode(path.read_bytes(), type=_Sizes).sizes
