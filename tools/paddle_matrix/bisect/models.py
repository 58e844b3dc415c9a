"""The trials of `bisect --model`: a check of each release, against the good one's outputs."""

from collections.abc import Sequence

from paddle_matrix.bisect.releases import Line
from paddle_matrix.bisect.search import Trial
from paddle_matrix.check.causes import RouteResult, what_happened
from paddle_matrix.check.checking import results_of
from paddle_matrix.check.examination import Examination
from paddle_matrix.check.model import Model, SourceModel
from paddle_matrix.check.results import cell_result
from paddle_matrix.check.routes import ExportRunner
from paddle_matrix.check.source import SourceExamination
from paddle_matrix.errors import MatrixError
from paddle_matrix.kinds import CHECK
from paddle_matrix.running.records import pending_record
from paddle_matrix.shells import pasteable
from paddle_matrix.text import command_line, say


class ModelTrials:
    """The good end is tried first, and the bad one second."""

    def __init__(
        self,
        model: Model | SourceModel,
        runner: ExportRunner,
        line: Line,
        good: str,
        words: Sequence[str],
    ) -> None:
        self._model, self._runner, self._line, self._words = model, runner, line, words
        self._good = good
        self._examination = (
            SourceExamination(model, runner, cells=[], from_first=True)
            if isinstance(model, SourceModel)
            else Examination(model, runner, cells=[])
        )
        self._not_followed: set[str] = set()  # the loaders that fail on the good release too

    def attempt(self, release: str) -> Trial:
        examination, runner = self._examination, self._runner
        cell = self._line.cell(release).with_loaders(self._model.loaders)
        examination.cells.append(cell)
        say(f"{cell.id}: checking the model")
        runner.pool.use(cell, lambda: examination.seek_reference(cell))
        runner.pool.use(cell, lambda: examination.visit(cell))
        if isinstance(examination, SourceExamination):
            examination.finish()
        if release != self._good:  # which has the reference
            runner.pool.rest(cell)
        routes = results_of(examination, runner, []).routes
        results = [each for each in routes if each.route.cell is cell]
        failing = [each for each in results if not each.verdict.is_green]
        if release == self._good and failing:
            if len(failing) == len(results):
                raise self._dead_end(f"--good {release} is not good", failing[0])
            self._not_followed = {each.route.loader for each in failing}
            say(f"Not following {', '.join(sorted(self._not_followed))}: wrong on {release} too.")
        followed = [each for each in results if each.route.loader not in self._not_followed]
        is_bad_end = len(examination.cells) == 2
        if is_bad_end and failing and all(each.verdict.is_green for each in followed):
            loaders = " and ".join(each.route.loader for each in failing)
            problem = f"No release between them broke it: {loaders} went wrong on {self._good} too"
            raise self._dead_end(problem, failing[0])
        pending, calls = pending_record(CHECK, runner.matrix, cell), runner.pool.get(cell)
        result = cell_result(pending, cell, calls, followed, with_models=False)
        return Trial.of(release, result.record)

    def _dead_end(self, problem: str, result: RouteResult) -> MatrixError:
        cell, loader = result.route.cell.id, result.route.loader
        said = f"{problem} ({result.route}: {what_happened(result.verdict)})."
        if (
            cell not in self._runner.matrix.by_id
            or result.is_of_other_format
            or result.verdict.doubt
        ):
            return MatrixError(f"{said} Choose another release for --good, or another --loader.")
        flags = ["--on", cell, *self._model.flags_for(loader), *self._words]
        command = command_line(["paddle-matrix", "explain", str(self._model.path), *flags])
        return MatrixError(
            f"{said} Choose another release for --good, or find the cause: {pasteable(command)}"
        )
