"""The command line's grammar. Each command's module adds its own flags."""

import argparse
import textwrap
from collections.abc import Sequence
from pathlib import Path

from paddle_matrix import __version__
from paddle_matrix.cli import (
    bisect,
    census,
    check,
    convert,
    doctor,
    envs,
    exchange,
    explain,
    grid,
    history,
    housekeeping,
    known_issues,
    listing,
    plan,
    run,
    signoff,
    zoo,
)
from paddle_matrix.cli.flags import Handler, Parser

_EXAMPLES = """\
paddle-matrix run pir-cpu                 does save and load work under PIR on the CPU?
paddle-matrix check exported/model        on which releases does my model work?
paddle-matrix explain exported/model      why does it not, and what can I do?
paddle-matrix convert exported/model --to 3.3 -o new     give me one that works there
paddle-matrix grid --format html -o grid.html
paddle-matrix signoff --policy cpu        may the newest release ship?

exit status: 0 green, 1 not green, 2 wrong usage or configuration"""


def parse(arguments: Sequence[str], *, rest_to_pytest: bool = False) -> argparse.Namespace:
    """nox and tox have used up one `--` already, so for them what is unknown goes to pytest."""
    own, passed_on = list(arguments), []
    if "--" in own and {"run", "bisect", "census", "exchange"} & set(own[: own.index("--")]):
        own, passed_on = own[: own.index("--")], own[own.index("--") + 1 :]
    parser = build_parser()
    options, rest = parser.parse_known_args(own)
    if rest_to_pytest:
        rest, passed_on = [], [*rest, *passed_on]
    # argparse stops at the first option, but `run A -j 2 B` should name both.
    listed = next((name for name in ("patterns", "paths", "models") if name in options), None)
    if rest and (listed is None or any(word.startswith("-") for word in rest)):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if listed:
        more = map(Path, rest) if listed == "models" else rest
        setattr(options, listed, [*getattr(options, listed), *more])
    options.pytest_arguments = passed_on
    return options


def build_parser() -> Parser:
    parser = Parser(
        prog="paddle-matrix",
        description="A compatibility matrix runner for PaddlePaddle save and load.",
        epilog=_examples(_EXAMPLES),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    _add_matrix(parser, None)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, handler: Handler, summary: str, *examples: str) -> Parser:
        sub = commands.add_parser(
            name,
            help=summary,
            description=summary[0].upper() + summary[1:] + ".",
            epilog=_examples(
                "\n".join(f"paddle-matrix {name} {each}".rstrip() for each in examples)
            ),
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        sub.set_defaults(handler=handler, parser=parser)
        _add_matrix(sub, argparse.SUPPRESS)
        return sub

    running = (run, grid, history, signoff, plan, exchange, census, zoo, check, explain)
    for module in (listing, *running, convert, bisect, known_issues, envs, doctor, housekeeping):
        module.define(command)
    return parser


def _add_matrix(parser: Parser, default: object) -> None:
    parser.add_argument(
        "--matrix",
        type=Path,
        default=default,
        metavar="FILE",
        help="default: ./matrix.toml, else the packaged one",
    )


def _examples(lines: str) -> str:
    return "examples:\n" + textwrap.indent(lines, "  ")
