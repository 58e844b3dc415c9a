"""`paddle-matrix convert`."""

from argparse import Namespace
from pathlib import Path

from paddle_matrix.cli import flags
from paddle_matrix.cli.output import print_data, print_text
from paddle_matrix.errors import GREEN, NOT_GREEN


def define(command: flags.Command) -> None:
    sub = command(
        "convert",
        _convert,
        "write a model that gives the same numbers on another release, and prove it",
        "det_infer --to 3.3 -o det_3.3",
        "exported/model.json --to 2.6 --loader openvino -o for_openvino",
        "net.py:build --weights best.pdparams --to 3.3 -o exported",
    )
    add = sub.add_argument
    add("models", type=Path, nargs="*", metavar="MODEL", help=flags.MODEL_HELP)
    add("--to", dest="target", required=True, metavar="RELEASE", help="such as 3.3, or a cell")
    add("-o", "--output", type=Path, required=True, metavar="DIR", help="a new or empty folder")
    flags.add_model_options(sub, with_cells=True)
    add("--json", action="store_true", help="print JSON")
    flags.add_timeout(sub)
    flags.add_wheel(sub)


def _convert(given: Namespace) -> int:
    from paddle_matrix.commands.convert import ConvertOptions, convert

    report = convert(flags.options_of(ConvertOptions, given))
    if given.json:
        print_data(report.as_json())
    else:
        print_text(report.as_text())
    return GREEN if report.model else NOT_GREEN
