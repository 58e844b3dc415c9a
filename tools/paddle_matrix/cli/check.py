"""`paddle-matrix check`."""

from argparse import Namespace
from pathlib import Path

from paddle_matrix.cli import flags
from paddle_matrix.cli.output import show_grid


def define(command: flags.Command) -> None:
    sub = command(
        "check",
        _check,
        "try an exported model on each release and loader",
        "exported/model",
        "rec_infer.tar --shape x=1,3,48,192 --on 'pir-cpu-ast-*'",
        "model.json --input x=x.npy --expect outputs.npz",
    )
    sub.add_argument(
        "model", type=Path, metavar="MODEL", help="a prefix, graph file, folder, .tar or .zip"
    )
    sub.add_argument(
        "--on", action="append", default=[], metavar="PATTERN", help=flags.PATTERN_HELP
    )
    reference = sub.add_mutually_exclusive_group()
    flags.add_model_options(sub, reference.add_argument)
    reference.add_argument("--reference", metavar="CELL:LOADER", help="whose outputs are right")
    flags.add_output(sub)
    flags.add_running(sub)


def _check(given: Namespace) -> int:
    from paddle_matrix.commands.check import CheckOptions, check

    return show_grid(check(flags.options_of(CheckOptions, given)), given.format, given.output)
