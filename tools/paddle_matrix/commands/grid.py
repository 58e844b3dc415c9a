"""`grid`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from paddle_matrix import resources
from paddle_matrix.commands.options import KnownIssueOptions
from paddle_matrix.config.matrix import load_matrix
from paddle_matrix.errors import UsageError
from paddle_matrix.grid.anew import Rejudger
from paddle_matrix.grid.compare import compare_releases, compare_with_baseline
from paddle_matrix.grid.merge import merge
from paddle_matrix.grid.model import Grid
from paddle_matrix.kinds import CENSUS, CHECK, EXCHANGE, SUITES
from paddle_matrix.outputs import require_output_file
from paddle_matrix.reports.compatibility import compatibility_page
from paddle_matrix.results.discovery import Found, find_results
from paddle_matrix.results.model import Planned
from paddle_matrix.results.plan import planned
from paddle_matrix.results.store import DEFAULT_RESULTS
from paddle_matrix.signoff.requirements import requirements_of, with_found_candidates


@dataclass(frozen=True, kw_only=True)
class ResultOptions(KnownIssueOptions):
    paths: Sequence[str] = ()
    results: Path = DEFAULT_RESULTS
    baseline: Path | None = None

    def find(self, rejudger: Rejudger | None = None) -> list[Found]:
        rejudger = rejudger or Rejudger(self.matrix, self.known_issues, self.no_known_issues)
        return rejudger.judge(find_results(self.paths or [str(self.results)]))

    def merged(self, found: Sequence[Found], plan: Sequence[tuple[Planned, str]]) -> Grid:
        grid = merge(found, plan)
        if self.baseline:
            grid.comparison = compare_with_baseline(grid, self.baseline)
        return grid


@dataclass(frozen=True, kw_only=True)
class GridOptions(ResultOptions):
    plan: Sequence[str] = ()
    plan_exchange: Sequence[str] = ()
    plan_census: Sequence[str] = ()
    plan_check: Sequence[str] = ()
    policy: str | None = None
    compare: Sequence[str] | None = None  # the old release and the new
    output: Path | None = None  # that the caller will write


def grid(options: GridOptions) -> Grid:
    settings = [options.baseline, resources.find_matrix(options.matrix), *options.known_issues]
    require_output_file("-o", options.output, [*settings, *map(Path, options.paths)])
    found = options.find()
    require_output_file("-o", options.output, (each.file for each in found))
    of_kinds = [*options.plan_exchange, *options.plan_census, *options.plan_check]
    wider = options.plan or any(of_kinds) or options.policy
    merged = options.merged(found, _wider_plan(options, found) if wider else ())
    if options.compare:
        merged.comparison = compare_releases(merged, *options.compare)
    return merged


def compatibility(options: ResultOptions) -> tuple[str, bool]:
    """The page, and whether the results are green."""
    merged = options.merged(options.find(), ())
    if not any(column.cases and "paddle" in column.axes for column in merged.columns):
        where = ", ".join(options.paths) or options.results
        raise UsageError(f"{where}: no cell's tests are there. Give the results of a run.")
    return compatibility_page(merged), merged.green


def _wider_plan(options: GridOptions, found: Sequence[Found]) -> list[tuple[Planned, str]]:
    matrix = load_matrix(options.matrix)
    plan = requirements_of(matrix, options.policy, found, None).plan if options.policy else []
    matrix = with_found_candidates(matrix, found)
    # A pipeline that plans none passes an empty variable.
    exchange = list(filter(None, options.plan_exchange))
    census = list(filter(None, options.plan_census))
    for kind, patterns in (
        (SUITES, options.plan),
        (EXCHANGE, exchange),
        (CENSUS, census),
    ):
        cells = kind.cells(matrix, matrix.select(patterns)) if patterns else []
        plan += [(planned(cell), kind.name) for cell in cells]
    checks = list(filter(None, options.plan_check))
    return plan + [
        (planned(cell), CHECK.name) for cell in (matrix.select(checks) if checks else ())
    ]
