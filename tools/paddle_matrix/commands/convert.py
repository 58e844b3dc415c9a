"""`convert`."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from paddle_matrix.check.causes import kind_of, symptom
from paddle_matrix.check.model import Model, SourceModel
from paddle_matrix.check.routes import ExportRunner, Route, RunOutput, open_runner
from paddle_matrix.check.source import SourceExamination
from paddle_matrix.check.timing import Timing
from paddle_matrix.commands.check import ModelOptions
from paddle_matrix.config.cells import Cell
from paddle_matrix.config.known_issues import known_issues_of
from paddle_matrix.config.matrix import Matrix
from paddle_matrix.convert import conversion, handover, report
from paddle_matrix.convert.changes import Change, Refused
from paddle_matrix.convert.conversion import Conversion
from paddle_matrix.convert.proof import Prover, Trial
from paddle_matrix.convert.report import ConversionReport, Gradients, ProvedRoute
from paddle_matrix.errors import UsageError
from paddle_matrix.exports.staging import Export
from paddle_matrix.files import sha256_of_file
from paddle_matrix.running.findings import Broken
from paddle_matrix.text import say


@dataclass(frozen=True, kw_only=True)
class ConvertOptions(ModelOptions):
    target: str
    output: Path


def convert(options: ConvertOptions) -> ConversionReport:
    if len(options.models) != 1:
        raise UsageError("Give one MODEL, as in: paddle-matrix convert exported --to 3.3 -o new")
    matrix = options.load_matrix()
    handover.require_empty(options.output)
    target = _target(matrix, options.target)
    with open_runner(matrix, options.timeout) as runner:
        model = options.one_model(runner, changes_sizes=True)
        in_use = {each.id: each for each in model.all_cells}
        target = in_use[target.id]
        about = ConversionReport(status=report.REFUSED, original=str(model.path), target=target.id)
        try:
            if isinstance(model, SourceModel):
                exported = _exported(model, target, runner)
            elif options.on or options.reference:
                exported = model
            else:
                home = conversion.home_of(model.export.graph, matrix)
                exported = dataclasses.replace(model, cells=[in_use.get(home.id, home)])
            conversion.refuse_early(exported.export.graph, target, exported.loaders)
            prover = Prover(exported, target, runner, known_issues_of(matrix))
            say(f"{target.id}: converting")
            done = conversion.convert(prover)
        except Refused as refusal:
            return dataclasses.replace(about, reason=refusal.reason, obstacles=refusal.obstacles)
        except Broken as broken:
            return dataclasses.replace(about, reason=f"A cell broke: {broken}")
        return _hand_over(about, model, done, prover, options.output)


def _exported(model: SourceModel, target: Cell, runner: ExportRunner) -> Model:
    """By the target, and held to eager mode there, or in the cell of `--on`."""
    cells = [model.cells[0] if model.request.on else target, target]
    source = SourceExamination(model, runner, cells, from_first=True, as_built=True)
    say(f"{target.id}: exporting")
    for cell in cells:
        _require_no_fault(source.eager.run(cell), cell)
    exported = source.export(target)
    if not isinstance(exported, Model):
        _require_no_fault(exported, target)
    assert isinstance(exported, Model)
    return exported


def _require_no_fault(ran: RunOutput, cell: Cell) -> None:
    if ran.fault:
        raise Refused(
            f"In {cell.id}: {kind_of(ran.fault)}: {symptom(ran.fault).rstrip('.')}. "
            "Run `paddle-matrix check` on it for the details."
        )


def _target(matrix: Matrix, text: str) -> Cell:
    is_cell = any(letter in text for letter in "*?[") or text in {*matrix.by_id, *matrix.groups}
    cells = matrix.select([text]) if is_cell else [matrix.release_cell(text, "--to")]
    if len(cells) != 1 or not cells[0].supported:
        raise UsageError(f"--to {text}: name one release or one supported cell, as in --to 3.3.")
    return cells[0]


def _hand_over(
    about: ConversionReport,
    original: Model | SourceModel,
    done: Conversion,
    prover: Prover,
    folder: Path,
) -> ConversionReport:
    model, export = prover.model, done.trial.export
    files = handover.files_of(export, model.found)
    beside = handover.files_beside(model.found, model.export, model.request.given_files)
    changes, own_files = done.changes, original.found.files
    if isinstance(original, SourceModel):
        weights = original.request.weights
        whose = (
            f"the weights of {weights.name}" if weights else "the weights that its source gave it"
        )
        changes = [Change("", "", f"exported in {prover.target.id}, with {whose}"), *changes]
        own_files += [weights] if weights else []
    gradients, is_read = (
        _gradients(done.trial, prover),
        Route(prover.target, "jit").reads(export.graph),
    )
    about = dataclasses.replace(
        about,
        status=report.CONVERTED if changes else report.UNCHANGED,
        model=str((folder / [*files][-1]).absolute()),
        changes=changes,
        routes=list(_routes(done.trial, prover)),
        reference=prover.original.reference_name or "",
        samples=list(dict.fromkeys(map(str, prover.original.samples.runs))),
        trainable=bool(gradients and 0 < gradients.reached == gradients.parameters)
        if is_read
        else None,
        gradients=gradients,
        copied=list(beside),
        original_hashes={each.name: sha256_of_file(each) for each in own_files},
        hashes={name: sha256_of_file(file) for name, file in files.items()},
    )
    # The record travels with the model, so it names no folder of this machine.
    record = dataclasses.replace(about, original=model.path.name, model=[*files][-1])
    handover.hand_over(folder, record.as_json(), {**beside, **files})
    return about


def _routes(trial: Trial, prover: Prover) -> Iterator[ProvedRoute]:
    model, inputs = prover.model, prover.original.samples.files

    def latency(route: Route, export: Export) -> float | None:
        measured = (
            prover.runner.measure(route, export, inputs) if route.reads(export.graph) else None
        )
        return Timing.of([measured]).median if measured else None

    for each in trial.results:
        before = latency(prover.route_of_original(each.route.loader), model.export)
        yield ProvedRoute(
            *(each.route.cell.id, each.route.loader, "passed", each.verdict.largest_error),
            *(latency(each.route, trial.export), before),
        )


def _gradients(trial: Trial, prover: Prover) -> Gradients | None:
    if not Route(prover.target, "jit").reads(trial.export.graph):
        return None
    given = {"prefix": str(trial.export.prefix), "inputs": str(prover.original.samples.files[0])}
    answer = prover.runner.call(prover.target, "cellkit.trials:count_gradients", **given)
    return None if answer.fault else Gradients(*answer.value)
