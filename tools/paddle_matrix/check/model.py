"""The models that `check` takes, each with all that was asked about it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from paddle_matrix.check.routes import Route, Script
from paddle_matrix.check.samples import Sampler, Samples
from paddle_matrix.check.tolerance import Tolerance
from paddle_matrix.config.cells import Cell
from paddle_matrix.config.check_requests import Request
from paddle_matrix.config.loaders import ALL_LOADERS, CUSTOM_PREDICTOR, PADDLEX_PREDICTOR
from paddle_matrix.exports.finding import FoundExport
from paddle_matrix.exports.sources import AnyFound, FoundCheckpoint, Function
from paddle_matrix.exports.staging import Export
from paddle_matrix.text import flag

# The ways of running a model that are no loaders of an export.
EAGER, RESUME, FINE_TUNE, PADDLE_LOAD = "eager", "resume", "fine-tune", "load"
ROUTE_NAMES = (EAGER, *ALL_LOADERS, RESUME, FINE_TUNE, PADDLE_LOAD)


class Upgrade(NamedTuple):
    old: Cell
    new: Cell


@dataclass(frozen=True, eq=False, kw_only=True)
class NamedModel:
    """What every kind of model has."""

    name: str
    found: AnyFound
    request: Request
    cells: Sequence[Cell]
    all_cells: Sequence[Cell]  # of the matrix, with the packages that these loaders need
    loaders: Sequence[str]
    script: Script | None = None
    reference: Route | None = None
    words: Sequence[str] = ()  # the flags that feed and judge it in this way

    @property
    def path(self) -> Path:
        """As a command can give it."""
        return self.found.shown

    @property
    def upgrade(self) -> Upgrade | None:
        return Upgrade(*self.cells) if self.request.is_upgrade else None

    @property
    def route_names(self) -> list[str]:
        return list(self.loaders)

    def flags_for(self, *loaders: str) -> list[str]:
        script = self.script.path if self.script and CUSTOM_PREDICTOR in loaders else None
        named = (each for each in loaders if each in ALL_LOADERS)
        return [*flag("--loader", *named), *flag("--predictor", script), *self.words]


@dataclass(frozen=True, eq=False, kw_only=True)
class Model(NamedModel):
    """An export."""

    found: FoundExport
    export: Export
    sampler: Sampler
    samples: Samples  # to begin with
    expected: Sequence[Path] | None  # for each run
    expect: Sequence[str]  # the files or the route that those are from
    tolerance: Tolerance
    twin: Export | None = None  # of the other format, with the same weights
    paddlex_name: str = ""
    remarks: Sequence[str] = ()  # on how its files were taken

    def route(self, cell: Cell, loader: str) -> Route:
        script = self.script if loader == CUSTOM_PREDICTOR else None
        name = self.paddlex_name if loader == PADDLEX_PREDICTOR else ""
        return Route(cell, loader, script, model_name=name)


class SourceExport(Model):
    """One that a cell has made of the user's source."""


class InputFlag(NamedTuple):
    option: str  # --input or --shape
    text: str
    must_fit: bool  # or it may be meant for another model


@dataclass(frozen=True, eq=False, kw_only=True)
class Training:
    optimizer: Function | None
    loss: Function | None
    state: Path | None  # our copy of the user's .pdopt


@dataclass(frozen=True, eq=False, kw_only=True)
class SourceModel(NamedModel):
    """Only a cell can tell its inputs, so the flags about them are not yet read."""

    found: Function
    weights: Path | None  # our copy
    input_flags: Sequence[InputFlag]
    expect: Sequence[str]
    training: Training | None

    @property
    def route_names(self) -> list[str]:
        return [EAGER, *self.loaders, *((RESUME, FINE_TUNE) if self.training else ())]

    def flags_for(self, *loaders: str) -> list[str]:
        if not loaders or any(each in ALL_LOADERS for each in loaders):
            return super().flags_for(*loaders)
        training = self.request.training_words if EAGER not in loaders else []
        return [*super().flags_for("jit"), *training]


@dataclass(frozen=True, eq=False, kw_only=True)
class Checkpoint(NamedModel):
    found: FoundCheckpoint
    copy: Path
