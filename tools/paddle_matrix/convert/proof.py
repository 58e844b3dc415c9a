"""Holds a converted model to the original's outputs, as `check` would."""

import copy
import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from paddle_matrix.check.causes import ExportResult, route_results
from paddle_matrix.check.examination import Examination, examined
from paddle_matrix.check.judging import judge
from paddle_matrix.check.model import Model, SourceExport
from paddle_matrix.check.routes import ExportRunner, Route, RunOutput
from paddle_matrix.check.source import doubt_about_outputs
from paddle_matrix.check.telling import unproved_output
from paddle_matrix.check.tolerance import ATOL, HALF_PRECISION, RTOL, Limit, Tolerance
from paddle_matrix.config.cells import Cell
from paddle_matrix.config.known_issues import Entry
from paddle_matrix.convert.changes import Change, Refused
from paddle_matrix.exports.arrays import load_arrays
from paddle_matrix.exports.graph import Graph, Operator
from paddle_matrix.exports.staging import Export
from paddle_matrix.running.calls import CellCalls


@dataclass(frozen=True)
class Trial:
    """One export on the target."""

    examination: Examination
    results: Sequence[ExportResult]

    @property
    def export(self) -> Export:
        return self.examination.model.export

    @property
    def red(self) -> list[ExportResult]:
        return [each for each in self.results if not each.verdict.is_green]


class Prover:
    """The original is run where it is known to be right, which are the model's own cells."""

    def __init__(
        self, model: Model, target: Cell, runner: ExportRunner, entries: Sequence[Entry]
    ) -> None:
        self.model, self.target, self.runner, self.entries = model, target, runner, entries
        self.original = examined(dataclasses.replace(model, loaders=()), runner)
        self._require_reference()
        self._require_target()

    def aimed_at(self, target: Cell) -> "Prover":
        """With the same runs of the original."""
        other = copy.copy(self)
        other.target = target
        other._require_target()
        return other

    def _require_target(self) -> None:
        if not isinstance(calls := self.runner.pool.get(self.target), CellCalls):
            raise Refused(f"{self.target.id} cannot run here, so nothing is proved: {calls.reason}")

    def trial(self, export: Export, loaders: Sequence[str] = ()) -> Trial:
        """By default through all the loaders that were asked for."""
        model, original = self.model, self.original
        outputs = dict(zip(model.export.graph.outputs, export.graph.outputs, strict=False))
        inputs = dict(zip(model.export.graph.inputs, export.graph.inputs, strict=False))
        random = [inputs[each] for each in original.samples.random_inputs if each in inputs]
        own = {outputs[v]: limit for v, limit in model.tolerance.own.items() if v in outputs}
        converted = dataclasses.replace(
            model,
            request=dataclasses.replace(model.request, from_=None, to=None),
            export=export,
            twin=None,
            samples=dataclasses.replace(original.samples, random_inputs=random),
            expected=original.seen.whole.expected,
            cells=[self.target],
            loaders=loaders or model.loaders,
            reference=None,
            tolerance=Tolerance(model.tolerance.general, own),
        )
        examination = Examination(converted, self.runner)
        examination.seek_reference(self.target)
        for route in examination.routes(self.target):
            examination.observe(route)
        return Trial(examination, list(route_results(examination, self.runner, self.entries)))

    def require_same_model(self, trial: Trial) -> None:
        """What equal outputs do not show."""
        if not trial.results:
            raise Refused(f"None of these loaders runs in {self.target.id}. Name others.")
        old, new = self.model.export.graph, trial.export.graph
        if _interface(old) != _interface(new):
            raise Refused("The result would not have the original's inputs, outputs and weights.")
        if not self._has_the_same_scores(trial.examination):
            raise Refused(
                "Its outputs hardly vary, and the scores behind them could not be matched with "
                "the original's. Pass --input with real data, on which the outputs vary."
            )
        if isinstance(self.model, SourceExport) and (doubt := doubt_about_outputs(self.original)):
            raise Refused(f"Against eager mode, {doubt.text}. {doubt.advice}")
        if casts := self._casts_that_round_otherwise(trial):
            what, issue = "it rounds differently there", "half-precision-rounding-changed"
            raise Refused(
                f"In {self.target.id} a cast to half precision changes the last bit of its result, "
                "and so the outputs. To accept that, give --rtol 0.01 --atol 0.01.",
                [Change.of(each, what, issue) for each in casts],
            )

    def _casts_that_round_otherwise(self, trial: Trial) -> list[Operator]:
        """The tolerance of half precision would hide them, also in an output that is wider."""
        graph, seen = trial.export.graph, trial.examination.seen
        casts = [each for each in graph.all_operators if each.name == "cast"]
        casts = [each for each in casts if each.outputs[0].dtype in HALF_PRECISION]
        is_same_release = self.route_of_original("jit").cell.wheels == self.target.wheels
        if not casts or is_same_release or seen.tolerance.general:
            return []
        wider = [each for each in graph.outputs if each.dtype in ("float32", "float64")]
        limits = {**dict.fromkeys(wider, Limit(RTOL, ATOL, scaled=True)), **seen.tolerance.own}
        judged = (judge(each.ran, seen.whole, Tolerance(own=limits)) for each in trial.results)
        return casts if any(each.fault for each in judged) else []

    def _require_reference(self) -> None:
        seen, cells = self.original.seen, ", ".join(each.id for each in self.model.cells)
        reference = seen.reference
        if not seen.whole.expected or not (self.model.expect or (reference and reference.witness)):
            why = next((f": {each.message}" for each in self.original.failures), "")
            raise Refused(
                f"In {cells}, the original model fails or two loaders disagree on it{why}. "
                "So there are no right outputs to compare a converted model with. Run "
                "`paddle-matrix check` on the original to find a release on which it works, "
                "then give that release to `convert` with --on."
            )
        if reference and not self.model.expect:
            seen.runs.setdefault(reference.route, reference.ran)  # only its fresh runs are used
            if doubt := self.original.observe(reference.route).doubt:
                raise Refused(f"Of the original, {doubt.text}. {doubt.advice}")
        else:
            self.original.prepare()

    def _has_the_same_scores(self, converted: Examination) -> bool:
        """Each examination holds scores only against its own graph's, and labels hide an error."""
        seen, graph = self.original.seen, self.model.export.graph
        if (
            unproved_output(graph, {v: e for v, e in seen.strengths.items() if v in graph.outputs})
            is None
        ):
            return True
        old, new = seen.scores, converted.seen.scores
        if not (old and new and old.expected and new.expected):
            return False
        ran, count = RunOutput(new.expected, None), len(load_arrays(new.expected[0]))

        def agree(own: int, other: int) -> bool:
            found = self.original.measured(
                lambda: judge(ran, old, seen.tolerance, ((other, own),)), old
            )
            return not found.fault

        scores = enumerate(old.export.graph.outputs)
        places = (own for own, value in scores if "float" in value.dtype)
        return all(any(agree(own, other) for other in range(count)) for own in places)

    def route_of_original(self, loader: str) -> Route:
        reference = self.original.seen.reference
        return self.model.route(reference.route.cell if reference else self.model.cells[0], loader)


def _interface(graph: Graph) -> object:
    inputs = [(each.name, each.dtype, each.shape) for each in graph.inputs]
    outputs = list(zip(graph.output_names, (each.dtype for each in graph.outputs), strict=True))
    return inputs, outputs, [(each.name, each.dtype) for each in graph.parameters]
