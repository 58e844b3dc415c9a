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

_BY_READER = {
    "If you own a model": ("check", "explain", "convert", "bisect", "known-issues"),
    "If you maintain a library on Paddle": ("init", "run", "exchange", "plan", "history"),
    "If you release Paddle": ("run", "census", "zoo", "grid", "signoff", "compatibility"),
    "Cells and this machine": ("list", "doctor", "envs", "schema", "completion"),
}
_HELP = """\
usage: paddle-matrix [--version] [--matrix FILE] COMMAND ...

Tests PaddlePaddle's save and load on each release, and says what gives the right numbers.
A cell is one release in one set of modes, such as pir-cpu-ast-3.3.1.

{commands}

examples:
  paddle-matrix run pir-cpu              does save and load work on the newest release?
  paddle-matrix check exported           on which releases does my model work?
  paddle-matrix explain exported         why does it not, and what can I do?
  paddle-matrix convert exported --to 3.3 -o new     give me one that works there
  paddle-matrix signoff --policy cpu     may the newest release ship?

`paddle-matrix COMMAND --help` gives a command's options.
The exit status is 0 for green, 1 for not green, and 2 for wrong usage or configuration.
"""


class _TopParser(Parser):
    """argparse has one list of commands, and this has one for each kind of reader."""

    summaries: dict[str, str]

    def format_help(self) -> str:
        groups = (
            "\n".join([f"{reader}:", *(f"    {name:15}{self.summaries[name]}" for name in names)])
            for reader, names in _BY_READER.items()
        )
        return _HELP.format(commands="\n\n".join(groups))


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
    parser = _TopParser(prog="paddle-matrix")
    parser.summaries = {}
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    _add_matrix(parser, None)
    commands = parser.add_subparsers(metavar="COMMAND", required=True, parser_class=Parser)

    def command(name: str, handler: Handler, summary: str, *examples: str) -> Parser:
        parser.summaries[name] = summary
        sub = commands.add_parser(
            name,
            help=summary,
            description=summary[0].upper() + summary[1:] + ".",
            epilog=_examples(
                "\n".join(f"paddle-matrix {name} {each}".rstrip() for each in examples)
            ),
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        sub.set_defaults(handler=handler, parser=parser, command_name=name)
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
