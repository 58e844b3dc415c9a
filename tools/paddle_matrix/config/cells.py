"""Expands the axes into cells."""

import functools
import itertools
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from paddle_matrix.config.devices import for_release, why_not_offered
from paddle_matrix.config.loaders import ALL_LOADERS, GRADIENT, LOADERS
from paddle_matrix.config.packages import for_version, local_entry, requirement_name
from paddle_matrix.config.schema import (
    DEFAULT_IR,
    LATEST,
    Choice,
    Device,
    Exclusion,
    MatrixFile,
    Release,
)
from paddle_matrix.config.selectors import Facts, accepts, ranking_version, selects
from paddle_matrix.files import digest_of

BASE_AXES = ("ir", "device", "graph", "paddle")

# What no matrix can make work on Paddle's wheels.
_IMPOSSIBLE = (
    Exclusion(
        cells={"ir": "pir", "paddle": "<3"},
        reason="PIR is unfinished before 3.0: jit.save segfaults",
    ),
    Exclusion(
        cells={"ir": "legacy", "graph": "sot", "paddle": ">=3.1"},
        reason="SOT needs PIR from 3.1 on",
    ),
)


@dataclass(frozen=True)
class WheelSet:
    """Everything that defines an environment, short of the interpreter that a machine picks."""

    distribution: str
    version: str
    index: str
    packages: tuple[str, ...]
    pythons: tuple[str, ...]
    file: Path | None = None  # a candidate wheel, in place of the index
    sha256: str = ""
    extra_indexes: tuple[str, ...] = ()

    @property
    def indexes(self) -> tuple[str, ...]:
        """Searched beside the user's own, for everything but Paddle's wheel."""
        return (self.index, *self.extra_indexes)

    @property
    def floats(self) -> bool:
        return self.version == LATEST

    @property
    def is_release(self) -> bool:
        return not self.floats and self.file is None

    def packages_for(self, version: str) -> list[str]:
        """With the version that a nightly turned out to have."""
        return [for_version(each, version) for each in self.packages]

    @functools.cached_property
    def digest(self) -> str:
        wheel = [self.distribution, self.version, self.index]
        return digest_of([*wheel, self.packages, self.sha256, *self.extra_indexes])


@dataclass(frozen=True, eq=False)
class Cell:
    """One choice from each axis."""

    axes: dict[str, str]
    wheels: WheelSet
    device: Device
    full_graph: bool
    variables: dict[str, str]
    cost: float
    reason: str | None  # why it is unsupported
    local_packages: tuple[str, ...] = ()  # the entries that name the project's own files

    @functools.cached_property
    def id(self) -> str:
        return "-".join(self.axes.values())

    @property
    def supported(self) -> bool:
        return self.reason is None

    @property
    def group(self) -> str:
        return f"{self.axes['ir']}-{self.axes['device']}"

    @property
    def facts(self) -> Facts:
        return facts_of(self.axes, self.wheels.version)

    @property
    def reads_json(self) -> bool:
        return not accepts("<3", ranking_version(self.wheels.version))

    def with_loaders(self, names: Iterable[str]) -> "Cell":
        """In an environment that has their packages too. The matrix's own pins come first."""
        needed = _loaders_need(tuple(names), self.device.place, self.wheels.version)
        packages = _layered((needed, self.wheels.packages))
        if packages == self.wheels.packages:
            return self
        return replace(self, wheels=replace(self.wheels, packages=packages))

    @property
    def digest(self) -> str:
        """Changes when the matrix says something else about this cell, and only then."""
        wheels, device = self.wheels, self.device
        origin = [wheels.version, wheels.index, wheels.pythons] if wheels.file is None else None
        environment = [wheels.distribution, origin, wheels.packages, self.variables]
        environment += wheels.extra_indexes
        settings = [self.full_graph, device.place, device.rtol, device.atol]
        return digest_of([self.axes, environment, settings, *self.local_packages])


def facts_of(axes: dict[str, str], version: str) -> dict[str, tuple[str, ...]]:
    facts: dict[str, tuple[str, ...]] = {axis: (value,) for axis, value in axes.items()}
    facts["paddle"] = (axes["paddle"], ranking_version(version))
    return facts


