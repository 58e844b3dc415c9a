"""`paddle-matrix known-issues`."""

from argparse import Namespace
from pathlib import Path

from paddle_matrix.cli import flags
from paddle_matrix.cli.output import print_data, print_text
from paddle_matrix.errors import GREEN, NOT_GREEN, UsageError
from paddle_matrix.text import say


def define(command: flags.Command) -> None:
    sub = command(
        "known-issues",
        _known_issues,
        "find a known fault of Paddle, list them all, or draft new ones",
        "AvgPool2D",
        "'ConvertPirAttribute2RuntimeAttribute not support [pir::ArrayAttribute]'",
        "onednn-average-pooling -o report",
        "--propose results > drafts.toml",
    )
    about = "an id, an operator or layer, some words, or a pasted error; default: list all"
    sub.add_argument("query", nargs="*", metavar="QUERY", help=about)
    sub.add_argument("--json", action="store_true", help="print JSON")
    instead = sub.add_mutually_exclusive_group().add_argument
    about = "write a script that shows the fault with this id, and a bug report"
    instead("-o", "--output", type=Path, metavar="DIR", help=about)
    about = "widen or draft an entry for each cause of failure in these results"
    instead("--propose", nargs="+", metavar="PATH", help=about)
    about = "write these results' known failures, and any [[widen]], into the built-in baseline"
    instead("--update-baseline", nargs="+", metavar="PATH", help=about)
    flags.add_known_issues(sub)


def _known_issues(given: Namespace) -> int:
    from paddle_matrix.commands import known_issues
    from paddle_matrix.commands.options import KnownIssueOptions
    from paddle_matrix.config.matrix import load_matrix
    from paddle_matrix.reports.known_issues import as_json, found_as_text, known_issues_page

    options = flags.options_of(KnownIssueOptions, given)
    if (given.propose or given.update_baseline) and (given.query or given.json):
        raise UsageError(
            "--propose and --update-baseline take no QUERY and no --json. Leave those out."
        )
    if given.propose:
        print_data(known_issues.propose(given.propose, options))
        return GREEN
    if given.update_baseline:
        known_issues.update_baseline(given.update_baseline, options)
        return GREEN
    entries = options.entries(load_matrix(given.matrix))
    if given.output:
        from paddle_matrix.commands.reproducer import write_reproducer
        from paddle_matrix.reports.terminal import command_lines, document

        if given.json or not given.query:
            raise UsageError("-o takes a known issue's id, and no --json. Give the id alone.")
        commands = write_reproducer(" ".join(given.query), entries, given.output)
        print_text(document([line for each in commands for line in command_lines(each, "")]))
        return GREEN
    if not given.query:
        issues = [entry.issue for entry in entries]
        print_data(as_json(issues) if given.json else known_issues_page(entries))
        return GREEN
    found = known_issues.find(" ".join(given.query), entries)
    if given.json:
        print_data(as_json(found))
    elif found:
        print_text(found_as_text(found))
    if not found:
        say("No known issue fits. For a fault of your model, try `paddle-matrix explain MODEL`.")
    return GREEN if found else NOT_GREEN
