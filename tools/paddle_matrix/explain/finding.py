"""What `explain` has found out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from paddle_matrix.check.routes import Route
from paddle_matrix.check.tolerance import Tolerance
from paddle_matrix.config.cells import Cell
from paddle_matrix.config.issue_schema import KnownIssue
from paddle_matrix.explain.locating import ExportFinding
from paddle_matrix.explain.probing import Failing
from paddle_matrix.explain.remedies import Remedy
from paddle_matrix.exports.graph import Graph, Operator
from paddle_matrix.faults.patterns import common_name
from paddle_matrix.faults.signature import signature_of

# What a small model does in a release.
HAS_IT, IS_RIGHT, FAILS_OTHERWISE = "has it", "right", "fails otherwise"
CANNOT_READ, CANNOT_RUN, NOT_TRIED = "cannot read it", "cannot run it", "not tried"


@dataclass(frozen=True)
class Workaround:
    """It was run on the whole model, which then gave the right numbers."""

    remedies: Sequence[Remedy]
    latency: float | None  # in seconds, with it
    latency_before: float | None  # None if the model did not run without it

    @property
    def text(self) -> str:
        texts = sorted((each.text for each in self.remedies), key=lambda text: text[0] == "#")
        return "; ".join(texts).replace("; #", "  #")

    def applied_to(self, route: Route) -> Route:
        for remedy in self.remedies:
            route = remedy.applied_to(route)
        return route


@dataclass(eq=False)
class Finding:
    """One distinct fault. The later fields stay empty if the time runs out."""

    route: Route
    failing: Failing
    own_values: Sequence[str]  # the user's weights, constants and inputs that it still has
    tolerance: Tolerance
    is_smallest: bool = False
    is_of_any_model: bool = False
    # Those that fail on the small model too, and whether the workaround cures the whole there.
    other_routes: dict[Route, bool] = field(default_factory=dict)
    repeats: list[Sequence[Operator]] = field(default_factory=list)  # elsewhere in the model
    cures: list[Remedy] | None = None  # of the small model
    workaround: Workaround | None = None
    workarounds_tried: int | None = None
    releases: dict[Cell, str] = field(default_factory=dict)
    issues: Sequence[KnownIssue] = ()
    folder: Path | None = None  # to send
    script: Path | None = None  # in that folder, or in a private one if it has own values
    python: str = "python"  # the cell's, which can run the script
    reproduces: bool | None = None  # its script fails
    is_cured: bool | None = None  # and passes with --workaround

    @property
    def graph(self) -> Graph:
        return self.failing.under_test.export.graph

    @property
    def operators(self) -> list[str]:
        return [each.name for each in self.graph.operators]

    @property
    def name(self) -> str:
        """Of the operators that the fault is about: those that are not there for a constant."""
        return "+".join(map(common_name, self.failing.steps))

    @property
    def key(self) -> object:
        fault = self.failing.fault
        return sorted(self.name.split("+")), bool(fault.mismatch) or signature_of(fault)

    @property
    def passes(self) -> list[str]:
        return list(dict.fromkeys(name for each in self.cures or () for name in each.passes))

    @property
    def settings(self) -> list[str]:
        return [each.setting for each in self.cures or () if each.setting]

    @property
    def blamed_attributes(self) -> list[str]:
        """Those that Paddle's message names."""
        fault = self.failing.fault
        words = (
            set()
            if fault.mismatch or fault.ended_process
            else {*fault.message.replace(":", " ").split()}
        )
        return [
            f"{s.name}.{name}" for s in self.failing.steps for name in s.attributes if name in words
        ]


@dataclass(frozen=True)
class Unexplained:
    route: str
    symptom: str
    why: str  # with what was tried
    issues: Sequence[KnownIssue] = ()


@dataclass
class Explanation:
    subject: str  # the model, or the test
    size: int = 0  # in operators
    findings: list[Finding] = field(default_factory=list)
    export_findings: list[ExportFinding] = field(default_factory=list)  # of a source
    unexplained: list[Unexplained] = field(default_factory=list)
    sound: list[Route] = field(default_factory=list)
    other_format: list[Route] = field(default_factory=list)
    # For the routes that no finding has a workaround for.
    first_aid: dict[Route, Workaround] = field(default_factory=dict)
    conversions: list[list[str]] = field(default_factory=list)  # the words of each command
    is_out_of_time: bool = False
    page: Path | None = None

    @property
    def status(self) -> str:
        if self.findings or self.export_findings:
            return "explained"
        is_sound = self.sound and not self.unexplained and not self.is_out_of_time
        return "sound" if is_sound else "unexplained"
