"""`paddle-matrix zoo`."""

from argparse import Namespace

from paddle_matrix.cli import flags
from paddle_matrix.cli.output import show_grid


def define(command: flags.Command) -> None:
    sub = command(
        "zoo",
        _zoo,
        "take one small model of each family from its source to training",
        "-j 2",
        "pir-cpu-ast-3.3.1 --model resnet",
    )
    flags.add_patterns(sub, "for each release, its usual CPU cell")
    flags.add_results(sub)
    sub.add_argument("--model", action="append", default=[], metavar="NAME", help="default: all")
    flags.add_running(sub)
    flags.add_known_issues(sub)
    flags.add_wheel(sub)


def _zoo(given: Namespace) -> int:
    from paddle_matrix.commands.zoo import ZooOptions, zoo

    return show_grid(zoo(flags.options_of(ZooOptions, given)))
