"""The table of known issues, for the manual."""

from collections.abc import Sequence

from paddle_matrix.config.known_issues import Entry, KnownIssue
from paddle_matrix.config.selectors import describe
from paddle_matrix.reports.markdown import document, escape


def known_issues_page(entries: Sequence[Entry]) -> str:
    lines = [
        "# Known issues in Paddle",
        "",
        "Generated from `suites/known_issues.toml` by `paddle-matrix known-issues`.",
        "[Writing tests](writing-tests.md#known-issues) explains the file.",
        "",
        "| Id | Where | What happens | Shows as | Workaround |",
        "|---|---|---|---|---|",
    ]
    return document([*lines, *(_row(entry.issue) for entry in entries)])


def _row(issue: KnownIssue) -> str:
    where = describe(issue.cells)
    if issue.writer is not None:
        where += f", reading models of {describe(issue.writer)}"
    link = f" (<{issue.upstream.replace('|', '%7C')}>)" if issue.upstream else ""
    shows = issue.exception or issue.signal or issue.outcome
    summary, workaround = (" ".join(text.split()) for text in (issue.summary, issue.workaround))
    cells = [
        f"`{issue.id}`",
        escape(where),
        escape(summary) + link,
        escape(shows),
        escape(workaround),
    ]
    return f"| {' | '.join(cells)} |"
