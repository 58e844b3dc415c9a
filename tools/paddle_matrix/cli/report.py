"""`paddle-matrix grid` and `signoff`."""

from argparse import Namespace
from collections.abc import Sequence

from paddle_matrix.cli.output import print_data, print_text, say, show_grid
from paddle_matrix.errors import GREEN, NOT_GREEN
from paddle_matrix.grid.compare import compare_releases, compare_with_baseline
from paddle_matrix.grid.merge import merge
from paddle_matrix.results.discovery import Found, find_results
from paddle_matrix.results.model import Planned


def grid(options: Namespace) -> int:
    found = _find(options)
    wider = options.plan or options.plan_exchange or options.policy
    merged = merge(found, _wider_plan(options, found) if wider else ())
    if options.baseline:
        merged.comparison = compare_with_baseline(merged, options.baseline)
    if options.compare:
        merged.comparison = compare_releases(merged, *options.compare)
    return show_grid(merged, options.format, options.output)


def signoff(options: Namespace) -> int:
    from paddle_matrix.cli.run import known_issues_from
    from paddle_matrix.config.candidate import read_wheel
    from paddle_matrix.config.matrix import load_matrix
    from paddle_matrix.signoff import record
    from paddle_matrix.signoff.decision import sign_off
    from paddle_matrix.signoff.requirements import requirements_of

    matrix = load_matrix(options.matrix)
    known_issues = known_issues_from(options, matrix)
    wheels = [read_wheel(path) for path in options.wheel]
    found = _find(options)
    required = requirements_of(matrix, options.policy, found, options.release)
    merged = merge(found, required.plan)
    if options.baseline:
        merged.comparison = compare_with_baseline(merged, options.baseline)
    decision = sign_off(merged, required, known_issues, wheels)
    if options.output:
        record.write_record(decision, options.output)
        say(f"The record is in {options.output}")
    if options.format == "text":
        print_text(record.as_text(decision))
    else:
        print_data((record.as_json if options.format == "json" else record.as_markdown)(decision))
    return GREEN if decision.approved else NOT_GREEN


def _find(options: Namespace) -> list[Found]:
    return find_results(options.paths or [str(options.results)])


def _wider_plan(options: Namespace, found: Sequence[Found]) -> list[tuple[Planned, str]]:
    """The matrix is read only here: a grid of any other producer's files needs none."""
    from paddle_matrix.config.matrix import load_matrix
    from paddle_matrix.signoff.requirements import plan_of, requirements_of, with_found_candidates

    matrix = load_matrix(options.matrix)
    plan = requirements_of(matrix, options.policy, found, None).plan if options.policy else []
    matrix = with_found_candidates(matrix, found)
    suites, exchange = (
        matrix.select(patterns) if patterns else []
        for patterns in (options.plan, options.plan_exchange)
    )
    return [*plan, *plan_of(matrix, suites, exchange)]
