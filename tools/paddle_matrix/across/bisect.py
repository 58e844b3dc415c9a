"""`bisect`: between a good and a bad release, the pair at which one turns into the other."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace
from packaging.version import InvalidVersion, Version

from paddle_matrix.config.cells import Cell, expand
from paddle_matrix.config.matrix import Matrix
from paddle_matrix.config.schema import LATEST, Release
from paddle_matrix.envs.install import highest_version
from paddle_matrix.errors import MatrixError, UsageError, suggest
from paddle_matrix.results.model import Status


@dataclass(frozen=True)
class Trial:
    release: str
    status: Status
    reason: str = ""
    commit: str | None = None
    cell: str = ""


@dataclass
class Finding:
    last_good: Trial
    first_bad: Trial
    between: list[Trial] = field(default_factory=list)  # could not be tried, so either is possible
    trials: list[Trial] = field(default_factory=list)


def search(
    good: str, bad: str, between: Callable[[], Sequence[str]], attempt: Callable[[str], Trial]
) -> Finding:
    """`between` lists the other releases in order, from the good end to the bad one."""
    ends = []
    for release, flag, wanted in ((good, "--good", Status.PASSED), (bad, "--bad", Status.FAILED)):
        ends.append(trial := attempt(release))
        if trial.status is not wanted:
            why = f" ({trial.reason})" if trial.reason else ""
            raise MatrixError(
                f"{flag} {release} is not {flag[2:]}: it came out {trial.status}{why}. "
                "Choose another release for that end."
            )
    releases = [good, *between(), bad]
    tried = {0: ends[0], len(releases) - 1: ends[1]}
    low, high = 0, len(releases) - 1
    while open_ones := [at for at in range(low + 1, high) if at not in tried]:
        at = open_ones[len(open_ones) // 2]
        tried[at] = attempt(releases[at])
        if tried[at].status is Status.PASSED:
            low = at
        elif tried[at].status is Status.FAILED:
            high = at
    untried = [tried[at] for at in range(low + 1, high)]
    return Finding(tried[low], tried[high], untried, list(tried.values()))


@dataclass(frozen=True)
class Line:
    """One device, graph mode and IR mode, through all releases: those in the matrix, and others."""

    matrix: Matrix
    device: str
    graph: str
    ir: str | None  # None for each release's default

    def __post_init__(self) -> None:
        file = self.matrix.file
        for axis, value in (("device", self.device), ("graph", self.graph), ("ir", self.ir)):
            if value is not None and value not in getattr(file, axis):
                hint = suggest(value, getattr(file, axis))
                raise UsageError(f"--{axis}: {self.matrix.path} has no {value!r}. {hint}")

    def cell(self, version: str) -> Cell:
        release = replace(
            self._nearest(version), version=version, label=None, devices=[self.device]
        )
        ir = self.ir or self.matrix.default_ir(version)
        cells = expand(self.matrix.file, release)
        wanted = [c for c in cells if (c.axes["ir"], c.axes["graph"]) == (ir, self.graph)]
        return min(wanted, key=lambda cell: not cell.supported)

    def releases_between(self, good: str, bad: str) -> list[str]:
        low, high = sorted((good, bad), key=Version)
        found: set[str] = set()
        ends = (self.cell(low).wheels, self.cell(high).wheels)
        for distribution, index in {(wheels.distribution, wheels.index) for wheels in ends}:
            top: str | None = high
            # uv has no command to list versions, so each answer becomes the next upper bound.
            while top := highest_version(distribution, f">{low},<{top}", index, lambda text: None):
                found.add(top)
        return sorted(found, key=Version, reverse=Version(good) > Version(bad))

    def _nearest(self, version: str) -> Release:
        """The listed release whose Pythons and index an unlisted one most likely shares."""
        listed = [release for release in self.matrix.file.release if release.version != LATEST]
        older = [release for release in listed if Version(release.version) <= Version(version)]
        if older:
            return max(older, key=lambda release: Version(release.version))
        return min(listed, key=lambda r: Version(r.version), default=self.matrix.file.release[0])


def require_release(text: str, flag: str) -> str:
    """The version with three parts, as Paddle writes it."""
    try:
        version = Version(text)
    except InvalidVersion:
        raise UsageError(f"{flag}: {text!r} is not a version. Write it like 3.2.2.") from None
    is_plain = str(version) == version.base_version
    return ".".join(map(str, (*version.release, 0, 0)[:3])) if is_plain else str(version)
