"""`explain`."""

import dataclasses
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from paddle_matrix import resources
from paddle_matrix.check.model import Model, SourceModel
from paddle_matrix.check.routes import ExportRunner, open_runner
from paddle_matrix.check.tolerance import Tolerance
from paddle_matrix.commands.check import ModelOptions
from paddle_matrix.commands.kept import Kept, NoExport, kept_export
from paddle_matrix.commands.options import CellOptions
from paddle_matrix.config.cells import Cell
from paddle_matrix.config.known_issues import Entry, known_issues_of
from paddle_matrix.errors import UsageError
from paddle_matrix.explain.finding import Explanation, Unexplained
from paddle_matrix.explain.inquiry import Inquiry
from paddle_matrix.explain.output import (
    private_folder,
    write_explanation,
    write_reproducers_of_export,
)
from paddle_matrix.explain.source_inquiry import SourceInquiry
from paddle_matrix.outputs import require_output_folder
from paddle_matrix.results.store import DEFAULT_RESULTS
from paddle_matrix.running.calls import CellCalls
from paddle_matrix.running.findings import Broken

_AS_EXPORTED = (
    "The test's export gives the same outputs on every route that was tried, and only eager mode "
    "differs. So either the fault came in with the export, or it shows only in some runs. To find "
    "where an export goes wrong, give `explain` the model's source, as in net.py:build."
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
        entries = known_issues_of(matrix)
        if options.test:
            inquiry = _into_test(options, where, runner, entries)
        else:
            model = options.one_model(runner)
            inquiry = _conducted(model, runner, entries, str(model.path))
        explanation = inquiry.explanation
        # A test's export is gone when this command ends.
        offered = () if options.test else explanation.conversions[-1:]
        explanation.conversions = [["paddle-matrix", *each, *options.words()] for each in offered]
        if isinstance(inquiry, SourceInquiry):
            source, findings = inquiry.examination, explanation.export_findings
            write_reproducers_of_export(source, findings, runner, options.output, private)
        write_explanation(explanation, runner, options.output, private)
    return explanation


def _conducted(
    model: Model | SourceModel, runner: ExportRunner, entries: Sequence[Entry], subject: str
) -> Inquiry | SourceInquiry:
    inquiry = (
        SourceInquiry(model, runner, entries, subject)
        if isinstance(model, SourceModel)
        else Inquiry(model, runner, entries, subject)
    )
    try:
        inquiry.conduct()
    except Broken as broken:
        inquiry.explanation.unexplained.append(Unexplained("a cell", "broken", str(broken)))
    return inquiry


def _into_test(
    options: ExplainOptions, where: CellOptions, runner: ExportRunner, entries: Sequence[Entry]
) -> Inquiry | SourceInquiry:
    """Into its export, or into its case's source where the files do not show the fault."""
    test = options.test
    assert test is not None
    if not where.patterns or len(options.on) != 1:
        raise UsageError("--test needs its cell. Name one with --on, as in --on pir-cpu-ast-3.3.1.")
    cell = runner.matrix.by_id[options.on[0]]
    try:
        kept = kept_export(test, cell, where, runner.new_folder())
    except NoExport:
        if found := _into_case(options, cell, runner, entries):
            return found
        raise
    inquiry = _conducted(_kept_model(options, kept, runner), runner, entries, test)
    explanation = inquiry.explanation
    if not explanation.findings and (found := _into_case(options, cell, runner, entries)):
        return found
    if explanation.status == "sound":
        routes = ", ".join(map(str, explanation.sound))
        explanation.unexplained.append(Unexplained(routes, "the test is not green", _AS_EXPORTED))
    return inquiry


def _kept_model(options: ExplainOptions, kept: Kept, runner: ExportRunner) -> Model:
    model = options.one_model(
        runner,
        models=[kept.prefix],
        input=options.input or [*map(str, kept.inputs)],
        loader=options.loader or [kept.loader],
    )
    assert isinstance(model, Model)
    if options.rtol or options.atol:
        return model
    device = model.cells[-1].device  # what the test itself was held to
    tolerance = Tolerance.of_a_test(model.export.graph, (device.rtol, device.atol))
    return dataclasses.replace(model, tolerance=tolerance)


def _into_case(
    options: ExplainOptions, cell: Cell, runner: ExportRunner, entries: Sequence[Entry]
) -> Inquiry | SourceInquiry | None:
    """None unless the test has one of the built-in cases, and its export is at fault."""
    test, folder = str(options.test), runner.new_folder()
    if not test.startswith("suites/") or not isinstance(runner.pool.get(cell), CellCalls):
        return None
    dtype = runner.call(cell, "cellkit.cases.as_source:write", test=test, folder=str(folder)).value
    if not dtype:
        return None
    compare = resources.cell_module("compare")
    rtol, atol = compare.tolerance_for(dtype, [], (cell.device.rtol, cell.device.atol))
    model = options.one_model(
        runner,
        models=[folder / "net.py:build"],
        weights=folder / "net.pdparams",
        input=sorted(map(str, folder.glob("inputs-*.npz"))),
        loader=["jit"],
        rtol=options.rtol or [str(rtol)],
        atol=options.atol or [str(atol)],
    )
    inquiry = _conducted(model, runner, entries, test)
    for finding in inquiry.explanation.export_findings:
        finding.is_self_contained = True
    return inquiry if inquiry.explanation.export_findings else None
