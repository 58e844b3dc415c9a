"""A check's results as a grid: the answer first, then the table, then what to do about red."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from packaging.version import Version

from paddle_matrix.check import upgrade
from paddle_matrix.check.causes import Cause, RouteResult, causes_of, convert_words, word_for
from paddle_matrix.check.examination import Examination, cells_of
from paddle_matrix.check.model import Model
from paddle_matrix.check.notes import notes_on
from paddle_matrix.check.results import cell_result, test_id
from paddle_matrix.check.routes import ExportRunner
from paddle_matrix.check.verdicts import judge_alone
from paddle_matrix.config.cells import Cell
from paddle_matrix.config.loaders import ALL_LOADERS, CUSTOM_PREDICTOR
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
)

_AS_SHIPPED = "predictor-onednn"
_LEGENDS = {
    "predictor": "predictor has oneDNN off.",
    _AS_SHIPPED: f"{_AS_SHIPPED} is the Predictor as shipped: on a CPU, oneDNN is on by default.",
    "predictor-paddlex": "predictor-paddlex has the settings of PaddleX and PaddleOCR 3.",
    CUSTOM_PREDICTOR: f"{CUSTOM_PREDICTOR} has your settings.",
}
_MAX_SENTENCE, _MAX_CITED = 2000, 3


@dataclass(frozen=True)
class Report:
    examinations: Sequence[Examination]
    results: Sequence[RouteResult]
    runner: ExportRunner
    words: Sequence[str]  # the flags that every command of this report needs

    @property
    def is_of_many(self) -> bool:
        return len(self.examinations) > 1

    def grid(self, pending: Mapping[Cell, Record]) -> Grid:
        cells = sorted(cells_of(self.examinations), key=lambda cell: natural(cell.axes["paddle"]))
        pool, many = self.runner.pool, self.is_of_many
        grid = grid_of(
            cell_result(pending[c], c, pool.get(c), self.results, with_models=many) for c in cells
        )
        grid.columns, grid.is_of_check = [grid.by_id[cell.id] for cell in cells], True
        for result in self.results:
            cell, loader, examination = result.route.cell, result.route.loader, result.examination
            again = self._again(examination.model, cell, loader)
            grid.by_id[cell.id].repeats[self._id(examination, loader)] = again
        upgrades = {each: upgrade.upgrade_of(each, self.results) for each in self.examinations}
        for each, found in upgrades.items():
            grid.answer += [found.line] if found else self._answer(each, cells)
        remarks = ((each, each.model.export.remark) for each in self.examinations)
        grid.answer += [self._about(each, remark) for each, remark in remarks if remark]
        grid.tables = [self._table(grid, cells)]
        grid.advice = [self._advice(cause) for cause in causes_of(self.results)]
        grid.notes = [self._about(e, note) for e in self.examinations for note in notes_on(e)]
        references = {each.model.name: each.reference_name for each in self.examinations}
        alike = set(references.values())
        grid.extra = {
            "reference": alike.pop() if len(alike) == 1 else None,
            "references": references,
        }
        if judged := list(filter(None, upgrades.values())):
            grid.extra["upgrade"] = [row for each in judged for row in each.as_json()]
        if len(judged) == len(upgrades):
            grid.title, grid.summary = upgrade.headline(judged, grid.green), upgrade.summary(judged)
        return grid

    def _about(self, examination: Examination, sentence: str) -> str:
        name = f"{examination.model.name}: " if self.is_of_many else ""
        return one_line(name + sentence, _MAX_SENTENCE)

    def _again(self, model: Model, cell: Cell, loader: str) -> str:
        where = ["--on", cell.id, *flag("--reference", model.reference)]
        if model.upgrade:
            where = ["--from", str(model.request.from_), "--to", str(model.request.to)]
        return self._command("check", model.path, *where, *model.flags_for(loader))

    def _id(self, examination: Examination, loader: str) -> str:
        return test_id(examination, loader, with_model=self.is_of_many)

    def _answer(self, examination: Examination, cells: Sequence[Cell]) -> Iterator[str]:
        subject = examination.model.name if self.is_of_many else "It"
        own = [result for result in self.results if result.examination is examination]
        works: dict[str, list[str]] = {}
        for cell in cells:
            right = (e.route.loader for e in own if e.route.cell is cell and e.verdict.is_green)
            if loaders := ", ".join(right):
                works.setdefault(loaders, []).append(cell.id)
        for loaders, ids in works.items():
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
        tried = tried or {name for each in self.examinations for name in each.model.loaders}
        loaders = [name for name in ALL_LOADERS if name in tried]
        by_route = {(p.examination, p.route.cell, p.route.loader): p for p in self.results}

        def word(examination: Examination, cell: Cell, loader: str) -> str:
            result, column = by_route.get((examination, cell, loader)), grid.by_id[cell.id]
            if result is None:
                return "" if column.cases else column.status
            error = result.verdict.largest_error
            return word_for(result.verdict) + ("" if error is None else f" ({error:.2g})")

        rows: list[list[str]] = []
        marks = {}
        for each in self.examinations:
            rows += [[f"{each.model.name}:", *[""] * len(loaders)]] * self.is_of_many
            for cell in filter(each.cells.__contains__, cells):
                for across, test in enumerate((self._id(each, name) for name in loaders), 1):
                    if case := grid.by_id[cell.id].cases.get(test):
                        marks[len(rows), across] = Mark(case.outcome, cell.id, [test])
                rows.append(
                    ["  " * self.is_of_many + cell.id, *(word(each, cell, n) for n in loaders)]
                )
        first = self.examinations[0].model
        title = plural(len(self.examinations), "model") if self.is_of_many else str(first.path)
        legend = ["In brackets: the largest error.", *filter(None, map(_LEGENDS.get, loaders))]
        return Table(f"Check of {one_line(title)}", ["", *loaders], rows, " ".join(legend), marks)

    def _advice(self, cause: Cause) -> Advice:
        first = cause.results[0]
        where: dict[tuple[str, str], list[str]] = {}
        for (name, cell), results in _by(cause.results).items():
            loaders = ", ".join(result.route.loader for result in results)
            where.setdefault((f"{name} on " * self.is_of_many, loaders), []).append(cell.id)
        spelled = (f"{name}{', '.join(ids)} ({loaders})" for (name, loaders), ids in where.items())
        lines = [f"Where: {'; '.join(spelled)}."]
        lines += dict.fromkeys(filter(None, (each.which_sample for each in cause.results)))
        if issue := first.sure_issue:
            lines.append(f"Known issue {issue.id}: {issue.summary} {issue.workaround}")
        else:
            issues = {issue.id: issue for result in cause.results for issue in result.issues}
            for issue in list(issues.values())[:_MAX_CITED]:
                lines.append(
                    f"It may be the known issue {issue.id}: {issue.summary} {issue.workaround}"
                )
        if first.may_be_misfed:
            lines.append("No route runs on these inputs. Do they suit it? See --shape and --input.")
        if first.verdict.doubt and first.verdict.doubt.advice:
            lines.append(first.verdict.doubt.advice)
        return Advice(
            one_line(cause.title),
            [one_line(line, _MAX_SENTENCE) for line in lines],
            list(dict.fromkeys(self._next_steps(cause))),
        )

    def _next_steps(self, cause: Cause) -> Iterator[str]:
        for examination in dict.fromkeys(result.examination for result in cause.results):
            own = [result for result in cause.results if result.examination is examination]
            result, model = own[-1], examination.model
            cell, loader = result.route.cell, result.route.loader
            if result.is_of_other_format:
                twins = dict.fromkeys(twin for each in own for twin in self._in_own_format(each))
                if twins:
                    yield self._command("check", model.path, *flag("--on", *twins), *model.words)
            elif result.verdict.fault:
                found = None if model.expect else examination.seen.reference
                reference = found and found.route
                elsewhere = (
                    reference if reference and reference.cell is not cell else model.reference
                )
                flags = [*model.flags_for(loader), *flag("--reference", elsewhere)]
                yield self._command("explain", model.path, "--on", cell.id, *flags)
                yield from self._bisect(own[0])
            if result.may_be_converted:
                yield self._command(*convert_words(model, cell, self._to_convert_for(result)))

    def _to_convert_for(self, failing: RouteResult) -> list[str]:
        """All that were asked for there, as a conversion must not mend one and break another."""
        if not failing.examination.model.request.loader:
            return [CUSTOM_PREDICTOR] if failing.route.script else []
        return [each.loader for each in failing.examination.routes(failing.route.cell)]

    def _in_own_format(self, result: RouteResult) -> list[str]:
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
            is_like = (result.examination, result.route.loader) == (
                bad.examination,
                bad.route.loader,
            )
            applies = (
                is_like and is_usual and cell.wheels.is_release and cell.axes["device"] == "cpu"
            )
            return Version(cell.wheels.version) if applies else None

        first_bad = release_of(bad)
        good = filter(None, (release_of(p) for p in self.results if p.verdict.is_green))
        if earlier := [each for each in good if first_bad and each < first_bad]:
            model = bad.examination.model
            ends = ["--good", max(earlier), "--bad", first_bad]
            yield self._command(
                "bisect", "--model", model.path, *ends, *model.flags_for(bad.route.loader)
            )

    def _command(self, *words: object) -> str:
        return command_line(["paddle-matrix", *map(str, words), *self.words])


def _samples_that_work(result: RouteResult) -> str:
    """Where it fails on one of several samples, the end of a sentence that names both."""
    examination, verdict = result.examination, result.verdict
    seen, samples = examination.seen, examination.samples
    if not result.which_sample:
        return ""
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
        groups.setdefault((result.examination.model.name, result.route.cell), []).append(result)
    return groups