def default_ir(file: MatrixFile, version: str) -> str:
    """The IR mode in which that release starts when no flag is set."""
    for name, mode in file.ir_modes.items():
        if mode.default_for and accepts(mode.default_for, ranking_version(version)):
            return name
    return next(iter(file.ir_modes))


def expand(
    file: MatrixFile, release: Release, wheel: Path | None = None, sha256: str = ""
) -> Iterator[Cell]:
    """The cells of one release."""
    devices = {
        name: for_release(device, release)
        for name, device in file.device.items()
        if not release.devices or name in release.devices
    }
    own_axes = itertools.product(*(values.items() for values in file.axis.values()))
    modes = file.ir_modes
    irs = [default_ir(file, release.version)] if file.ir == DEFAULT_IR else list(modes)
    for device_name, ir, graph, own in itertools.product(devices, irs, file.graph, own_axes):
        device = devices[device_name]
        own_values = [value for _, value in own]
        choices: list[Choice] = [release, device, modes[ir], file.graph[graph], *own_values]
        names = [ir, device_name, graph, release.name, *(name for name, _ in own)]
        axes = dict(zip([*BASE_AXES, *file.axis], names, strict=True))
        asked = [value.python for value in own_values if value.python][-1:]
        # What a device says of its published wheels does not bind a candidate.
        offered = [each for each in device.python or () if each in release.python and not wheel]
        pythons = asked or offered or release.python
        reason = _why_unsupported(file, release, axes, pythons[0])
        if reason is None and wheel is None:
            reason = why_not_offered(device_name, device, release, pythons[0])
        own_layers = (tuple(choice.packages) for choice in choices)
        of_loaders = _loaders_need(tuple(LOADERS), device.place, release.version)
        packages = _layered((of_loaders, tuple(file.packages), *own_layers))
        if release.version != LATEST:  # a nightly's version is known only at its install
            packages = tuple(for_version(each, release.version) for each in packages)
        yield Cell(
            axes=axes,
            wheels=WheelSet(
                distribution=device.distribution,
                version=release.version,
                index=release.index.get(device_name, device.index),
                packages=tuple(each for each in packages if not local_entry(each)),
                pythons=tuple(pythons),
                file=wheel,
                sha256=sha256,
                extra_indexes=tuple(device.extra_indexes),
            ),
            device=device,
            full_graph=file.graph[graph].full_graph,
            variables=file.env | {k: v for choice in choices for k, v in choice.env.items()},
            cost=math.prod(choice.cost for choice in choices),
            reason=reason,
            local_packages=tuple(filter(local_entry, packages)),
        )


@functools.cache
def _loaders_need(names: tuple[str, ...], place: str, version: str) -> tuple[str, ...]:
    needed: list[str] = []
    records = (ALL_LOADERS[name] for name in names if name != GRADIENT)
    for loader in (each for each in records if each.runs_on(place)):
        ranges = (
            loader.packages if isinstance(loader.packages, Mapping) else {">=0": loader.packages}
        )
        needed += (p for r in ranges if accepts(r, ranking_version(version)) for p in ranges[r])
    return tuple(dict.fromkeys(needed))


def _why_unsupported(
    file: MatrixFile, release: Release, axes: dict[str, str], python: str
) -> str | None:
    facts = facts_of(axes, release.version)
    is_paddle = file.device[axes["device"]].distribution.lower().startswith("paddlepaddle")
    for exclusion in (*file.exclude, *_IMPOSSIBLE * is_paddle):
        if selects(exclusion.cells, facts):
            return exclusion.reason
    if python not in release.python:
        return f"Paddle {release.name} does not run on Python {python}"
    return None


@functools.cache
def _layered(layers: tuple[tuple[str, ...], ...]) -> tuple[str, ...]:
    """The requirements of all layers. A later layer replaces earlier ones of the same name."""
    by_name: dict[str, list[str]] = {}
    for layer in layers:
        named: dict[str, list[str]] = {}
        for requirement in layer:
            named.setdefault(requirement_name(requirement), []).append(requirement)
        by_name |= named
    return tuple(sorted(itertools.chain.from_iterable(by_name.values())))
