"""The table of known issues, for the manual."""

import re
from collections.abc import Sequence

from paddle_matrix.config.known_issues import Entry, KnownIssue
from paddle_matrix.config.selectors import describe
from paddle_matrix.reports.markdown import document, escape
from paddle_matrix.text import one_line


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
    shows = issue.exception or issue.signal or issue.mismatch or str(issue.outcome)
    shows += f" in {place}" if (place := issue.frame or issue.stage) else ""
    summary, workaround = _prose(issue.summary) + link, _prose(issue.workaround)
    return f"| `{issue.id}` | {escape(where)} | {summary} | {escape(shows)} | {workaround} |"


def _prose(text: str) -> str:
    """Backticks mark code, as in Markdown. Everything else stays text."""
    parts = re.split(r"`([^`|]+)`", one_line(text, 2000))
    return "".join(f"`{part}`" if at % 2 else escape(part) for at, part in enumerate(parts))
