"""A check's results as a grid: the answer first, then the table, then what to do about red."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace
from packaging.version import Version

from paddle_matrix.check.causes import Cause, RouteResult, causes_of, symptom, word_for
from paddle_matrix.check.examination import Examination, cells_of
from paddle_matrix.check.judging import weaknesses
from paddle_matrix.check.model import Model
from paddle_matrix.check.routes import ExportRunner, needs_tensors
from paddle_matrix.config.cells import Cell
from paddle_matrix.config.loaders import ALL_LOADERS, CUSTOM_PREDICTOR
from paddle_matrix.exports.arrays import load_arrays
from paddle_matrix.grid.merge import grid_of
from paddle_matrix.grid.model import Advice, Grid
from paddle_matrix.results.model import IssueNote, Outcome, Result, Subject, TestResult
from paddle_matrix.text import (
    Mark,
    Table,
    command_line,
    flag,
    natural,
    one_line,
    plural,
    printable,
    some_of,
)

_AS_SHIPPED = "predictor-onednn"
_LEGENDS = {
    "predictor": "predictor has oneDNN off.",
    _AS_SHIPPED: f"{_AS_SHIPPED} is the Predictor as shipped: on a CPU, oneDNN is on by default.",
    CUSTOM_PREDICTOR: f"{CUSTOM_PREDICTOR} has your settings.",
}
_MAX_EXCERPT, _MAX_SENTENCE, _MAX_CITED = 8000, 2000, 3


@dataclass(frozen=True)
class Report:
    examinations: Sequence[Examination]
    places: Sequence[RouteResult]
    runner: ExportRunner
    words: Sequence[str]  # the flags that every command of this report needs

    @property
    def is_of_many(self) -> bool:
        return len(self.examinations) > 1

    def grid(self) -> Grid:
        cells = sorted(cells_of(self.examinations), key=lambda cell: natural(cell.axes["paddle"]))
        grid = grid_of(map(self.result, cells))
        grid.columns = [grid.by_id[cell.id] for cell in cells]
        for place in self.places:
            cell, model = place.route.cell, place.examination.model
            again = self._again(model, cell, [place.route.loader])
            grid.by_id[cell.id].repeats[self._test(place)] = again
        grid.answer = [line for each in self.examinations for line in self._answer(each, cells)]
        grid.tables = [self._table(grid, cells)]
        grid.advice = [self._advice(cause) for cause in causes_of(self.places)]
        grid.notes = [
            one_line(f"{each.model.name}: " * self.is_of_many + " ".join(notes), _MAX_SENTENCE)
            for each in self.examinations
            for notes in (self._setting(each), *([line] for line in self._warnings(each)))
        ]
        references = {each.model.name: each.reference_name for each in self.examinations}
        alike = set(references.values())
        grid.extra = {
            "reference": alike.pop() if len(alike) == 1 else None,
            "references": references,
        }
        return grid

    def result(self, cell: Cell) -> Result:
        own = [place for place in self.places if place.route.cell is cell]
        cases = {self._test(place): self._case(place) for place in own}
        asking = [each for each in self.examinations if cell in each.cells]
        for each in asking if own else ():
            for loader in each.model.loaders:
                about = self._subject(each, loader)
                skip = TestResult(
                    Outcome.SKIPPED, f"{loader} does not apply to this device", subject=about
                )
                cases.setdefault(self._id(each, loader), skip)
        again = (
            "" if self.is_of_many else self._again(asking[0].model, cell, asking[0].model.loaders)
        )
        result = self.runner.pool.result(cell, cases, again)
        issues = {issue.id: issue for place in own if (issue := place.sure_issue)}.values()
        notes = [IssueNote(i.id, i.summary, i.workaround, i.upstream) for i in issues]
        return replace(result, record=replace(result.record, known_issues=notes))

    def _again(self, model: Model, cell: Cell, loaders: Sequence[str]) -> str:
        named = flag("--reference", model.reference)
        return self._command(
            "check", model.path, "--on", cell.id, *model.flags_for(*loaders), *named
        )

    def _id(self, examination: Examination, loader: str) -> str:
        return f"{examination.model.name}::" * self.is_of_many + loader

    def _test(self, place: RouteResult) -> str:
        return self._id(place.examination, place.route.loader)

    def _subject(self, examination: Examination, loader: str) -> Subject:
        return Subject(case=examination.model.name * self.is_of_many, loader=loader)

    def _case(self, place: RouteResult) -> TestResult:
        ran, fault = place.examination.runs[place.route], place.judgement.fault
        error = place.judgement.largest_error
        case = TestResult(
            Outcome.PASSED,
            seconds=round(ran.seconds, 3),
            subject=self._subject(place.examination, place.route.loader),
            largest_error=error and min(float(f"{error:.3g}"), sys.float_info.max),
        )
        if fault is None:
            return case
        if place.is_off_label:
            message = f"off-label: {fault.text}"
            return replace(case, outcome=Outcome.SKIPPED, message=message, off_label=True)
        return replace(
            case,
            outcome=Outcome(fault.outcome),
            message=symptom(fault) if fault.ended_process else fault.message,
            detail=printable(fault.trace[-_MAX_EXCERPT:]),
            log=ran.log[-_MAX_EXCERPT:],
            issue=place.sure_issue.id if place.sure_issue else "",
            failure=fault.failure,
        )

    def _answer(self, examination: Examination, cells: Sequence[Cell]) -> Iterator[str]:
        subject = examination.model.name if self.is_of_many else "It"
        own = [place for place in self.places if place.examination is examination]
        works: dict[str, list[str]] = {}
        for cell in cells:
            right = (p.route.loader for p in own if p.route.cell is cell and not p.judgement.fault)
            if loaders := ", ".join(right):
                works.setdefault(loaders, []).append(cell.id)
        for loaders, ids in works.items():
            yield f"{subject} works on {', '.join(ids)}, through {loaders}."
        if not works and any(place.is_unproved for place in own):
            yield f"{subject} runs, but its numbers are unproved."
        elif not works and any(place.is_off_label for place in own):
            yield f"{subject} gives the right numbers only with operators on the CPU."
        elif not works:
            yield (
                f"{subject} works on no route that was tried." if own else f"{subject} ran nowhere."
            )
        if remark := examination.model.export.remark:
            yield f"{subject}: " * self.is_of_many + remark

    def _table(self, grid: Grid, cells: Sequence[Cell]) -> Table:
        tried = {place.route.loader for place in self.places}
        tried = tried or {name for each in self.examinations for name in each.model.loaders}
        loaders = [name for name in ALL_LOADERS if name in tried]
        by_route = {(p.examination, p.route.cell, p.route.loader): p for p in self.places}

        def word(examination: Examination, cell: Cell, loader: str) -> str:
            place, column = by_route.get((examination, cell, loader)), grid.by_id[cell.id]
            if place is None:
                return "" if column.cases else column.status
            fault, error = place.judgement.fault, place.judgement.largest_error
            return (word_for(fault) if fault else "works") + (
                "" if error is None else f" ({error:.2g})"
            )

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

    def _setting(self, examination: Examination) -> list[str]:
        model, reference = examination.model, examination.reference
        outputs = some_of([each.description for each in model.export.graph.outputs], 8)
        said = [f"Inputs: {model.samples.description}.", f"Outputs: {outputs}."]
        said.append(f"Each route ran {len(model.samples.files)} times.")
        if examination.reference_name is None:
            return [*said, "No reference ran, so nothing is green."]
        how = ""
        if reference:
            agreed = reference.witness or "no independent route"
            how = f", loaded anew for each run and confirmed by {agreed}"
        return [
            *said,
            f"Reference: {examination.reference_name}{how}. Tolerance: {model.tolerance}.",
        ]

    def _warnings(self, examination: Examination) -> Iterator[str]:
        model, reference = examination.model, examination.reference
        if model.samples.guesses:
            yield (
                "The model leaves dimensions open, so they were guessed: "
                f"{' '.join(model.samples.guesses)}. Pass --shape with the sizes that you use."
            )
        expected = (examination.expected or ())[: model.samples.count]
        found = [weaknesses(load_arrays(file), model.tolerance) for file in expected]
        for weakness in found[0] if found and all(found) else ():
            yield f"Warning: {weakness}, so it proves little. Pass real data with --input."
        if reference and ALL_LOADERS[reference.route.loader].optimises:
            yield "Warning: the reference's loader rewrites the graph, so it may be the wrong one."
        if needs_tensors(model.export.graph):
            yield (
                "The Predictor's `copy_to_cpu` carries neither bfloat16 nor complex numbers, "
                "so it was given Paddle's tensors."
            )
        if model.other_methods:
            others = some_of([*map(str, model.other_methods)])
            yield f"Not checked: {others}, perhaps of the same export. Give the folder for all."

    def _advice(self, cause: Cause) -> Advice:
        first = cause.places[0]
        where: dict[tuple[str, str], list[str]] = {}
        for (name, cell), places in _by(cause.places).items():
            loaders = ", ".join(place.route.loader for place in places)
            where.setdefault((f"{name} on " * self.is_of_many, loaders), []).append(cell.id)
        spelled = (f"{name}{', '.join(ids)} ({loaders})" for (name, loaders), ids in where.items())
        lines = [f"Where: {'; '.join(spelled)}."]
        if issue := first.sure_issue:
            lines.append(f"Known issue {issue.id}: {issue.summary} {issue.workaround}")
        else:
            issues = {issue.id: issue for place in cause.places for issue in place.issues}
            for issue in list(issues.values())[:_MAX_CITED]:
                lines.append(
                    f"It may be the known issue {issue.id}: {issue.summary} {issue.workaround}"
                )
        if first.may_be_misfed:
            lines.append("No route runs on these inputs. Do they suit it? See --shape and --input.")
        if first.is_unproved:
            lines.append(
                "Pass --expect with the outputs of the original layer, or add cells with --on."
            )
        return Advice(
            one_line(f"{word_for(cause.fault)}: {symptom(cause.fault)}"),
            [one_line(line, _MAX_SENTENCE) for line in lines],
            list(dict.fromkeys(self._next_steps(cause))),
        )

    def _next_steps(self, cause: Cause) -> Iterator[str]:
        for examination in dict.fromkeys(place.examination for place in cause.places):
            own = [place for place in cause.places if place.examination is examination]
            place, model = own[-1], examination.model
            cell, loader = place.route.cell, place.route.loader
            if place.is_of_other_format:
                twins = dict.fromkeys(twin for each in own for twin in self._in_own_format(each))
                if twins:
                    yield self._command("check", model.path, *flag("--on", *twins), *model.words)
            elif not (place.is_unproved or place.is_off_label):
                reference = examination.reference and examination.reference.route
                elsewhere = (
                    reference if reference and reference.cell is not cell else model.reference
                )
                flags = [*model.flags_for(loader), *flag("--reference", elsewhere)]
                yield self._command("explain", model.path, "--on", cell.id, *flags)
                yield from self._bisect(own[0])

    def _in_own_format(self, place: RouteResult) -> list[str]:
        """The same release, in the IR mode that wrote the model."""
        axes = place.route.cell.axes | {"ir": place.examination.model.export.graph.ir}
        twin = self.runner.matrix.by_id.get("-".join(axes.values()))
        return [twin.id] if twin and twin.supported else []

    def _bisect(self, bad: RouteResult) -> Iterator[str]:
        """Only where that loader was right in an earlier release, run as `bisect` would run it."""
        matrix = self.runner.matrix

        def release_of(place: RouteResult) -> Version | None:
            cell = place.route.cell
            is_usual = cell.axes["ir"] == matrix.default_ir(cell.wheels.version)
            is_like = (place.examination, place.route.loader) == (bad.examination, bad.route.loader)
            applies = (
                is_like and is_usual and cell.wheels.is_release and cell.axes["device"] == "cpu"
            )
            return Version(cell.wheels.version) if applies else None

        first_bad = release_of(bad)
        good = filter(None, (release_of(p) for p in self.places if not p.judgement.fault))
        if earlier := [each for each in good if first_bad and each < first_bad]:
            model = bad.examination.model
            ends = ["--good", max(earlier), "--bad", first_bad]
            yield self._command(
                "bisect", "--model", model.path, *ends, *model.flags_for(bad.route.loader)
            )

    def _command(self, *words: object) -> str:
        return command_line(["paddle-matrix", *map(str, words), *self.words])


def _by(places: Iterable[RouteResult]) -> dict[tuple[str, Cell], list[RouteResult]]:
    groups: dict[tuple[str, Cell], list[RouteResult]] = {}
    for place in places:
        groups.setdefault((place.examination.model.name, place.route.cell), []).append(place)
    return groups
