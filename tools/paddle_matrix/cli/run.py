"""`paddle-matrix run`."""

from argparse import Namespace

from paddle_matrix.cli import flags
from paddle_matrix.cli.output import show_grid
from paddle_matrix.errors import GREEN, NOT_GREEN


def define(command: flags.Command) -> None:
    sub = command(
        "run",
        _run,
        "run the suites in cells, then show the grid",
        "pir-cpu",
        '"*-cpu-*" -j 2 --resume',
        "--failed",
        "pir-cpu-ast-3.3.1 -- -k lstm --pdb",
        "pir-cpu --suite my_tests/ -- -k export",
        "--wheel dist/paddlepaddle-0.0.0-cp311-cp311-linux_x86_64.whl --label rc1",
    )
    flags.add_patterns(sub)
    flags.add_results(sub)
    flags.add_suites(sub.add_argument, "your own pytest files, in place of the matrix's suites")
    flags.add_running(
        sub,
        "cells side by side; default: one for each core for the built-in suites on the CPU",
        None,
    )
    flags.add_known_issues(sub)
    flags.add_wheel(sub)
    flags.add_batch(sub)
    flags.add_quick(sub)
    sub.add_argument(
        "--retries",
        type=flags.whole(0, 100),
        default=0,
        metavar="N",
        help="rerun failed tests N times",
    )
    sub.add_argument(
        "--failed", action="store_true", help="run only what is red or missing, and merge it in"
    )
    sub.add_argument(
        "--foreground",
        action="store_true",
        help="run one cell's pytest on this terminal, and keep no result; `-- --pdb` implies it",
    )


def _run(given: Namespace) -> int:
    from paddle_matrix.commands.run import RunOptions, debug, run

    options = flags.options_of(RunOptions, given)
    if options.is_in_foreground:
        return GREEN if debug(options) else NOT_GREEN
    grid = run(options)
    return GREEN if grid is None else show_grid(grid)
