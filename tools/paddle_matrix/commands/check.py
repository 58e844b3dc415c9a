"""`check`."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from paddle_matrix.check.checking import examination_of, exports_in, results_of
from paddle_matrix.check.model import Model, NamedModel, SourceModel
from paddle_matrix.check.preparing import prepare_models
from paddle_matrix.check.report import CheckReport
from paddle_matrix.check.results import cell_result
from paddle_matrix.check.routes import ExportRunner, open_runner
from paddle_matrix.check.scheduling import examine
from paddle_matrix.check.timing import speed_in_words, time_routes, timing_table
from paddle_matrix.commands.options import RunningOptions, with_wheel
from paddle_matrix.config.cells import Cell
from paddle_matrix.config.check_requests import Request, in_entries, requests_of
from paddle_matrix.config.known_issues import known_issues_of
from paddle_matrix.config.matrix import Matrix, load_matrix
from paddle_matrix.errors import UsageError
from paddle_matrix.exports.hashing import hashes_of_request
from paddle_matrix.grid.model import Grid
from paddle_matrix.kinds import CHECK
from paddle_matrix.outputs import require_output_file
from paddle_matrix.project.evidence import Evidence
from paddle_matrix.results.model import CheckedModels, Record
from paddle_matrix.results.plan import PlanWriter, planned
from paddle_matrix.results.store import DEFAULT_RESULTS, write_result
from paddle_matrix.running.batch import await_results
from paddle_matrix.running.records import pending_record
from paddle_matrix.text import command_line, flag, relative, say, some_of


@dataclass(frozen=True, kw_only=True)
class ModelOptions(Request, RunningOptions):
    wheel: Path | None = None
    label: str | None = None

    def load_matrix(self) -> Matrix:
        return with_wheel(load_matrix(self.matrix), self.wheel, self.label)

    def words(self) -> list[str]:
        return [*super().words(), *flag("--wheel", self.wheel), *flag("--label", self.label)]

    def one_model(self, runner: ExportRunner, **changes: object) -> Model | SourceModel:
        """For the commands that take no more."""
        request: Request = dataclasses.replace(self, **changes)  # type: ignore[arg-type]
        model, *others = prepare_models([request], runner)
        if others:
            paths = some_of([str(each.path) for each in (model, *others)], 20)
            raise UsageError(f"{request.models[0]}: could be any of {paths}. Give one of them.")
        if not isinstance(model, Model | SourceModel):
            raise UsageError(
                f"{model.path}: is a checkpoint, with no graph to run. Give its model's source, "
                f"as in net.py:build --weights {model.path}."
            )
        return model


@dataclass(frozen=True, kw_only=True)
class CheckOptions(ModelOptions):
    time: bool = False
    results: Path | None = None
    output: Path | None = None  # that the caller will write


def check(options: CheckOptions) -> Grid:
    matrix = options.load_matrix()
    entries = known_issues_of(matrix)
    settings = [matrix.path, *(entry.path for entry in entries)]
    require_output_file("-o", options.output, [*settings, *options.models])
    folder = options.results or (None if options.models else DEFAULT_RESULTS)
    with open_runner(matrix, options.timeout) as runner:
        models = (
            prepare_models([options], runner) if options.models else _of_matrix(options, runner)
        )
        require_output_file("-o", options.output, (f for each in models for f in files_of(each)))
        examinations = [examination_of(each, runner) for each in models]
        pending = _pending_records(options, matrix, models, is_stored=folder is not None)
        if folder:
            await_results(folder, {CHECK.folder(folder, c.id): r for c, r in pending.items()})
        examine(examinations, runner, options.jobs or 1, keep_running=options.time)
        checked = [results_of(each, runner, entries) for each in examinations]
        report = CheckReport(checked, runner, options.words())
        for cell, record in pending.items() if folder else ():
            assert folder is not None
            calls = runner.pool.get(cell)
            stored = cell_result(
                record, cell, calls, report.results, with_models=True, is_stored=True
            )
            write_result(CHECK.folder(folder, cell.id), stored)
        if folder:
            say(f"The results are in {folder / CHECK.subfolder}")
        grid = report.grid(pending)
        if options.time:
            timed = [
                route for each in examinations for route in time_routes(exports_in(each), runner)
            ]
            grid.tables += [timing_table(timed, with_models=len(models) > 1)] if timed else []
            grid.answer += speed_in_words(timed, with_models=len(models) > 1)
            grid.extra["timings"] = [each.as_json() for each in timed]
        return grid


def files_of(model: NamedModel) -> Iterator[Path]:
    """The user's files that it is made of and fed from, among other paths."""
    yield from (*model.found.files, *model.request.given_files)
    yield from model.path.parents  # one of which may be its archive
    yield from (model.path.with_suffix(each) for each in (".json", ".pdmodel", ".meta"))


def _pending_records(
    options: CheckOptions, matrix: Matrix, models: Sequence[NamedModel], *, is_stored: bool
) -> dict[Cell, Record]:
    cells = list(dict.fromkeys(cell for model in models for cell in model.cells))
    by_request: dict[int, list[NamedModel]] = {}
    for model in models if is_stored else ():
        by_request.setdefault(id(model.request), []).append(model)
    hashed = [
        (own[0], hashes_of_request(own[0].request, [m.found for m in own], matrix.path.parent))
        for own in by_request.values()
    ]
    given = command_line(_flags_of(options))
    words = [*map(str, options.models), *_flags_of(options), *options.words()]
    command = command_line(["paddle-matrix", "check", *words, *flag("--results", options.results)])
    plan, suites = PlanWriter([*map(planned, cells)]), Evidence(matrix, [], []).digest
    return {
        cell: pending_record(
            CHECK,
            matrix,
            matrix.by_id[cell.id],
            command=command,
            suites_digest=suites,
            filters=[given] if given and not options.models else [],
            models=[
                CheckedModels(m.request.entry, files) for m, files in hashed if cell in m.cells
            ],
            **plan.fields(position),
        )
        for position, cell in enumerate(cells)
    }


def _given(options: Request) -> dict[str, object]:
    fields = (each.name for each in dataclasses.fields(Request) if each.name != "models")
    return {name: getattr(options, name) for name in fields if getattr(options, name)}


def _flags_of(options: Request) -> list[str]:
    words = []
    for name, value in _given(options).items():
        option = f"--{name.rstrip('_').replace('_', '-')}"
        values = value if isinstance(value, list | tuple) else [value]
        words += [option] if value is True else flag(option, *values)
    return words


def _of_matrix(options: Request, runner: ExportRunner) -> list[NamedModel]:
    """A flag takes the place of the key of its name, in every entry."""
    matrix = runner.matrix
    if not matrix.file.check:
        raise UsageError(
            f"Give a MODEL, or list yours in {relative(matrix.path)}, each as [[check]] with "
            'model = "exported/model".'
        )
    try:
        return prepare_models(with_flags(matrix, options), runner)
    except UsageError as error:
        raise in_entries(matrix, error) from None


def with_flags(matrix: Matrix, options: Request) -> list[Request]:
    """The matrix's entries. Those that a flag has changed are no evidence for a sign-off."""
    flags = _given(options)
    if options.on or options.reference:
        flags = {"from_": None, "to": None, **flags}
    if options.is_upgrade:
        flags = {"on": (), "reference": None, **flags}
    if flags:
        flags["entry"] = ""
    return [dataclasses.replace(each, **flags) for each in requests_of(matrix)]  # type: ignore[arg-type]
