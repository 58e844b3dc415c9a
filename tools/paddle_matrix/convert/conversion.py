"""Works out which steps take an export to its target, takes them, and has the result proved."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from packaging.version import Version

from paddle_matrix import resources
from paddle_matrix.config.cells import Cell
from paddle_matrix.config.loaders import ALL_LOADERS, reads_other_format
from paddle_matrix.config.matrix import Matrix, load_matrix
from paddle_matrix.convert.back import back, lowered
from paddle_matrix.convert.changes import Change, Refused
from paddle_matrix.convert.down import down, patches_since
from paddle_matrix.convert.proof import Prover, Trial
from paddle_matrix.convert.repairing import Repairer
from paddle_matrix.convert.up import has_changed_meaning, up
from paddle_matrix.errors import UsageError
from paddle_matrix.exports.graph import LEGACY, PIR, Graph
from paddle_matrix.exports.listing import FIRST_RELEASE_OF_FORMAT, format_of, newest_format
from paddle_matrix.exports.staging import Export

Step = Callable[[Export], tuple[Export, list[Change]]]


@dataclass(frozen=True)
class Conversion:
    trial: Trial  # which is green
    changes: Sequence[Change]


def home_of(graph: Graph, matrix: Matrix) -> Cell:
    """The cell in which an export is known to mean what its owner meant: that of its writer."""
    if graph.suffix == PIR:
        writer = Version(FIRST_RELEASE_OF_FORMAT.get(graph.version, "999"))
    else:
        writer = Version(f"{graph.version // 10**6}.{graph.version // 1000 % 1000}")
    return _nearest(matrix, graph.ir, writer)


def oldest_cell(matrix: Matrix, ir: str) -> Cell:
    return _nearest(matrix, ir, Version("0.0"))


def _nearest(matrix: Matrix, ir: str, writer: Version) -> Cell:
    """The first release from the writer on, of this matrix or else of the packaged one."""
    cells = (
        cell for each in (matrix, load_matrix(resources.DEFAULT_MATRIX)) for cell in each.cells
    )
    usable = [c for c in cells if c.supported and c.device.place == "cpu" and c.axes["ir"] == ir]
    usable = [each for each in usable if each.wheels.is_release and each.full_graph]

    def minor(cell: Cell) -> tuple[int, ...]:
        return Version(cell.wheels.version).release[:2]

    later = [each for each in usable if minor(each) >= writer.release[:2]]
    return min(later, key=minor) if later else max(usable, key=minor)


def formats_for(target: Cell, loaders: Sequence[str]) -> set[str]:
    """The suffixes that all those loaders read there."""
    own = PIR if target.axes["ir"] == "pir" else LEGACY
    formats = {PIR, LEGACY} if all(map(reads_other_format, loaders)) else {own}
    if not target.reads_json or not all(ALL_LOADERS[each].reads_json for each in loaders):
        formats.discard(PIR)
    if not formats:
        raise UsageError(
            f"--loader: in {target.id} these loaders need different formats. "
            "Convert once for each, or give --to 2.6."
        )
    return formats


def refuse_early(graph: Graph, target: Cell, loaders: Sequence[str]) -> None:
    """What needs no Paddle to be told."""
    if graph.suffix == PIR and PIR not in formats_for(target, loaders):
        lowered(graph)


def convert(prover: Prover) -> Conversion:
    """By the first plan that ends green. Raises Refused, for the last plan's reason."""
    *others, last = _plans(prover)
    for steps in others:
        try:
            return _follow(steps, prover)
        except Refused:
            continue
    return _follow(last, prover)


def _plans(prover: Prover) -> Iterator[list[Step]]:
    """From the one that changes least."""
    graph, target, runner = prover.model.export.graph, prover.target, prover.runner
    formats = formats_for(target, prover.model.loaders)
    version = newest_format(target, prover.model.loaders) if PIR in formats else 0

    def step_down(export: Export) -> tuple[Export, list[Change]]:
        return down(export, version, runner.new_folder())

    if graph.suffix == LEGACY:
        is_misread = target.reads_json and has_changed_meaning(graph)
        if LEGACY in formats and not is_misread:
            yield []
        if PIR in formats:
            step_up = functools.partial(up, cell=target, runner=runner)
            yield [step_up, step_down] if version < format_of(target) else [step_up]
        elif is_misread:
            raise Refused(
                "Paddle 3 computes this .pdmodel's `round` or negative slice differently, and one "
                "of these loaders reads no .json. Leave that loader out, or give --to 2.6."
            )
    elif PIR not in formats:
        old = target if not target.reads_json else oldest_cell(runner.matrix, "legacy")
        yield [functools.partial(back, cell=old, runner=runner)]
    else:
        # An older release may take a wider attribute, and then read it wrongly.
        if not any(patches_since(graph, version)):
            yield []
        if version < graph.version:
            yield [step_down]


def _follow(steps: Sequence[Step], prover: Prover) -> Conversion:
    export, changes = prover.model.export, []
    for step in steps:
        export, more = step(export)
        changes += more
    repairer = Repairer(prover)  # last, as a step can bring in a fault
    trial = repairer.repair(prover.trial(export))
    prover.require_same_model(trial)
    return Conversion(trial, [*changes, *repairer.changes])
