"""Examines each kind of model in its own way, and gives all their results one form."""

from collections.abc import Sequence

from paddle_matrix.check.causes import ModelResults, route_results
from paddle_matrix.check.checkpoints import CheckpointExamination
from paddle_matrix.check.examination import Examination
from paddle_matrix.check.model import Checkpoint, Model, NamedModel, SourceModel
from paddle_matrix.check.notes import notes_on
from paddle_matrix.check.routes import ExportRunner
from paddle_matrix.check.source import SourceExamination
from paddle_matrix.config.known_issues import Entry

AnyExamination = Examination | SourceExamination | CheckpointExamination


def examination_of(model: NamedModel, runner: ExportRunner) -> AnyExamination:
    if isinstance(model, SourceModel):
        return SourceExamination(model, runner)
    if isinstance(model, Checkpoint):
        return CheckpointExamination(model, runner)
    assert isinstance(model, Model)
    return Examination(model, runner)


def results_of(
    examination: AnyExamination, runner: ExportRunner, entries: Sequence[Entry]
) -> ModelResults:
    if not isinstance(examination, Examination):
        return examination.results(entries).with_mended()
    model, routes = examination.model, list(route_results(examination, runner, entries))
    notes, reference = list(notes_on(examination)), examination.reference_name
    return ModelResults(model, routes, notes, reference, model.export.remark).with_mended()


def exports_in(examination: AnyExamination) -> list[Examination]:
    if isinstance(examination, SourceExamination):
        return [each for each in examination.exports.values() if isinstance(each, Examination)]
    return [examination] if isinstance(examination, Examination) else []
