"""`paddle-matrix signoff`."""

from argparse import Namespace
from pathlib import Path

from paddle_matrix.cli import flags
from paddle_matrix.cli.output import print_data, print_text
from paddle_matrix.errors import GREEN, NOT_GREEN


def define(command: flags.Command) -> None:
    sub = command(
        "signoff",
        _signoff,
        "decide whether a release may ship",
        "--policy cpu",
        "artifacts/ --baseline last/grid.json -o signoff",
    )
    flags.add_paths(sub)
    sub.add_argument("--policy", metavar="NAME", help="default: release, or the only one")
    flags.add_quick(sub, "require only the matrix's [quick] plan, as for a pull request")
    flags.add_baseline(sub.add_argument)
    sub.add_argument("-o", "--output", type=Path, metavar="DIR", help="write the record there")
    sub.add_argument("--release", metavar="LABEL", help="the release or candidate to sign off")
    sub.add_argument(
        "--wheel",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="the evidence must be of this file",
    )
    sub.add_argument("--format", choices=("text", "markdown", "json"), default="text")
    flags.add_known_issues(sub)


def _signoff(given: Namespace) -> int:
    from paddle_matrix.commands.signoff import SignoffOptions, signoff
    from paddle_matrix.signoff import record

    decision = signoff(flags.options_of(SignoffOptions, given))
    if given.format == "text":
        print_text(record.as_text(decision))
    else:
        print_data((record.as_json if given.format == "json" else record.as_markdown)(decision))
    return GREEN if decision.approved else NOT_GREEN
