"""`paddle-matrix check`."""

from argparse import Namespace
from pathlib import Path

from paddle_matrix.cli import flags
from paddle_matrix.cli.output import show_grid
from paddle_matrix.text import say


def define(command: flags.Command) -> None:
    sub = command(
        "check",
        _check,
        "try models on each release and loader",
        "exported/model",
        "models/ --from 2.6 --to 3.3 --loader predictor-onednn -o upgrade.html",
        "rec_infer.tar --shape x=1,3,48,192 --on 'pir-cpu-ast-*' --predictor settings.py",
        "model.json --input x=x.npy --expect outputs.npz",
        "models/ --shape 'rec*::x=1,3,48,192' --time",
        "net.py:build --weights best.pdparams --train",
    )
    sub.add_argument(
        "models",
        type=Path,
        nargs="*",
        metavar="MODEL",
        help=f"{flags.MODEL_HELP}, or a checkpoint; default: the matrix's [[check]] entries",
    )
    flags.add_model_options(sub, with_cells=True)
    flags.add_training(sub)
    sub.add_argument("--from", dest="from_", metavar="RELEASE", help="judge an upgrade from this")
    sub.add_argument("--to", metavar="RELEASE", help="to this release, such as 3.3")
    keeping = "keep the results there; default: results, and only for [[check]] entries"
    sub.add_argument("--results", type=Path, metavar="DIR", help=keeping)
    flags.add_wheel(sub)
    sub.add_argument("--time", action="store_true", help="measure each route's speed and memory")
    flags.add_output(sub)
    flags.add_running(sub)


def _check(given: Namespace) -> int:
    from paddle_matrix.commands.check import CheckOptions, check
    from paddle_matrix.grid.views import headline

    grid = check(flags.options_of(CheckOptions, given))
    status = show_grid(grid, given.format, given.output)
    if given.output:
        say(f"{headline(grid)}. The report is in {given.output}")
    return status
