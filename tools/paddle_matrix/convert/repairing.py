"""Repair: finds the rewrites after which the target's Predictor is right, with its passes on."""

import itertools
from collections.abc import Iterator, Sequence

from paddle_matrix.check.causes import ExportResult, what_happened
from paddle_matrix.check.notes import about_guessed_sizes
from paddle_matrix.check.routes import ModelUnderTest
from paddle_matrix.convert.changes import Change, Refused
from paddle_matrix.convert.proof import Prover, Trial
from paddle_matrix.convert.repairs import REPAIRS, repaired
from paddle_matrix.explain.probing import Failing, Prober, is_alike
from paddle_matrix.explain.shrinking import Shrinker
from paddle_matrix.exports.graph import Graph, Operator
from paddle_matrix.exports.staging import Export, with_graph
from paddle_matrix.faults.patterns import matching

_MAX_ROUNDS, _MAX_SUSPECTS = 8, 6


class Repairer:
    def __init__(self, prover: Prover) -> None:
        self._prover, self._runner = prover, prover.runner
        self._issues_tried: set[str] = set()
        self._found: set[tuple[str, ...]] = set()  # the names of the operators of each small model
        self.changes: list[Change] = []

    def repair(self, trial: Trial) -> Trial:
        """One that is green. Raises Refused, with the operators that could not be repaired."""
        for _ in range(_MAX_ROUNDS):
            if not trial.red:
                return trial
            result = trial.red[0]
            if not _is_repairable(result):
                raise _refusal(result)
            trial = self._prover.trial(self._by_known_issues(result) or self._by_search(result))
        if trial.red:
            raise _refusal(trial.red[0])
        return trial

    def _by_known_issues(self, result: ExportResult) -> Export | None:
        """A repair is kept if the route then fails in another way, or not at all."""
        export, fault = result.examination.model.export, result.verdict.fault
        issues = [
            each for each in result.issues if each.repair and each.id not in self._issues_tried
        ]
        assert fault is not None
        for own in [*([each] for each in issues), *([issues] if len(issues) > 1 else [])]:
            edited, changes = export, []
            for issue in own:
                assert issue.repair is not None
                operators = matching(edited.graph, issue.repair.operators)
                folder = self._runner.new_folder()
                edited, more = repaired(edited, issue.repair.how, operators, folder, issue.id)
                changes += more
            if not changes:
                continue
            after = self._prover.trial(edited, [result.route.loader])
            later = after.results[0].verdict.fault
            if not after.red or (_is_repairable(after.red[0]) and not is_alike(later, fault)):
                self._issues_tried.update(each.id for each in own)
                self.changes += changes
                return edited
        return None

    def _by_search(self, result: ExportResult) -> Export:
        examination, route, fault = result.examination, result.route, result.verdict.fault
        assert fault is not None
        self._runner.tell(f"{route}: no repair is listed, so looking for the operators.")
        prober = Prober(examination, self._runner)
        runs = range(min(result.verdict.run + 1, len(prober.whole.inputs)))
        failing = prober.failing(route, prober.suspects(route), runs, fault)
        if failing is None:
            raise _refusal(result)
        shrinker = Shrinker(prober, route, failing, lambda count: None)
        shrinker.shrink()
        small, export = shrinker.best, examination.model.export
        for how, operators in _attempts(small.steps):
            if self._cures(prober, result, small, how, operators):
                names = tuple(each.name for each in small.steps)
                if names in self._found:  # the layer is repeated
                    operators = _with_their_like(export.graph, operators)
                self._found.add(names)
                edited, changes = repaired(export, how, operators, self._runner.new_folder())
                self.changes += changes
                return edited
        raise _refusal(result, small.steps)

    def _cures(
        self,
        prober: Prober,
        result: ExportResult,
        small: Failing,
        how: str,
        operators: Sequence[Operator],
    ) -> bool:
        piece, new_folder = small.under_test, self._runner.new_folder
        data = piece.export.graph_file.read_bytes()
        as_read = with_graph(piece.export, piece.export.graph.suffix, data, new_folder())
        own = dict(zip(piece.export.graph.all_operators, as_read.graph.all_operators, strict=True))
        edited, changes = repaired(as_read, how, [own[each] for each in operators], new_folder())
        model = ModelUnderTest(edited, piece.inputs, piece.expected)
        return bool(changes) and prober.is_right(result.route, model, small.fault)


def _is_repairable(result: ExportResult) -> bool:
    """A route with no passes has to be right, or the fault is in the graph itself."""
    examination = result.examination
    has_reference = examination.seen.reference and examination.model.export.is_cuttable
    return bool(result.verdict.fault and has_reference)


def _attempts(steps: Sequence[Operator]) -> Iterator[tuple[str, Sequence[Operator]]]:
    """One operator before several, and the last of a pattern first."""
    singles = [[each] for each in reversed(steps)][:_MAX_SUSPECTS]
    yield from itertools.product(REPAIRS, singles)
    if len(steps) > 1:
        yield from itertools.product(REPAIRS, [steps])


def _with_their_like(graph: Graph, operators: Sequence[Operator]) -> list[Operator]:
    kinds = [(each.name, each.attributes) for each in operators]
    return [each for each in graph.all_operators if (each.name, each.attributes) in kinds]


def _refusal(result: ExportResult, operators: Sequence[Operator] = ()) -> Refused:
    said = what_happened(result.verdict).rstrip(".")
    doubt = result.verdict.doubt
    # A guessed size can be one that the model was never meant for.
    advice = doubt.advice if doubt else " ".join(about_guessed_sizes(result.examination))
    obstacles = [Change.of(each, "no repair cures it") for each in operators]
    return Refused(
        f"The result is not right on {result.route}: {said}. {advice}".strip(), obstacles
    )
