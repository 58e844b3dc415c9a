"""Reads known issues, joins the built-in causes with their baseline, and refuses mistakes."""

import ast
import functools
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta
from msgspec.structs import replace

from paddle_matrix import resources
from paddle_matrix.config.checks import axis_values
from paddle_matrix.config.issue_schema import (
    EVIDENCE,
    HOW_KEYS,
    INSTRUCTION_SETS,
    SYSTEMS,
    WHERE_KEYS,
    IssueMatcher,
    KnownIssue,
    Widening,
)
from paddle_matrix.config.matrix import Matrix
from paddle_matrix.config.patterns import why_no_pattern
from paddle_matrix.config.reader import Key, Mistake, read_toml
from paddle_matrix.config.schema import MatrixFile, Table
from paddle_matrix.config.selectors import check_selectors
from paddle_matrix.errors import UsageError, suggest

_Axes = Mapping[str, Collection[str] | None]


class _KnownIssuesFile(Table, frozen=True, kw_only=True):
    schema: Annotated[Literal[1], Meta(description="The version of this format.", examples=[1])]
    issue: list[KnownIssue] = []
    widen: list[Widening] = []


class _BaselineRows(msgspec.Struct):
    failures: list[Widening]


@dataclass(frozen=True)
class Entry:
    """An issue, and where it is written."""

    issue: KnownIssue
    path: Path
    position: int
    origins: tuple[tuple[Path, Key], ...]  # of each of the issue's matchers

    @property
    def is_builtin(self) -> bool:
        return self.path in resources.BUILTIN_ISSUES

    @property
    def files(self) -> set[Path]:
        script = [self.script] if self.issue.has_script else []
        return {self.path, *script, *(path for path, _ in self.origins)}

    @property
    def script(self) -> Path:
        return self.path.parent / self.issue.example

    def mistake(self, key: str, problem: str, matcher: int | None = None) -> UsageError:
        own = self.path, ("issue", self.position)
        path, table = own if matcher is None else self.origins[matcher]
        return Mistake((*table, key), f"({self.issue.id}) {problem}").in_file(path)

    def less_builtin(self) -> "Entry":
        """With only the matchers that a project wrote."""
        if not self.is_builtin:
            return self
        pairs = zip(self.issue.matchers, self.origins, strict=True)
        own = [(each, origin) for each, origin in pairs if origin[0] not in resources.BUILTIN_FILES]
        issue = replace(self.issue, outcome=None, also=[each for each, _ in own])
        return Entry(issue, self.path, self.position, tuple(origin for _, origin in own))

    def widened(self, rows: Sequence[tuple[Widening, Path, Key]]) -> "Entry":
        also = [*self.issue.also, *(row.for_entry(self.issue) for row, _, _ in rows)]
        origins = (*self.origins, *((path, key) for _, path, key in rows))
        return Entry(replace(self.issue, also=also), self.path, self.position, origins)


def load_known_issues(paths: Sequence[Path], matrix: MatrixFile) -> list[Entry]:
    # Any release or device may be named: the file also serves matrices other than this one.
    axes = axis_values(matrix) | dict.fromkeys(["paddle", "device", "numpy", "python"])
    axes |= {"ir": ["pir", "legacy"], "graph": ["ast", "sot"]}
    axes["isa"] = [prefix + name for name in INSTRUCTION_SETS for prefix in ("", "no-")]
    axes["system"] = [*(axes.get("system") or ()), *SYSTEMS.values()]
    entries: dict[str, Entry] = {}
    widenings: list[tuple[Widening, Path, Key]] = []
    for path in {path.resolve(): path for path in paths}.values():
        file = read_toml(path, _KnownIssuesFile)
        widenings += [(each, path, ("widen", at)) for at, each in enumerate(file.widen)]
        for position, issue in enumerate(file.issue):
            entry = _checked_entry(issue, path, position, axes)
            first = entries.setdefault(issue.id, entry)
            if first.is_builtin and not entry.is_builtin:
                entries[issue.id] = entry  # a project's own takes its place
            elif first is not entry:
                raise entry.mistake("id", f"is already used in {first.path}. Choose another.")
    for widening, path, key in widenings:
        if widening.id not in entries:
            problem = f"no known issue has this id. {suggest(widening.id, entries)}"
            raise Mistake((*key, "id"), problem).in_file(path)
        entry = entries[widening.id] = entries[widening.id].widened([(widening, path, key)])
        own = replace(entry.issue.also[-1], operators=widening.operators or [])
        _check_matcher(entry, len(entry.origins) - 1, own, axes, is_whole=True)
    return list(entries.values())


