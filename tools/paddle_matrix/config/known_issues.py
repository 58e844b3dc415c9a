"""Known issues: faults of Paddle, each listed with the exact way in which it shows."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, get_args

import msgspec
from msgspec import Meta

from paddle_matrix import resources
from paddle_matrix.config.checks import axis_values
from paddle_matrix.config.matrix import Matrix
from paddle_matrix.config.reader import Key, Mistake, read_toml
from paddle_matrix.config.schema import MatrixFile, Seconds, Selectors, Table
from paddle_matrix.config.selectors import check_selectors, matches_test
from paddle_matrix.errors import UsageError
from paddle_matrix.files import digest_of

_Words = Annotated[str, Meta(min_length=1, description="It must not be empty.")]

# What an entry has to say about each kind of failure, so that it cannot cover another one.
_EVIDENCE = {
    "failed": ("exception", "message"),
    "error": ("exception", "message"),
    "crashed": ("signal",),
    "timeout": ("timeout",),
}

# An entry that names no loaders is about these, and never about one that was added later.
_FIRST_LOADERS = ("state_dict", "jit", "executor", "predictor", "predictor-onednn")

# The stages that `cellkit.stages` marks; then pytest's phases, for what lies outside those.
_MarkedStage = Literal["export", "load", "run", "compare"]
Stage = Literal[_MarkedStage, "collect", "setup", "call", "teardown"]
MARKED_STAGES = get_args(_MarkedStage)


class KnownIssue(Table, frozen=True, kw_only=True):
    id: Annotated[
        str,
        Meta(pattern=r"^[\w.-]+$", description="A short unique name.", examples=["rnn-hangs"]),
    ]
    tests: Annotated[
        list[_Words], Meta(min_length=1, description="Test ids, in which '*' is a wildcard.")
    ]
    cells: Selectors = {}
    writer: Selectors | None = None  # `exchange` only: the cell that saved the model
    loaders: Annotated[list[_Words], Meta(min_length=1)] | None = None
    outcome: Literal["failed", "error", "crashed", "timeout"]
    stage: Stage | None = None
    exception: _Words | None = None
    message: _Words | None = None
    signal: _Words | None = None
    frame: _Words | None = None
    timeout: Seconds | None = None
    summary: _Words
    workaround: _Words
    upstream: Annotated[
        str, Meta(pattern=r"^(https?://[^\s<>]+)?$", description="A link to Paddle's tracker.")
    ] = ""

    def lists(self, test: str) -> bool:
        return any(matches_test(pattern, test) for pattern in self.tests)

    def is_about(self, loader: str, test: str) -> bool:
        """A wildcard does not reach a later loader. It has to be named, in `loaders` or `tests`."""
        if self.loaders is not None:
            return loader in self.loaders
        spelled = re.compile(rf"\[.*(?<!\w){re.escape(loader)}(?!\w)")
        return (
            loader in ("", *_FIRST_LOADERS)
            or test in self.tests
            or any(spelled.search(each) and matches_test(each, test) for each in self.tests)
        )


class _KnownIssuesFile(Table, frozen=True, kw_only=True):
    schema: Annotated[Literal[1], Meta(description="The version of this format.", examples=[1])]
    issue: list[KnownIssue] = []


@dataclass(frozen=True)
class Entry:
    """An issue, and where it is written."""

    issue: KnownIssue
    path: Path
    position: int

    def mistake(self, key: str, problem: str) -> UsageError:
        where = ("issue", self.position, key)
        return Mistake(where, f"({self.issue.id}) {problem}").in_file(self.path)


def load_known_issues(paths: Sequence[Path], matrix: MatrixFile) -> list[Entry]:
    # Any release or device may be named: the file also serves matrices other than this one.
    axes = axis_values(matrix) | dict.fromkeys(["paddle", "device", "numpy", "python"])
    axes |= {"ir": ["pir", "legacy"], "graph": ["ast", "sot"]}
    entries: dict[str, Entry] = {}
    for path in {path.resolve(): path for path in paths}.values():
        for position, issue in enumerate(read_toml(path, _KnownIssuesFile).issue):
            key: Key = ("issue", position)
            entry = Entry(issue, path, position)
            try:
                check_selectors(issue.cells, axes, (*key, "cells"))
                check_selectors(issue.writer or {}, axes, (*key, "writer"))
            except Mistake as mistake:
                raise mistake.in_file(path) from None
            _check_evidence(entry)
            first = entries.setdefault(issue.id, entry)
            if first is not entry:
                raise entry.mistake("id", f"is already used in {first.path}. Choose another.")
    return list(entries.values())


def digest_of_issues(entries: Iterable[Entry]) -> str:
    return digest_of([msgspec.to_builtins(entry.issue) for entry in entries])


def _check_evidence(entry: Entry) -> None:
    issue = entry.issue
    for name in _EVIDENCE[issue.outcome]:
        if getattr(issue, name) is None:
            raise entry.mistake(name, f"is missing. Add it: outcome {issue.outcome!r} needs it.")
    if issue.frame and issue.outcome not in ("crashed", "timeout"):
        raise entry.mistake("frame", "is for a crash or a hang. Use `message` or `stage`.")
    try:
        re.compile(issue.message or "")
    except (re.error, RecursionError, OverflowError) as error:
        raise entry.mistake(
            "message", f"is not a regular expression ({error}). Escape brackets with a backslash."
        ) from None


def known_issues_of(matrix: Matrix, more: Sequence[Path] = ()) -> list[Entry]:
    """The built-in entries, those of the files that the matrix names, and `more`."""
    own = [matrix.path.parent / name for name in matrix.file.known_issues]
    return load_known_issues([resources.KNOWN_ISSUES, *own, *more], matrix.file)
