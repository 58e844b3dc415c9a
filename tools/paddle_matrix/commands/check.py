"""`check`."""

import dataclasses
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from paddle_matrix.check.causes import places_of
from paddle_matrix.check.examination import examine
from paddle_matrix.check.model import Model, Request, prepare_models
from paddle_matrix.check.report import Report
from paddle_matrix.check.routes import ExportRunner, open_runner
from paddle_matrix.check.timing import time_routes, timing_table
from paddle_matrix.commands.options import RunningOptions
from paddle_matrix.config.known_issues import known_issues_of
from paddle_matrix.config.matrix import Matrix, load_matrix
from paddle_matrix.config.schema import ModelCheck
from paddle_matrix.errors import UsageError
from paddle_matrix.grid.model import Grid
from paddle_matrix.outputs import require_output_file
from paddle_matrix.text import relative, some_of


@dataclass(frozen=True, kw_only=True)
class ModelOptions(Request, RunningOptions):
    def one_model(self, runner: ExportRunner, **changes: object) -> Model:
        """For the commands that take no more."""
        request: Request = dataclasses.replace(self, **changes)  # type: ignore[arg-type]
        model, *others = prepare_models([request], runner)
        if others:
            paths = some_of([str(each.path) for each in (model, *others)], 20)
            raise UsageError(f"{request.models[0]}: could be any of {paths}. Give one of them.")
        return model


@dataclass(frozen=True, kw_only=True)
class CheckOptions(ModelOptions):
    time: bool = False
    output: Path | None = None  # that the caller will write


def check(options: CheckOptions) -> Grid:
    matrix = load_matrix(options.matrix)
    entries = known_issues_of(matrix)
    settings = [matrix.path, *(entry.path for entry in entries)]
    require_output_file("-o", options.output, [*settings, *options.models])
    with open_runner(matrix, options.timeout) as runner:
        models = (
            prepare_models([options], runner) if options.models else _of_matrix(options, runner)
        )
        require_output_file("-o", options.output, (f for each in models for f in files_of(each)))
        examinations = examine(models, runner, options.jobs, keep_running=options.time)
        places = [place for each in examinations for place in places_of(each, runner, entries)]
        grid = Report(examinations, places, runner, options.words()).grid()
        if options.time:
            timed = [route for each in examinations for route in time_routes(each, runner)]
            grid.tables += [timing_table(timed, with_models=len(models) > 1)] * bool(timed)
            grid.extra["timings"] = [each.as_json() for each in timed]
        return grid


def files_of(model: Model) -> Iterator[Path]:
    """The user's files that it is made of and fed from, among other paths."""
    graph = model.path
    yield from (graph, *graph.parents)  # one of which may be its archive
    endings = (".pdmodel", ".pdiparams", ".pdiparams.info", ".meta")
    names = {(graph.stem + each).lower() for each in endings}
    names |= {"params", "__params__", *(name.lower() for name in model.export.tensors)}
    if graph.parent.is_dir():
        yield from (each for each in graph.parent.iterdir() if each.name.lower() in names)
    for word in model.words:  # as in MODEL::NAME=FILE.npy
        starts = [0, *(found.end() for found in re.finditer("::|=", word))]
        yield from (Path(word[start:]) for start in starts)
    if model.script:
        yield Path(model.script.path)


def _of_matrix(options: Request, runner: ExportRunner) -> list[Model]:
    """A flag takes the place of the key of its name, in every entry."""
    matrix = runner.matrix
    if not matrix.file.check:
        raise UsageError(
            f"Give a MODEL, or list yours in {matrix.path}, each as [[check]] with "
            'model = "exported/model".'
        )
    asked = {field.name: getattr(options, field.name) for field in dataclasses.fields(Request)}
    flags = {name: value for name, value in asked.items() if value or value == 0}
    requests = [dataclasses.replace(_request(each, matrix), **flags) for each in matrix.file.check]
    try:
        return prepare_models(requests, runner)
    except UsageError as error:
        raise UsageError(f"{matrix.path}: [[check]]: {error}") from None


def _request(entry: ModelCheck, matrix: Matrix) -> Request:
    """Its paths are relative to the matrix file."""

    def located(path: str) -> Path:
        return relative(matrix.path.parent / path)

    def with_file_located(text: str, marks: tuple[str, ...]) -> str:
        start = max((text.index(mark) + len(mark) for mark in marks if mark in text), default=0)
        return f"{text[:start]}{located(text[start:])}"

    return Request(
        models=[located(entry.model)],
        on=entry.on,
        input=[with_file_located(each, ("::", "=")) for each in entry.input],
        shape=entry.shape,
        expect=[with_file_located(each, ("::",)) for each in entry.expect],
        loader=entry.loader,
        predictor=located(entry.predictor) if entry.predictor else None,
        reference=entry.reference,
        rtol=entry.rtol,
        atol=entry.atol,
    )
