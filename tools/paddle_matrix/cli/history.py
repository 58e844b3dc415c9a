"""`paddle-matrix history`."""

from argparse import Namespace

from paddle_matrix.cli import flags
from paddle_matrix.cli.output import format_for, show
from paddle_matrix.errors import GREEN, NOT_GREEN, UsageError

_FORMATS = ("text", "markdown", "html", "json")


def define(command: flags.Command) -> None:
    sub = command(
        "history",
        _history,
        "say what changed over many runs",
        "night-1 night-2 night-3",
        "history/ -o history.html",
    )
    about = "one run: a result folder, a zip or a grid's JSON; or a folder of such runs"
    sub.add_argument("paths", nargs="+", metavar="PATH", help=about)
    flags.add_output(sub, _FORMATS)


def _history(given: Namespace) -> int:
    from paddle_matrix.commands.history import history
    from paddle_matrix.history.report import FORMATS
    from paddle_matrix.history.trends import is_green

    name = format_for(given.format, given.output)
    if name not in FORMATS:
        raise UsageError(f"-o: a history has no {name} format. Use {', '.join(_FORMATS)}.")
    timeline, trends = history(given.paths, given.output)
    show(FORMATS[name](timeline, trends), name, given.output)
    return GREEN if is_green(timeline, trends) else NOT_GREEN
