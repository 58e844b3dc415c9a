"""Takes a source through its stages in each cell: eager mode, the export, its loaders, training."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from paddle_matrix.check import rounding, telling
from paddle_matrix.check.causes import ModelResults, RouteResult, route_results
from paddle_matrix.check.eager import EagerRuns
from paddle_matrix.check.examination import Examination
from paddle_matrix.check.expecting import expected_outputs
from paddle_matrix.check.judging import Judgement, judge
from paddle_matrix.check.model import EAGER, FINE_TUNE, RESUME, Model, SourceExport, SourceModel
from paddle_matrix.check.notes import notes_on
from paddle_matrix.check.routes import ExportRunner, ModelUnderTest, Route, RunOutput
from paddle_matrix.check.samples import Samples
from paddle_matrix.check.tolerance import Tolerance
from paddle_matrix.check.training import TrainingRoutes
from paddle_matrix.check.verdicts import Doubt, RouteVerdict, unproved
from paddle_matrix.config.cells import Cell
from paddle_matrix.config.known_issues import Entry
from paddle_matrix.errors import UsageError
from paddle_matrix.exports import arrays
from paddle_matrix.exports.finding import FoundExport
from paddle_matrix.exports.graph import Graph
from paddle_matrix.exports.staging import Export, stage
from paddle_matrix.faults.matching import KnownFaults, observed_facts
from paddle_matrix.results.fault import Fault
from paddle_matrix.running.calls import CellCalls


class SourceExamination:
    """Each cell's export is held to its own eager mode, and that to the first cell's.

    With `from_first`, as in an upgrade, the exports are held to the first cell's too.
    """

    def __init__(
        self,
        model: SourceModel,
        runner: ExportRunner,
        cells: Sequence[Cell] | None = None,
        *,
        from_first: bool = False,
        as_built: bool = False,
    ) -> None:
        self.model, self._runner = model, runner
        self.cells = list(model.cells if cells is None else cells)
        self._from_first = from_first or bool(model.upgrade)
        self.eager = EagerRuns(model, runner, as_built=as_built)
        self.exports: dict[Cell, Examination | RunOutput] = {}  # or how the export failed
        self._keys: dict[Cell, dict[str, str]] = {}  # of the layer, by the export's names
        self._training = TrainingRoutes(model, runner, self.eager)

    @property
    def reference_cells(self) -> set[Cell]:
        return {*filter(None, [self.eager.first])}

    def seeks_reference_in(self, cell: Cell) -> bool:
        return self.eager.first is None

    def seek_reference(self, cell: Cell) -> None:
        self.eager.run(cell)

    def visit(self, cell: Cell) -> None:
        if self.eager.run(cell).fault or cell in self.exports:
            return
        exported = self.export(cell)
        examination = self.exports[cell] = (
            Examination(exported, self._runner) if isinstance(exported, Model) else exported
        )
        if isinstance(examination, Examination):
            examination.seek_reference(cell)
            examination.visit(cell)
            examination.seen.doubt = doubt_about_outputs(examination)
        if self.model.training:
            self._training.resume(cell, self._reference_of(cell))
        if self.model.training and isinstance(exported, Model):
            reference, keys = self._reference_of(cell), self._keys[cell]
            self._training.fine_tune(cell, reference, exported.export, keys)

    def finish(self) -> None:
        for cell in self.cells:
            if cell in self.eager.runs and self.eager.first:
                self._runner.pool.use(self.eager.first, functools.partial(self._measure, cell))

    # The export

    def export(self, cell: Cell) -> Model | RunOutput:
        """Of a cell in which eager mode has run."""
        answer, model = self.eager.export(cell), self.model
        if answer.fault:
            return RunOutput.of(answer)
        self._keys[cell], file = answer.value["keys"], Path(answer.value["graph"])
        found = FoundExport(file, model.path)
        try:
            export = stage(FoundExport(file, Path(file.name)), self._runner.new_folder() / "export")
            samples = _in_order_of(export, self.eager.samples, self._outline.graph)
        except UsageError as error:
            return RunOutput([], Fault("failed", str(error), exception="BadExport", stage="export"))
        reference = self._reference_of(cell)
        return SourceExport(
            name=model.name,
            found=found,
            request=dataclasses.replace(model.request, from_=None, to=None),
            cells=[cell],
            all_cells=model.all_cells,
            loaders=model.loaders,
            script=model.script,
            words=model.words,
            export=export,
            sampler=self.eager.sampler,
            samples=samples,
            expected=self._expected(reference),
            expect=model.expect or [str(Route(reference, EAGER))],
            tolerance=self._tolerance(export.graph),
            remarks=[self._about_weights(), *self.eager.remarks],
        )

    @property
    def _outline(self) -> Export:
        assert self.eager.outline is not None
        return self.eager.outline

    def _reference_of(self, cell: Cell) -> Cell:
        assert self.eager.first is not None
        return self.eager.first if self._from_first else cell

    def _expected(self, reference: Cell) -> Sequence[Path]:
        return self._given_outputs or self.eager.runs[reference].outputs

    @functools.cached_property
    def _given_outputs(self) -> list[Path]:
        files = self.model.expect
        return expected_outputs(files, self._outline, self.eager.samples) if files else []

    def _tolerance(self, graph: Graph) -> Tolerance:
        return Tolerance.asked(self.model.request.rtol, self.model.request.atol, graph)

    def _about_weights(self) -> str:
        if self.model.weights:
            return f"Its weights are from {self.model.request.weights}."
        return (
            "No --weights were given, so every cell used the same stand-in weights, made with a "
            "fixed random seed. To check your trained model, give --weights FILE."
        )

    # The verdicts

    def _judge_eager(self, cell: Cell) -> Judgement:
        ran, first = self.eager.runs[cell], self.eager.first
        if ran.fault or first is None or (cell is first and not self.model.expect):
            return Judgement(ran.fault, len(ran.outputs))
        return judge(ran, *self._held_to(first))

    def _held_to(self, first: Cell) -> tuple[ModelUnderTest, Tolerance]:
        """The export, if there is one, tells which outputs are rankings or of half precision."""
        if isinstance(examination := self.exports.get(first), Examination):
            return examination.seen.model, examination.seen.tolerance
        files, expected = self.eager.samples.files, self._expected(first)
        under_test = ModelUnderTest(self._outline, files, expected, is_users_word=True)
        return under_test, self._tolerance(self._outline.graph)

    def _measure(self, cell: Cell) -> None:
        first = self.eager.first
        assert first is not None
        under_test, _ = self._held_to(first)
        if isinstance(examination := self.exports.get(first), Examination):
            examination.measured(lambda: self._judge_eager(cell), under_test)
        elif self._judge_eager(cell).is_unmeasured:
            rounding.measure(self._runner, None, under_test, ())

    def results(self, entries: Sequence[Entry]) -> ModelResults:
        running = (c for c in self.cells if isinstance(self._runner.pool.get(c), CellCalls))
        results = [each for cell in running for each in self._results_in(cell, entries)]
        first = self.eager.first
        if first and self._from_first and first is not self.cells[0]:
            results = [_without_reference(each, self.cells[0]) for each in results]
        exported = [e for c in self.cells if isinstance(e := self.exports.get(c), Examination)]
        notes = [*notes_on(exported[0])] if exported else []
        if len(exported) > 1 and not self._from_first:
            notes.append("Each other cell's export was compared with that cell's own eager mode.")
        reference = ", ".join(self.model.expect) or (str(Route(first, EAGER)) if first else None)
        return ModelResults(self.model, results, [*notes, *self._training.notes()], reference)

    def _results_in(self, cell: Cell, entries: Sequence[Entry]) -> Iterator[RouteResult]:
        facts = observed_facts(cell.axes, self._runner.calls(cell).observed)
        known, ran = KnownFaults(entries, facts), self.eager.runs[cell]

        def stopped(name: str, by: RunOutput) -> RouteResult:
            assert by.fault is not None
            issues = known.recognising(by.fault)
            return RouteResult(self.model, Route(cell, name), RouteVerdict(by.fault), issues, by)

        if ran.fault:
            yield from (stopped(name, ran) for name in self.model.route_names)
            return
        yield RouteResult(self.model, Route(cell, EAGER), self._eager_verdict(cell), [], ran)
        export = self.exports[cell]
        if isinstance(export, Examination):
            for each in route_results(export, self._runner, entries):
                yield dataclasses.replace(each, model=self.model)
        else:
            yield from (stopped(name, export) for name in self.model.loaders)
        if self.model.training:
            yield self._training.result(Route(cell, RESUME), known)
            if isinstance(export, Examination):
                yield self._training.result(Route(cell, FINE_TUNE), known)
            else:
                yield stopped(FINE_TUNE, export)

    def _eager_verdict(self, cell: Cell) -> RouteVerdict:
        found, how = self._judge_eager(cell), self.eager.runs[cell].off_label
        if found.fault:
            assert self.eager.first is not None
            other = ", ".join(self.model.expect) or f"that of {self.eager.first.id}"
            text = f"eager mode differs from {other}: {found.fault.text}"
            return RouteVerdict(replace(found.fault, text=text, trace=text), None, found.run)
        doubt = Doubt("off-label", f"it ran {how}, not as the cell's id says") if how else None
        return RouteVerdict(None, doubt, 0, found.largest_error)


def _in_order_of(export: Export, samples: Samples, outline: Graph) -> Samples:
    """The export may list its inputs in another order, and leave out those that it does not use."""
    places = {each.name: place for place, each in enumerate(outline.inputs)}
    own = {each.name: each for each in export.graph.inputs}
    if unknown := [name for name in own if name not in places]:
        raise UsageError(f"the export takes an input {unknown[0]!r}, which input_spec lacks")
    runs = list(samples.runs)
    for number, sample in enumerate(samples.runs if [*own] != [*places] else ()):
        given = arrays.load_arrays(sample.file)
        file = export.folder / f"inputs-{number}"
        runs[number] = dataclasses.replace(
            sample, file=arrays.save_arrays(file, (given[places[name]] for name in own))
        )
    random = [own[each.name] for each in samples.random_inputs if each.name in own]
    return Samples(runs, samples.count, random)


def doubt_about_outputs(examination: Examination) -> Doubt | None:
    """The scores behind them can be compared between loaders, but not with eager mode."""
    graph, found = examination.model.export.graph, examination.seen.strengths
    place = telling.unproved_output(graph, {v: found[v] for v in graph.outputs if v in found})
    if place is None:
        return None
    return unproved(
        f"output {place} is {found[graph.outputs[place]].weakness} on these inputs",
        "Have the layer return the scores behind it too, or give --weights and --input.",
    )


def _without_reference(result: RouteResult, old: Cell) -> RouteResult:
    if not result.verdict.is_green:
        return result
    why = f"it runs, but eager mode in {old.axes['paddle']} gives no outputs to compare with"
    doubt = unproved(why, "Give a later --from, or check one release alone with --on.")
    return dataclasses.replace(result, verdict=RouteVerdict(doubt=doubt))
