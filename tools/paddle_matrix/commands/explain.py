"""`explain`."""

import dataclasses
import time
from dataclasses import dataclass
from pathlib import Path

from paddle_matrix.check.model import Model
from paddle_matrix.check.routes import ExportRunner, open_runner
from paddle_matrix.check.tolerance import Tolerance
from paddle_matrix.commands.check import ModelOptions
from paddle_matrix.commands.kept import kept_export
from paddle_matrix.commands.options import CellOptions
from paddle_matrix.config.known_issues import known_issues_of
from paddle_matrix.errors import UsageError
from paddle_matrix.explain.finding import Explanation, Unexplained
from paddle_matrix.explain.inquiry import Inquiry
from paddle_matrix.explain.output import private_folder, write_explanation
from paddle_matrix.outputs import require_output_folder
from paddle_matrix.results.store import DEFAULT_RESULTS
from paddle_matrix.running.findings import Broken

_AS_EXPORTED = (
    "Every route that was tried agrees on its export, and only eager mode differs. So the fault "
    "came in with the export, and its files cannot show where; or it is intermittent."
)


@dataclass(frozen=True, kw_only=True)
class ExplainOptions(ModelOptions):
    test: str | None = None
    results: Path = DEFAULT_RESULTS
    budget: float = 600.0
    output: Path = Path("explanation")


def explain(options: ExplainOptions) -> Explanation:
    if len(options.models) + bool(options.test) != 1:
        raise UsageError("Give one MODEL, or else --test ID with --on CELL.")
    private = private_folder(options.output, options.results)
    require_output_folder("-o", options.output)
    require_output_folder("-o", private)
    shared = {name: getattr(options, name) for name in ("matrix", "timeout", "wheel", "label")}
    named = options.load_matrix().select_releases(options.on) if options.on else []
    where = CellOptions(patterns=[cell.id for cell in named], results=options.results, **shared)
    matrix, cells, _ = where.choose()
    deadline = time.monotonic() + options.budget
    with open_runner(matrix, options.timeout, deadline) as runner:
        if options.wheel or options.test:
            options = dataclasses.replace(options, on=[cell.id for cell in cells])
        model = _of_test(options, where, runner) if options.test else options.one_model(runner)
        inquiry = Inquiry(model, runner, known_issues_of(matrix), options.test or str(model.path))
        explanation = inquiry.explanation
        try:
            inquiry.conduct()
        except Broken as broken:
            explanation.unexplained.append(Unexplained("a cell", "broken", str(broken)))
        # A test's export is gone when this command ends.
        offered = () if options.test else explanation.conversions[-1:]
        explanation.conversions = [["paddle-matrix", *each, *options.words()] for each in offered]
        if options.test and explanation.status == "sound":
            routes = ", ".join(map(str, explanation.sound))
            explanation.unexplained.append(
                Unexplained(routes, "the test is not green", _AS_EXPORTED)
            )
        write_explanation(explanation, model.tolerance, runner, options.output, private)
    return explanation


def _of_test(options: ExplainOptions, where: CellOptions, runner: ExportRunner) -> Model:
    assert options.test is not None
    if not where.patterns or len(options.on) != 1:
        raise UsageError("--test needs its cell. Name one with --on, as in --on pir-cpu-ast-3.3.1.")
    kept = kept_export(options.test, runner.matrix.by_id[options.on[0]], where, runner.new_folder())
    model = options.one_model(
        runner,
        models=[kept.prefix],
        input=options.input or [*map(str, kept.inputs)],
        loader=options.loader or [kept.loader],
    )
    if options.rtol or options.atol:
        return model
    device = model.cells[-1].device  # what the test itself was held to
    tolerance = Tolerance.of_a_test(model.export.graph, (device.rtol, device.atol))
    return dataclasses.replace(model, tolerance=tolerance)