def _checked_entry(issue: KnownIssue, path: Path, position: int, axes: _Axes) -> Entry:
    key = "issue", position
    written: dict[Key, IssueMatcher] = {(*key, "also", at): e for at, e in enumerate(issue.also)}
    rows = _baseline_rows(resources.BASELINE).get(issue.id, [])
    rows = rows if path in resources.BUILTIN_ISSUES else []
    if issue.outcome or not rows:
        written = {key: issue, **written}
    entry = Entry(issue, path, position, tuple((path, each) for each in written))
    for number, matcher in enumerate(written.values()):
        is_whole = matcher is issue or not issue.outcome
        _check_matcher(entry, number, matcher, axes, is_whole=is_whole)
    if issue.cure:
        try:
            check_selectors(issue.cure.cells, axes, (*key, "cure", "cells"))
        except Mistake as mistake:
            raise mistake.in_file(path) from None
    for name, problem in _cannot_run(entry):
        raise entry.mistake(name, problem)
    return entry.widened(rows)


def _check_matcher(
    entry: Entry, number: int, matcher: IssueMatcher, axes: _Axes, *, is_whole: bool
) -> None:
    path, key = entry.origins[number]
    try:
        check_selectors(matcher.cells, axes, (*key, "cells"))
        check_selectors(matcher.writer or {}, axes, (*key, "writer"))
    except Mistake as mistake:
        raise mistake.in_file(path) from None
    for name, problem in (*_half_said(matcher, is_first=is_whole), *_vague(matcher)):
        raise entry.mistake(name, problem, number)


@functools.cache
def _baseline_rows(path: Path) -> dict[str, list[tuple[Widening, Path, Key]]]:
    by_issue: dict[str, list[tuple[Widening, Path, Key]]] = {}
    for at, row in enumerate(msgspec.json.decode(path.read_bytes(), type=_BaselineRows).failures):
        by_issue.setdefault(row.id, []).append((row, path, ("failures", at)))
    return by_issue


def _cannot_run(entry: Entry) -> Iterator[tuple[str, str]]:
    if entry.issue.repair and (why := why_no_pattern(entry.issue.repair.operators)):
        yield "repair", why
    issue, cure = entry.issue, entry.issue.cure
    if issue.has_script and not entry.script.is_file():
        yield "example", f"names {entry.script}, which is no file. Give its path from this file."
    if not issue.has_script:
        yield from (("example", problem) for problem in _not_python(issue.example))
    if cure is None:
        return
    if issue.no_cure:
        yield "no_cure", "contradicts `cure`. Remove one of them."
    if not (cure.config or cure.model or cure.ir or cure.script):
        yield "cure", "changes nothing. Give `config`, `model`, `ir` or `script`."
    if not issue.example:
        yield "example", "is missing. Add the model or the script that `cure` is for."
    if issue.has_script and (cure.config or cure.model):
        yield "cure", "cannot change a script. Put that into the script, and say `script = true`."
    if cure.script and not issue.has_script:
        yield "cure", "has `script`, but `example` is no .py file. Give one, or use `model`."
    for line in (cure.model, *cure.config):
        yield from (("cure", problem) for problem in _not_python(line))


def _not_python(code: str) -> Iterator[str]:
    try:
        ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        yield f"{code!r} is not Python. Correct it."
    if "\n" in code:
        yield f"{code!r} has several lines. Join them with semicolons."


def _half_said(matcher: IssueMatcher, *, is_first: bool) -> Iterator[tuple[str, str]]:
    """An `also` may leave out all of where it shows, or all of how, but not a part of either."""

    def says(names: Sequence[str]) -> bool:
        return any(getattr(matcher, name) for name in names)

    if not matcher.says_where and (is_first or says(WHERE_KEYS) or not says(HOW_KEYS)):
        yield "tests", "is missing. Give at least one test id, or `cases` or `operators`."
    if matcher.outcome is None and (is_first or says(HOW_KEYS)):
        yield "outcome", f"is missing. Add one of {', '.join(map(repr, EVIDENCE))}."


def _vague(matcher: IssueMatcher) -> Iterator[tuple[str, str]]:
    raises = matcher.outcome in ("failed", "error")
    if matcher.outcome and not (raises and matcher.mismatch):
        for name in EVIDENCE[matcher.outcome]:
            if getattr(matcher, name) is None:
                yield name, f"is missing. Add it: outcome {matcher.outcome!r} needs it."
    if matcher.frame and raises and not re.search("std::exception|Unknown", matcher.message or ""):
        yield "frame", "is for a crash or a hang, or a bare std::exception. Use `message`."
    if matcher.mismatch and not raises:
        yield "mismatch", "is for wrong outputs. Remove it, or use the outcome 'failed'."
    if matcher.largest_error and matcher.mismatch != "values":
        yield "largest_error", "is for wrong numbers. Remove it, or add mismatch = 'values'."
    for pattern in matcher.operators:
        if problem := why_no_pattern(pattern):
            yield "operators", problem
    try:
        re.compile(matcher.message or "")
    except (re.error, RecursionError, OverflowError) as error:
        yield "message", f"is not a regular expression ({error}). Escape brackets with a backslash."


def known_issues_of(matrix: Matrix, more: Sequence[Path] = ()) -> list[Entry]:
    """The built-in entries, those of the files that the matrix names, and `more`."""
    own = [matrix.path.parent / name for name in matrix.file.known_issues]
    return load_known_issues([*resources.BUILTIN_ISSUES, *own, *more], matrix.file)
