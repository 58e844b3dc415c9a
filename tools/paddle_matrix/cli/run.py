"""`paddle-matrix run`."""

import argparse
from argparse import Namespace

from paddle_matrix.cli import flags
from paddle_matrix.cli.output import show_grid
from paddle_matrix.errors import GREEN


def define(command: flags.Command) -> None:
    sub = command(
        "run",
        _run,
        "run the suites in cells, then show the grid",
        "pir-cpu",
        "'*-cpu-*' -j 2 --resume",
        "pir-cpu --suite my_tests/ -- -k export",
        "--wheel dist/paddlepaddle-0.0.0-cp311-cp311-linux_x86_64.whl --label rc1",
    )
    sub.usage = "%(prog)s [PATTERN ...] [options] [-- PYTEST_ARGS]"
    flags.add_patterns(sub)
    flags.add_results(sub)
    flags.add_suites(sub.add_argument, "your own pytest files, in place of the matrix's suites")
    flags.add_running(sub)
    flags.add_known_issues(sub)
    flags.add_wheel(sub)
    sub.add_argument("--shard", type=_shard, metavar="I/N", help="run share I of N, from 1")
    flags.add_plan(sub, "record these cells as planned too, as other jobs run them")
    sub.add_argument("--resume", action="store_true", help="keep results that are still valid")
    sub.add_argument(
        "--retries",
        type=flags.whole(0, 100),
        default=0,
        metavar="N",
        help="rerun failed tests N times",
    )


def _run(given: Namespace) -> int:
    from paddle_matrix.commands.run import RunOptions, run

    grid = run(flags.options_of(RunOptions, given))
    return GREEN if grid is None else show_grid(grid)


def _shard(text: str) -> tuple[int, int]:
    index, _, count = text.partition("/")
    if index.isdecimal() and count.isdecimal() and 1 <= int(index) <= int(count) <= 10_000:
        return int(index), int(count)
    raise argparse.ArgumentTypeError("give I/N with I from 1 to N, such as 2/3")
