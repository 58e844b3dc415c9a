"""A check's results as a grid: the answer first, then the table, then what to do about red."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from packaging.version import Version

from paddle_matrix.check import upgrade
from paddle_matrix.check.causes import (
    OUR_EXCEPTIONS,
    ExportResult,
    ModelResults,
    RouteCause,
    RouteResult,
    causes_of,
    convert_words,
    word_for,
)
from paddle_matrix.check.model import (
    EAGER,
    FINE_TUNE,
    PADDLE_LOAD,
    RESUME,
    ROUTE_NAMES,
    NamedModel,
    SourceModel,
)
from paddle_matrix.check.results import cell_result, test_id
from paddle_matrix.check.routes import ExportRunner
from paddle_matrix.check.verdicts import judge_alone
from paddle_matrix.config.cells import Cell
from paddle_matrix.config.loaders import CUSTOM_PREDICTOR
from paddle_matrix.grid.merge import grid_of
from paddle_matrix.grid.model import Advice, Grid
from paddle_matrix.results.model import Record
from paddle_matrix.text import (
    Mark,
    Table,
    command_line,
    flag,
    natural,
    one_line,
    plural,
    printable,
    shortened,
)

_AS_SHIPPED = "predictor-onednn"
_LEGENDS = {
    "predictor": "predictor has oneDNN off.",
    _AS_SHIPPED: f"{_AS_SHIPPED} is the Predictor as shipped: on a CPU, oneDNN is on by default.",
    "predictor-paddlex": "predictor-paddlex has the settings of PaddleX and PaddleOCR 3.",
    CUSTOM_PREDICTOR: f"{CUSTOM_PREDICTOR} has your settings.",
    EAGER: f"{EAGER} is the layer itself, with no export.",
    RESUME: f"{RESUME} continues training from a checkpoint, in a new process.",
    FINE_TUNE: f"{FINE_TUNE} trains the export, as `jit.load` gives it.",
    PADDLE_LOAD: f"{PADDLE_LOAD} is `paddle.load`.",
}
_STAGES = {
    "import": "import (running your file and its function)",
    "weights": "loading the weights",
    "eager": "eager (running the layer itself)",
    "export": "export",
    "load": "load",
    "run": "run",
    "train": "training",
}
_INSTALLED = re.compile(r'(?<=File ").*site-packages[/\\]')
_MAX_TRACEBACK = 6000
_MAX_SENTENCE, _MAX_CITED = 2000, 3


@dataclass(frozen=True)
class CheckReport:
    checked: Sequence[ModelResults]
    runner: ExportRunner
    words: Sequence[str]  # the flags that every command of this report needs

    @property
    def is_of_many(self) -> bool:
        return len(self.checked) > 1

    @property
    def results(self) -> list[RouteResult]:
        return [result for each in self.checked for result in each.routes]

    def grid(self, pending: Mapping[Cell, Record]) -> Grid:
        cells = sorted(pending, key=lambda cell: natural(cell.axes["paddle"]))
        pool, many, results = self.runner.pool, self.is_of_many, self.results
        grid = grid_of(
            cell_result(pending[c], c, pool.get(c), results, with_models=many) for c in cells
        )
        grid.columns, grid.is_of_check = [grid.by_id[cell.id] for cell in cells], True
        for result in results:
            cell, loader, model = result.route.cell, result.route.loader, result.model
            grid.by_id[cell.id].repeats[self._id(model, loader)] = self._again(model, cell, loader)
        upgrades = [upgrade.upgrade_of(each) for each in self.checked]
        for each, found in zip(self.checked, upgrades, strict=True):
            grid.answer += [found.line] if found else self._answer(each, cells)
        grid.answer += [self._about(each, each.remark) for each in self.checked if each.remark]
        grid.tables = [self._table(grid, cells)]
        grid.advice = [self._advice(cause) for cause in causes_of(results)]
        grid.notes = [self._about(each, note) for each in self.checked for note in each.notes]
        references = {each.model.name: each.reference for each in self.checked}
        alike = set(references.values())
        grid.extra = {
            "reference": alike.pop() if len(alike) == 1 else None,
            "references": references,
        }
        if judged := list(filter(None, upgrades)):
            grid.extra["upgrade"] = [row for each in judged for row in each.as_json()]
        if len(judged) == len(upgrades):
            grid.title, grid.summary = upgrade.headline(judged, grid.green), upgrade.summary(judged)
        return grid

    def _about(self, checked: ModelResults, sentence: str) -> str:
        name = f"{checked.model.name}: " if self.is_of_many else ""
        return one_line(name + sentence, _MAX_SENTENCE)

    def _again(self, model: NamedModel, cell: Cell, loader: str) -> str:
        where = ["--on", cell.id, *flag("--reference", model.reference)]
        if model.upgrade:
            where = ["--from", str(model.request.from_), "--to", str(model.request.to)]
        return self._command("check", model.path, *where, *model.flags_for(loader))

    def _id(self, model: NamedModel, loader: str) -> str:
        return test_id(model, loader, with_model=self.is_of_many)

    def _answer(self, checked: ModelResults, cells: Sequence[Cell]) -> Iterator[str]:
        subject, own = checked.model.name if self.is_of_many else "It", checked.routes
        works: dict[str, list[str]] = {}
        for cell in cells:
            right = (e.route.loader for e in own if e.route.cell is cell and e.verdict.is_green)
            if loaders := ", ".join(right):
                works.setdefault(loaders, []).append(cell.id)
        for loaders, ids in works.items():
            if loaders == EAGER:
                where = ", ".join(ids)
                yield f"{subject} runs in eager mode on {where}, but its export is not green."
            else:
                yield f"{subject} works on {', '.join(ids)}, through {loaders}."
        if works:
            return
        if any(result.is_off_label for result in own):
            yield f"{subject} gives the right numbers only with operators on the CPU."
        elif any(result.verdict.doubt for result in own):
            yield (
                f"{subject} runs, but its numbers are unproved."
                if any(not result.ran.fault for result in own)
                else f"{subject} is unproved: this tool cannot feed it."
            )
        elif partly := next(filter(None, map(_samples_that_work, own)), ""):
            yield f"{subject} {partly}"
        elif own:
            yield f"{subject} works on no route that was tried."
        else:
            yield f"{subject} ran nowhere."

    def _table(self, grid: Grid, cells: Sequence[Cell]) -> Table:
        tried = {result.route.loader for result in self.results}
        models = [each.model for each in self.checked]
        tried = tried or {name for each in models for name in each.route_names}
        loaders = [name for name in ROUTE_NAMES if name in tried]
        by_route = {(p.model, p.route.cell, p.route.loader): p for p in self.results}

        def word(model: NamedModel, cell: Cell, loader: str) -> str:
            result, column = by_route.get((model, cell, loader)), grid.by_id[cell.id]
            if result is None:
                return "" if column.cases else column.status
            error = result.verdict.largest_error
            return word_for(result.verdict) + ("" if error is None else f" ({error:.2g})")

        rows: list[list[str]] = []
        marks = {}
        for each in models:
            if self.is_of_many:
                rows.append([f"{each.name}:", *[""] * len(loaders)])
            for cell in filter(each.cells.__contains__, cells):
                for across, test in enumerate((self._id(each, name) for name in loaders), 1):
                    if case := grid.by_id[cell.id].cases.get(test):
                        marks[len(rows), across] = Mark(case.outcome, cell.id, [test])
                rows.append(
                    [
                        ("  " if self.is_of_many else "") + cell.id,
                        *(word(each, cell, n) for n in loaders),
                    ]
                )
        title = plural(len(models), "model") if self.is_of_many else str(models[0].path)
        legend = list(filter(None, map(_LEGENDS.get, loaders)))
        if any(each.verdict.largest_error is not None for each in self.results):
            legend.insert(0, "In brackets: the largest error.")
        return Table(f"Check of {one_line(title)}", ["", *loaders], rows, " ".join(legend), marks)

    def _advice(self, cause: RouteCause) -> Advice:
        first = cause.results[0]
        where: dict[tuple[str, str], list[str]] = {}
        for (name, cell), results in _by(cause.results).items():
            loaders = ", ".join(result.route.loader for result in results)
            where.setdefault(((f"{name} on " if self.is_of_many else ""), loaders), []).append(
                cell.id
            )
        spelled = (f"{name}{', '.join(ids)} ({loaders})" for (name, loaders), ids in where.items())
        lines = [f"Where: {'; '.join(spelled)}."]
        if isinstance(first.model, SourceModel) and (stage := _STAGES.get(_stage_of(first))):
            lines.append(f"The stage that broke: {stage}.")
        if first.verdict.fault and first.verdict.fault.exception == "ModuleNotFoundError":
            lines.append(
                "Each cell has an environment of its own. If it lacks a package, add that to "
                "`packages` in your matrix.toml (`paddle-matrix init` writes one)."
            )
        lines += dict.fromkeys(filter(None, (each.which_sample for each in cause.results)))
        if issue := first.sure_issue:
            lines.append(f"Known issue {issue.id}: {issue.summary} {issue.workaround}")
        else:
            issues = {issue.id: issue for result in cause.results for issue in result.issues}
            for issue in list(issues.values())[:_MAX_CITED]:
                lines.append(
                    f"It may be the known issue {issue.id}: {issue.summary} {issue.workaround}"
                )
        if isinstance(first, ExportResult) and any(each.issues for each in cause.results):
            lines.append("This fault may hide others. Apply a workaround, then check again.")
        if isinstance(first, ExportResult) and first.may_be_misfed:
            lines.append(
                "No route runs on these inputs, so they may not suit the model. "
                "Give the sizes that you use with --shape, or real data with --input."
            )
        if first.verdict.doubt and first.verdict.doubt.advice:
            lines.append(first.verdict.doubt.advice)
        return Advice(
            one_line(cause.title),
            [one_line(line, _MAX_SENTENCE) for line in lines],
            list(dict.fromkeys(self._next_steps(cause))),
            _users_traceback(first),
            list(dict.fromkeys(each.route.cell.id for each in cause.results)),
        )

    def _next_steps(self, cause: RouteCause) -> Iterator[str]:
        for model in dict.fromkeys(result.model for result in cause.results):
            own = [result for result in cause.results if result.model is model]
            exported = [each for each in own if isinstance(each, ExportResult)]
            if exported and own[0].route.loader != EAGER:  # or the export is not to blame
                yield from self._steps_for_export(model, exported)
            elif (fault := own[-1].verdict.fault) and isinstance(model, SourceModel):
                if fault.stage == "export":
                    where = ["--on", own[-1].route.cell.id, *model.flags_for("jit")]
                    yield self._command("explain", model.path, *where)
                yield from self._bisect(own[0])

    def _steps_for_export(self, model: NamedModel, own: Sequence[ExportResult]) -> Iterator[str]:
        result = own[-1]
        cell, loader, examination = result.route.cell, result.route.loader, result.examination
        if result.is_of_other_format:
            twins = dict.fromkeys(twin for each in own for twin in self._in_own_format(each))
            if twins:
                yield self._command("check", model.path, *flag("--on", *twins), *model.words)
        elif result.verdict.fault:
            found = None if examination.model.expect else examination.seen.reference
            reference = found and found.route
            elsewhere = reference if reference and reference.cell is not cell else model.reference
            flags = [*model.flags_for(loader), *flag("--reference", elsewhere)]
            yield self._command("explain", model.path, "--on", cell.id, *flags)
            yield from self._bisect(own[0])
        if result.may_be_converted:
            yield self._command(*convert_words(model, cell, self._to_convert_for(result)))

    def _to_convert_for(self, failing: ExportResult) -> list[str]:
        """All that were asked for there, as a conversion must not mend one and break another."""
        if not failing.model.request.loader:
            return [CUSTOM_PREDICTOR] if failing.route.script else []
        return [each.loader for each in failing.examination.routes(failing.route.cell)]

    def _in_own_format(self, result: ExportResult) -> list[str]:
        """The same release, in the IR mode that wrote the model."""
        axes = result.route.cell.axes | {"ir": result.examination.model.export.graph.ir}
        twin = self.runner.matrix.by_id.get("-".join(axes.values()))
        return [twin.id] if twin and twin.supported else []

    def _bisect(self, bad: RouteResult) -> Iterator[str]:
        """Only where that loader was right in an earlier release, run as `bisect` would run it."""
        matrix = self.runner.matrix

        def release_of(result: RouteResult) -> Version | None:
            cell = result.route.cell
            is_usual = cell.axes["ir"] == matrix.default_ir(cell.wheels.version)
            is_like = (result.model, result.route.loader) == (bad.model, bad.route.loader)
            applies = (
                is_like and is_usual and cell.wheels.is_release and cell.axes["device"] == "cpu"
            )
            return Version(cell.wheels.version) if applies else None

        first_bad = release_of(bad)
        good = filter(None, (release_of(p) for p in self.results if p.verdict.is_green))
        if earlier := [each for each in good if first_bad and each < first_bad]:
            model = bad.model
            ends = ["--good", max(earlier), "--bad", first_bad]
            yield self._command(
                "bisect", "--model", model.path, *ends, *model.flags_for(bad.route.loader)
            )

    def _command(self, *words: object) -> str:
        return command_line(["paddle-matrix", *map(str, words), *self.words])


def _stage_of(result: RouteResult) -> str:
    """Wrong numbers show only at the end, so the other routes have to tell."""
    fault = result.verdict.fault
    if fault is None or not fault.mismatch:
        return fault.stage if fault else ""
    if isinstance(result, ExportResult):
        return "export" if result.examination.is_wrong_as_exported else "run"
    return "eager" if result.route.loader == EAGER else "train"


def _users_traceback(result: RouteResult) -> str:
    """Of an error in a source. Where it has no frame of theirs, it is the whole message."""
    fault = result.verdict.fault
    if isinstance(result, ExportResult) or not fault or fault.mismatch or fault.ended_process:
        return ""
    if fault.exception in OUR_EXCEPTIONS:
        return printable(shortened(fault.text.partition("\n")[2], _MAX_TRACEBACK))
    return printable(shortened(_INSTALLED.sub("", fault.trace.strip()), _MAX_TRACEBACK))


def _samples_that_work(result: RouteResult) -> str:
    """Where it fails on one of several samples, the end of a sentence that names both."""
    if not (isinstance(result, ExportResult) and result.which_sample):
        return ""
    verdict, seen, samples = result.verdict, result.examination.seen, result.examination.samples
    alone = ((run, judge_alone(seen, result.route, run)) for run in range(1, len(samples.runs)))
    later = (run for run, found in alone if found and not found.fault)
    good = 0 if verdict.run else next(later, None)
    if good is None:
        return ""
    does = "is right" if seen.whole.expected else "runs"
    return f"{does} on {samples.name(good)}, but fails on {samples.name(verdict.run)}."


def _by(results: Iterable[RouteResult]) -> dict[tuple[str, Cell], list[RouteResult]]:
    groups: dict[tuple[str, Cell], list[RouteResult]] = {}
    for result in results:
        groups.setdefault((result.model.name, result.route.cell), []).append(result)
    return groups
