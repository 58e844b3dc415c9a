"""The shape of `matrix.toml`. The descriptions serve the JSON Schema and the error messages."""

import datetime
from typing import TYPE_CHECKING, Annotated, Any, Literal

import msgspec
from msgspec import Meta, field

from paddle_matrix.config import loaders

DEFAULT_INDEX = "default"
LATEST = "latest"
BUILTIN_SUITES = "builtin"
DEFAULT_IR = "default"
NAME_PATTERN = r"^[A-Za-z0-9]([A-Za-z0-9._+-]{0,38}[A-Za-z0-9])?$"

Name = Annotated[
    str,
    Meta(
        pattern=NAME_PATTERN,
        description="A name becomes part of a folder's name: up to 40 letters, digits and "
        "'._+-', with a letter or digit at each end.",
    ),
]
Sentence = Annotated[str, Meta(pattern=r"\S", description="A sentence for people, on one line.")]
Python = Annotated[
    str, Meta(pattern=r"^3\.(9|[1-9]\d)$", description="Python 3.9 or later.", examples=["3.11"])
]
Index = Annotated[
    str,
    Meta(
        pattern=r"^(default|(https?|file)://\S+)$",
        description="The URL of a package index, or 'default' to follow your pip or uv settings.",
    ),
]
VariableName = Annotated[
    str, Meta(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$", description="Use letters, digits and '_'.")
]
Variables = Annotated[
    dict[VariableName, str],
    Meta(description="Environment variables.", examples=[{"FLAGS_use_cinn": "1"}]),
]
Packages = Annotated[
    list[str],
    Meta(
        description="Requirements, paths of your own packages, and '-r FILE'. One replaces any of "
        "the same name from a wider scope.",
        examples=[["numpy==2.3.5", ".[test]"]],
    ),
]
Tolerance = Annotated[
    float, Meta(ge=0, lt=1, description="A tolerance from 0 to below 1.", examples=[1e-5])
]
Seconds = Annotated[
    float, Meta(gt=0, le=86400, description="Seconds, above 0 and up to a day.", examples=[120])
]
Cost = Annotated[
    float, Meta(gt=0, le=1000, description="Relative run time, above 0, to balance shards.")
]
Selector = Annotated[
    dict[str, str | Annotated[list[str], Meta(min_length=1)]],
    Meta(description="Cells by axis: a name, a version range, or a list of either."),
]
Releases = Annotated[
    str | Annotated[list[str], Meta(min_length=1)],
    Meta(description="A release's name, a version range, or a list of either.", examples=[">=3.1"]),
]
ExtraIndexes = Annotated[
    list[Index], Meta(description="Further indexes, for every package but Paddle's own wheel.")
]
Pythons = Annotated[
    list[Python],
    Meta(min_length=1, description="The Pythons that it runs on.", examples=[["3.11"]]),
]
Libraries = Annotated[
    list[Annotated[str, Meta(pattern=r"\S")]],
    Meta(description="System libraries that `doctor` looks for.", examples=[["libcudnn.so.8"]]),
]
Selectors = Selector | Annotated[list[Selector], Meta(min_length=1)]
if TYPE_CHECKING:
    Loader = str
    AnyLoader = str
else:
    Loader = Literal[tuple(loaders.LOADERS)]
    AnyLoader = Literal[tuple(loaders.ALL_LOADERS)]
RefusalKind = Literal[
    "failed",
    "broken",
    "missing",
    "unavailable",
    "skipped",
    "filtered",
    "off-label",
    "flaky",
    "regression",
    "vanished",
    "known-issue",
]


class Table(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class Choice(Table, frozen=True, kw_only=True):
    env: Variables = {}
    packages: Packages = []
    cost: Cost = 1.0


class Release(Choice, frozen=True, kw_only=True):
    """One release of Paddle, or the latest build on an index."""

    version: Annotated[
        str,
        Meta(
            pattern=r"^(latest|[0-9][0-9A-Za-z.+]{0,38}[0-9A-Za-z])$",
            description="A release's version, or 'latest'.",
            examples=["3.3.1"],
        ),
    ]
    python: Pythons
    label: Name | None = None
    index: Annotated[dict[str, Index], Meta(description="Another index, by device.")] = {}
    devices: Annotated[list[str], Meta(description="Only these devices. Default: all.")] = []

    @property
    def name(self) -> str:
        return self.label or self.version


class IrMode(Choice, frozen=True, kw_only=True):
    """A value of FLAGS_enable_pir_api."""

    default_for: Annotated[
        str, Meta(description="The releases that start in this mode.", examples=[">=3"])
    ] = ""


_PADDLES_IR_MODES = {
    "pir": IrMode(env={"FLAGS_enable_pir_api": "1"}, default_for=">=3"),
    "legacy": IrMode(env={"FLAGS_enable_pir_api": "0"}, default_for="<3"),
}


class GraphMode(Choice, frozen=True, kw_only=True):
    """A way to convert a function."""

    full_graph: Annotated[bool, Meta(description="The argument of paddle.jit.to_static.")]


class DeviceRelease(Table, frozen=True, kw_only=True):
    """What differs on a device for some releases."""

    packages: Packages = []
    env: Variables = {}
    extra_indexes: ExtraIndexes | None = None
    python: Pythons | None = None
    libraries: Libraries | None = None


class Device(Choice, frozen=True, kw_only=True):
    """A kind of wheel, and the hardware that it needs."""

    distribution: Annotated[
        str, Meta(pattern=NAME_PATTERN, description="The wheel's name.", examples=["paddlepaddle"])
    ]
    index: Index = DEFAULT_INDEX
    extra_indexes: ExtraIndexes = []
    python: Pythons | None = None
    releases: Releases | None = None
    release: Annotated[
        dict[str, DeviceRelease], Meta(description="Overrides, by release name or version range.")
    ] = {}
    libraries: Libraries = []
    disk_gib: Annotated[
        float, Meta(gt=0, le=10_000, description="The GiB that one environment takes, at least.")
    ] = 1.0
    place: Annotated[
        str,
        Meta(
            pattern=r"^[A-Za-z_][A-Za-z0-9_]*(:\d+)?$",
            description="The place, as paddle.set_device takes it.",
            examples=["gpu:0"],
        ),
    ]
    rtol: Tolerance
    atol: Tolerance
    runner: Annotated[
        str,
        Meta(
            pattern=r"^[A-Za-z0-9][A-Za-z0-9._:/ -]*$",
            description="The label of the CI runners that have the device.",
            examples=["cuda"],
        ),
    ]
    image: Annotated[
        str,
        Meta(
            pattern=r"^([A-Za-z0-9][A-Za-z0-9._:/@-]*)?$",
            description="The container image of its jobs on GitLab.",
            examples=["registry.example.org/ci/cuda:12.6"],
        ),
    ] = ""
    hosted: Annotated[bool, Meta(description="Whether CI services provide such runners.")] = False
    probe: Annotated[
        list[str], Meta(description="A command that succeeds only where the device is.")
    ] = []


class AxisValue(Choice, frozen=True, kw_only=True):
    """One value of an axis of your own."""

    python: Python | None = None


class Exclusion(Table, frozen=True, kw_only=True):
    """Cells that cannot exist."""

    cells: Selectors
    reason: Sentence


class Promise(Table, frozen=True, kw_only=True):
    """Whose models a release must read, and through which loaders."""

    writers: Literal["same", "same-or-older", "all"] = "same-or-older"
    same_format: list[Loader] = field(default_factory=loaders.READING_OWN_FORMAT.copy)
    other_format: list[Loader] = field(default_factory=loaders.READING_OTHER_FORMAT.copy)


class Exchange(Table, frozen=True, kw_only=True):
    """Which files each cell saves, for every cell to read."""

    suites: Annotated[
        list[str] | None,
        Meta(description="'builtin', and pytest files or folders whose tests use `@saved`."),
    ] = None
    upload: Annotated[
        bool, Meta(description="Whether your own files may travel between CI jobs, as artifacts.")
    ] = False
    trust_pickles: Annotated[
        bool, Meta(description="Whether your own files in an archive may hold pickles of objects.")
    ] = False

    @property
    def own_suites(self) -> list[str]:
        return [each for each in self.suites or () if each != BUILTIN_SUITES]


class QuickPlan(Table, frozen=True, kw_only=True):
    """What a pull request runs. The whole plan is the matrix without this table."""

    cells: Selectors = {}
    pytest_args: Annotated[
        list[str], Meta(description="They follow the matrix's own.", examples=[["-m", "not slow"]])
    ] = []
    exchange: Annotated[bool, Meta(description="Whether it keeps the matrix's exchange.")] = True
    census: Annotated[bool, Meta(description="Whether it keeps the matrix's census.")] = False
    check: Annotated[bool, Meta(description="Whether it keeps the [[check]] entries.")] = True


class Policy(Table, frozen=True, kw_only=True):
    """What a sign-off requires."""

    cells: Selectors
    suites: Annotated[
        list[str], Meta(description="Test files that must have run; '*' is a wildcard.")
    ] = field(default_factory=lambda: ["*"])
    exchange: Annotated[
        bool | None,
        Meta(description="Whether exchange results are required. Default: if you name suites."),
    ] = None
    census: Annotated[bool, Meta(description="Whether census results are required.")] = False
    check: Annotated[bool, Meta(description="Whether each [[check]] entry needs a result.")] = False
    refuse_issues: Annotated[
        list[Literal["expired", "fixed"]], Meta(description="Known issues in these states refuse.")
    ] = []


class Waiver(Table, frozen=True, kw_only=True):
    """Leave to sign off in spite of some refusals, for a time."""

    cells: Selectors
    tests: Annotated[list[str] | None, Meta(description="Only these; '*' is a wildcard.")] = None
    refusals: Annotated[list[RefusalKind] | None, Meta(description="Only these kinds.")] = None
    owner: Sentence
    reason: Sentence
    expires: Annotated[
        datetime.date, Meta(description="The last day on which it holds.", examples=["2027-01-31"])
    ]


_ReleaseName = Annotated[str, Meta(description="A release of this matrix.", examples=["3.3"])]
_OutputTolerances = (
    Annotated[float, Meta(ge=0, le=1e9)]
    | Annotated[list[str], Meta(description="For single outputs.", examples=[["1=0.01"]])]
)


class ModelCheck(Table, frozen=True, kw_only=True):
    """A model for `check`. The keys are its flags, and paths are relative to this file."""

    model: Annotated[
        str, Meta(min_length=1, description="A path, as `check` takes it.", examples=["models/rec"])
    ]
    on: Annotated[list[str], Meta(description="Patterns of cells, or releases.")] = []
    from_: _ReleaseName | None = field(default=None, name="from")
    to: _ReleaseName | None = None
    input: Annotated[list[str], Meta(description="NAME=FILE.npy, or FILE.npz.")] = []
    shape: Annotated[list[str], Meta(examples=[["x=1,3,48,192"]])] = []
    expect: Annotated[list[str], Meta(description="An .npz file for each sample.")] = []
    loader: list[AnyLoader] = []
    predictor: Annotated[str, Meta(description="A Python file with configure(config).")] = ""
    reference: Annotated[str, Meta(examples=["pir-cpu-ast-3.3.1:jit"])] | None = None
    rtol: _OutputTolerances | None = None
    atol: _OutputTolerances | None = None
    weights: Annotated[str, Meta(description="For a model given as FILE.py:FUNCTION.")] = ""
    train: bool = False
    optimizer: Annotated[str, Meta(examples=["net.py:optimizer"])] = ""
    loss: Annotated[str, Meta(examples=["net.py:loss"])] = ""
    optimizer_state: Annotated[str, Meta(description="A .pdopt to go on from.")] = ""


_SOME = Meta(min_length=1)
IrModes = Annotated[
    dict[Literal["pir", "legacy"], IrMode],
    Meta(min_length=1, description='[ir.pir], [ir.legacy] or both; or ir = "default".'),
]


class MatrixFile(Table, frozen=True, kw_only=True):
    """The matrix of paddle-matrix."""

    schema: Annotated[Literal[1], Meta(description="The version of this format.", examples=[1])]
    suites: Annotated[
        list[str],
        Meta(min_length=1, description="'builtin', and paths of pytest files or folders."),
    ] = field(default_factory=lambda: [BUILTIN_SUITES])
    deselect: Annotated[
        list[str], Meta(description="Tests, files or folders to leave out; '*' is a wildcard.")
    ] = []
    pytest_args: Annotated[
        list[str],
        Meta(description="pytest's arguments for your own suites.", examples=[["-m", "not slow"]]),
    ] = []
    known_issues: Annotated[list[str], Meta(description="Further known-issues files.")] = []
    timeout: Seconds = 120.0
    packages: Packages = []
    env: Variables = {}
    pass_env: Annotated[
        list[str], Meta(description="Variables of the machine to let in; '*' is a wildcard.")
    ] = []
    release: Annotated[list[Release], _SOME]
    ir: IrModes | Literal["default"]
    graph: Annotated[dict[Literal["ast", "sot"], GraphMode], _SOME]
    device: Annotated[dict[Name, Device], _SOME]
    axis: dict[Name, Annotated[dict[Name, AxisValue], _SOME]] = {}
    exclude: list[Exclusion] = []
    exchange: Exchange = field(default_factory=Exchange)
    promise: Promise = field(default_factory=Promise)
    census: Annotated[bool | None, Meta(description="Whether pipelines take the census.")] = None
    quick: QuickPlan | None = None
    policy: dict[Name, Policy] = {}
    waiver: list[Waiver] = []
    check: list[ModelCheck] = []

    @property
    def ir_modes(self) -> dict[str, IrMode]:
        if isinstance(self.ir, str):
            return _PADDLES_IR_MODES
        return {str(name): mode for name, mode in self.ir.items()}


def json_schema() -> dict[str, Any]:
    draft = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return draft | msgspec.json.schema(MatrixFile)
