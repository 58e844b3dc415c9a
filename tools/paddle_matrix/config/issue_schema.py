"""The keys of a known issue: a fault of Paddle, and the exact ways in which it shows."""

import datetime
import re
from typing import Annotated, Any, Literal, get_args

from msgspec import Meta
from msgspec.structs import replace

from paddle_matrix.config.schema import Seconds, Selectors, Table
from paddle_matrix.config.selectors import matches_test

_Words = Annotated[str, Meta(min_length=1, description="It must not be empty.")]

# What an entry has to say about each kind of failure, so that it cannot cover another one.
EVIDENCE = {
    "failed": ("exception", "message"),
    "error": ("exception", "message"),
    "crashed": ("signal",),
    "timeout": ("timeout",),
}
WHERE_KEYS = ("tests", "cases", "operators", "cells", "writer", "loaders")
HOW_KEYS = (
    *("outcome", "stage", "exception", "message", "mismatch", "largest_error"),
    *("signal", "frame", "timeout"),
)

# What `cells = { isa = ... }` can ask for, each also as "no-...". oneDNN's names, oldest first.
# The last is the processor's own, which Paddle's kernels use whatever oneDNN may.
INSTRUCTION_SETS = (
    *("sse41", "avx", "avx2", "avx2_vnni", "avx512_core", "avx512_core_vnni"),
    *("avx512_core_bf16", "avx512_core_fp16", "avx512_core_amx", "avx512f"),
)

# What `cells = { system = ... }` can ask for, by the name that Python gives each.
SYSTEMS = {"Linux": "linux", "Windows": "windows", "Darwin": "macos"}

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


_Id = Annotated[
    str, Meta(pattern=r"^[\w.-]+$", description="A short unique name.", examples=["rnn-hangs"])
]


class Widening(IssueMatcher, frozen=True, kw_only=True):
    """One more place where a listed fault shows: a row of the baseline, or a `[[widen]]` block."""

    id: _Id
    operators: list[_Words] | None = None  # type: ignore[assignment]  # None: all the entry's

    def for_entry(self, issue: "KnownIssue") -> IssueMatcher:
        keys = {name: getattr(self, name) for name in (*WHERE_KEYS, *HOW_KEYS)}
        if self.operators is None:
            keys["operators"] = issue.operators
        return IssueMatcher(**keys)


class Cure(Table, frozen=True, kw_only=True):
    """A workaround as code."""

    config: list[_Words] = []  # calls on the Predictor's `config`
    model: str = ""  # the example's line, rewritten
    changes_outputs: bool = False  # so that line is not held to the example's eager mode
    ir: Literal["pir", "legacy"] | None = None
    script: bool = False  # the example is a script, and has the workaround in it
    cells: Selectors = {}  # where it works


class Repair(Table, frozen=True, kw_only=True):
    """How `convert` rewrites a model that has the fault."""

    operators: _Words  # a pattern
    how: Literal[
        "not-in-place", "copy-result", "copy-operand", "channels-first", "float64", "float32"
    ]


class KnownIssue(IssueMatcher, frozen=True, kw_only=True):
    id: _Id
    intermittent: bool = False  # a memory error: its tests may also pass
    passes: list[_Words] = []  # of the Predictor: without these it is right
    calls: list[_Words] = []  # Paddle's functions and classes, by which a source can show it
    recognisable: bool = False  # its error tells it, in whichever test or model
    follows_processor: bool = False  # how wrong it is depends on the width of the vectors
    summary: _Words
    workaround: _Words
    example: str = ""  # a line of the census's language, or a script beside the entry's file
    cure: Cure | None = None
    repair: Repair | None = None
    converts: bool = False  # `convert` cures it by changing the format
    no_cure: Literal["none", "another-release"] | None = None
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
    def has_script(self) -> bool:
        return self.example.endswith(".py")

    @property
    def matchers(self) -> list["KnownIssue"]:
        """Itself, and each of `also` with whichever half it leaves out: where, or how."""
        first = replace(self, also=[])

        def own_keys(other: IssueMatcher) -> dict[str, Any]:
            names = [
                *(WHERE_KEYS if other.says_where else ()),
                *(HOW_KEYS if other.outcome else ()),
            ]
            return {name: getattr(other, name) for name in names}

        others = [replace(first, **own_keys(other)) for other in self.also]
        return [first, *others] if self.outcome else others  # a built-in cause has only rows
