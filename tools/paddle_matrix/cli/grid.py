"""`paddle-matrix grid`."""

from argparse import Namespace

from paddle_matrix.cli import flags
from paddle_matrix.cli.output import print_data, show_grid
from paddle_matrix.errors import GREEN, NOT_GREEN


def define(command: flags.Command) -> None:
    sub = command(
        "grid",
        _grid,
        "merge results into a grid",
        "",
        "artifacts/ --plan matrix --format html -o grid.html",
        "--compare 3.2.2 3.3.1",
    )
    flags.add_paths(sub)
    flags.add_output(sub)
    flags.add_plan(sub, "these cells must have a result")
    for kind in ("exchange", "census", "check"):
        sub.add_argument(
            f"--plan-{kind}",
            action="append",
            default=[],
            metavar="PATTERN",
            help=f"these cells must have a result of `{kind}`",
        )
    sub.add_argument("--policy", metavar="NAME", help="this policy's cells must have a result")
    flags.add_known_issues(sub)
    against = sub.add_mutually_exclusive_group()
    flags.add_baseline(against.add_argument)
    against.add_argument(
        "--compare", nargs=2, metavar=("OLD", "NEW"), help="show what changed between two releases"
    )
    sub = command("compatibility", _compatibility, "print what works, as Markdown", "results")
    flags.add_paths(sub)


def _compatibility(given: Namespace) -> int:
    from paddle_matrix.commands.grid import ResultOptions, compatibility

    page, is_green = compatibility(flags.options_of(ResultOptions, given))
    print_data(page)
    return GREEN if is_green else NOT_GREEN


def _grid(given: Namespace) -> int:
    from paddle_matrix.commands.grid import GridOptions, grid

    return show_grid(grid(flags.options_of(GridOptions, given)), given.format, given.output)
