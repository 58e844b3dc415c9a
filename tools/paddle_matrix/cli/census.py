"""`paddle-matrix census`."""

from argparse import Namespace
from pathlib import Path

from paddle_matrix.cli import flags
from paddle_matrix.cli.output import show_grid
from paddle_matrix.errors import GREEN

_MAX_GRAPHS, _MAX_SEED = 20_000, 99_999_999


def define(command: flags.Command) -> None:
    sub = command(
        "census",
        _census,
        "run some 400 operators, their fusions and the ways of saving through every loader",
        "-j 2",
        "pir-cpu -- -k avg_pool2d",
        "pir-cpu --writer legacy-cpu-ast-2.6.2 --archive models -j 2",
        "pir-cpu --loader onnx",
        "pir-cpu --random 2000 --seed 7",
    )
    flags.add_patterns(sub, "for each release, its usual CPU cell")
    flags.add_results(sub)
    sub.add_argument(
        "--writer",
        action="append",
        default=[],
        metavar="PATTERN",
        help="read these cells' exports too",
    )
    sub.add_argument("--archive", type=Path, metavar="DIR", help="keep the exports in DIR/census")
    sub.add_argument(
        "--loader", action="append", default=[], metavar="NAME", help="default: the usual ones"
    )
    sub.add_argument(
        "--random",
        type=flags.whole(1, _MAX_GRAPHS),
        metavar="N",
        help=f"run N random graphs in place of the cases, up to {_MAX_GRAPHS}",
    )
    sub.add_argument(
        "--seed", type=flags.whole(0, _MAX_SEED), metavar="S", help="of the graphs; default: 0"
    )
    converting = "take the cases through each step of `convert`; `-- -k TEXT` picks some"
    sub.add_argument("--convert", action="store_true", help=converting)
    flags.add_running(sub, "workers, among which each cell is split")
    flags.add_known_issues(sub)
    flags.add_wheel(sub)
    flags.add_batch(sub)


def _census(given: Namespace) -> int:
    from paddle_matrix.commands.census import CensusOptions, census

    grid = census(flags.options_of(CensusOptions, given))
    return GREEN if grid is None else show_grid(grid)
