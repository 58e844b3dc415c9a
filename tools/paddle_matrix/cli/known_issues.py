"""`paddle-matrix known-issues`."""

from argparse import Namespace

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
        "--propose results > drafts.toml",
    )
    about = "an id, an operator or layer, some words, or a pasted error; default: list all"
    sub.add_argument("query", nargs="*", metavar="QUERY", help=about)
    sub.add_argument("--json", action="store_true", help="print JSON")
    from_results = sub.add_mutually_exclusive_group().add_argument
    about = "draft an entry for each cause of failure in these results"
    from_results("--propose", nargs="+", metavar="PATH", help=about)
    about = "print the built-in baseline, with how wrong these results' known failures are"
    from_results("--measure", nargs="+", metavar="PATH", help=about)
    flags.add_known_issues(sub)


def _known_issues(given: Namespace) -> int:
    from paddle_matrix.commands import known_issues
    from paddle_matrix.commands.options import KnownIssueOptions
    from paddle_matrix.config.matrix import load_matrix
    from paddle_matrix.reports.known_issues import as_json, found_as_text, known_issues_page

    if (given.propose or given.measure) and (given.query or given.json):
        raise UsageError("--propose and --measure take no QUERY and no --json. Leave those out.")
    if given.propose:
        print_data(known_issues.propose(given.propose))
        return GREEN
    entries = flags.options_of(KnownIssueOptions, given).entries(load_matrix(given.matrix))
    if given.measure:
        print_data(known_issues.measure(given.measure, entries))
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
