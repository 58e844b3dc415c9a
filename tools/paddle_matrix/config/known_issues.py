"""Known issues: faults of Paddle, each listed with the exact way in which it shows."""

import datetime
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta
from msgspec.structs import replace

from paddle_matrix import resources
from paddle_matrix.config.checks import axis_values
from paddle_matrix.config.matrix import Matrix
from paddle_matrix.config.patterns import why_no_pattern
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
_WHERE = ("tests", "cases", "operators", "cells", "writer", "loaders")
_HOW = (
    *("outcome", "stage", "exception", "message", "mismatch", "largest_error"),
    *("signal", "frame", "timeout"),
)
_FOR_PEOPLE = ("summary", "workaround", "upstream", "owner", "expires")

# What `cells = { isa = ... }` can ask for, each also as "no-...". oneDNN's names, oldest first.
# The last is the processor's own, which Paddle's kernels use whatever oneDNN may.
INSTRUCTION_SETS = (
    *("sse41", "avx", "avx2", "avx2_vnni", "avx512_core", "avx512_core_vnni"),
    *("avx512_core_bf16", "avx512_core_fp16", "avx512_core_amx", "avx512f"),
)

# An entry that names no loaders is about these, and never about one that was added later.
_FIRST_LOADERS = ("state_dict", "jit", "executor", "predictor", "predictor-onednn")

# The stages that `cellkit.stages` marks; then pytest's phases, for what lies outside those.
_MarkedStage = Literal["export", "load", "run", "compare"]
Stage = Literal[_MarkedStage, "collect", "setup", "call", "teardown"]
MARKED_STAGES = get_args(_MarkedStage)
_Failing = Literal["failed", "error", "crashed", "timeout"]


class IssueMatcher(Table, frozen=True, kw_only=True):
    """Where a fault shows, and how."""

    tests: Annotated[list[_Words], Meta(description="Test ids, in which '*' is a wildcard.")] = []
    cases: list[_Words] = []  # of the built-in table, in whichever test
    operators: list[_Words] = []  # other people's models that can show it: see `config.patterns`
    cells: Selectors = {}
    writer: Selectors | None = None  # the cell that saved the model
    loaders: Annotated[list[_Words], Meta(min_length=1)] | None = None
    outcome: _Failing | None = None
    stage: Stage | None = None
    exception: _Words | None = None
    message: _Words | None = None
    mismatch: Literal["count", "shape", "dtype", "nan", "values"] | None = None
    largest_error: Annotated[float, Meta(gt=0, description="A bound.", examples=[0.35])] | None = (
        None
    )
    signal: _Words | None = None
    frame: _Words | None = None
    timeout: Seconds | None = None

    @property
    def says_where(self) -> bool:
        return bool(self.tests or self.cases or self.operators)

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


class KnownIssue(IssueMatcher, frozen=True, kw_only=True):
    id: Annotated[
        str,
        Meta(pattern=r"^[\w.-]+$", description="A short unique name.", examples=["rnn-hangs"]),
    ]
    intermittent: bool = False  # a memory error: its tests may also pass
    passes: list[_Words] = []  # of the Predictor: without these it is right
    summary: _Words
    workaround: _Words
    upstream: Annotated[
        str, Meta(pattern=r"^(https?://[^\s<>]+)?$", description="A link to Paddle's tracker.")
    ] = ""
    owner: str = ""
    expires: (
        Annotated[
            datetime.date,
            Meta(description="The last day on which it holds.", examples=["2027-01-31"]),
        ]
        | None
    ) = None
    also: list[IssueMatcher] = []

    @property
    def matchers(self) -> list["KnownIssue"]:
        """Itself, and each of `also` with whichever half it leaves out: where, or how."""
        first = replace(self, also=[])

        def own_keys(other: IssueMatcher) -> dict[str, Any]:
            names = _WHERE * other.says_where + _HOW * bool(other.outcome)
            return {name: getattr(other, name) for name in names}

        return [first, *(replace(first, **own_keys(other)) for other in self.also)]


class _KnownIssuesFile(Table, frozen=True, kw_only=True):
    schema: Annotated[Literal[1], Meta(description="The version of this format.", examples=[1])]
    issue: list[KnownIssue] = []


@dataclass(frozen=True)
class Entry:
    """An issue, and where it is written."""

    issue: KnownIssue
    path: Path
    position: int

    def key(self, matcher: int = 0) -> Key:
        """Of the entry, or from 1 on of an `also` in it."""
        return ("issue", self.position, *(("also", matcher - 1) if matcher else ()))

    def mistake(self, key: str, problem: str, matcher: int = 0) -> UsageError:
        where = (*self.key(matcher), key)
        return Mistake(where, f"({self.issue.id}) {problem}").in_file(self.path)


def load_known_issues(paths: Sequence[Path], matrix: MatrixFile) -> list[Entry]:
    # Any release or device may be named: the file also serves matrices other than this one.
    axes = axis_values(matrix) | dict.fromkeys(["paddle", "device", "numpy", "python"])
    axes |= {"ir": ["pir", "legacy"], "graph": ["ast", "sot"]}
    axes["isa"] = [prefix + name for name in INSTRUCTION_SETS for prefix in ("", "no-")]
    entries: dict[str, Entry] = {}
    for path in {path.resolve(): path for path in paths}.values():
        for position, issue in enumerate(read_toml(path, _KnownIssuesFile).issue):
            entry = Entry(issue, path, position)
            for number, matcher in enumerate([issue, *issue.also]):
                try:
                    check_selectors(matcher.cells, axes, (*entry.key(number), "cells"))
                    check_selectors(matcher.writer or {}, axes, (*entry.key(number), "writer"))
                except Mistake as mistake:
                    raise mistake.in_file(path) from None
                for key, problem in (*_half_said(matcher, is_first=not number), *_vague(matcher)):
                    raise entry.mistake(key, problem, number)
            first = entries.setdefault(issue.id, entry)
            if first.path in resources.BUILTIN_ISSUES and path not in resources.BUILTIN_ISSUES:
                entries[issue.id] = entry  # a project's own takes its place
            elif first is not entry:
                raise entry.mistake("id", f"is already used in {first.path}. Choose another.")
    return list(entries.values())


def digest_of_issues(entries: Iterable[Entry]) -> str:
    """Of what decides outcomes. The words for people are no part of that."""
    unworded = dict.fromkeys(_FOR_PEOPLE)
    return digest_of([msgspec.to_builtins(entry.issue) | unworded for entry in entries])


def _half_said(matcher: IssueMatcher, *, is_first: bool) -> Iterator[tuple[str, str]]:
    """An `also` may leave out all of where it shows, or all of how, but not a part of either."""

    def says(names: Sequence[str]) -> bool:
        return any(getattr(matcher, name) for name in names)

    if not matcher.says_where and (is_first or says(_WHERE) or not says(_HOW)):
        yield "tests", "is missing. Give at least one test id, or `cases` or `operators`."
    if matcher.outcome is None and (is_first or says(_HOW)):
        yield "outcome", f"is missing. Add one of {', '.join(map(repr, _EVIDENCE))}."


def _vague(matcher: IssueMatcher) -> Iterator[tuple[str, str]]:
    raises = matcher.outcome in ("failed", "error")
    if matcher.outcome and not (raises and matcher.mismatch):
        for name in _EVIDENCE[matcher.outcome]:
            if getattr(matcher, name) is None:
                yield name, f"is missing. Add it: outcome {matcher.outcome!r} needs it."
    if matcher.frame and raises:
        yield "frame", "is for a crash or a hang. Use `message` or `stage`."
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
