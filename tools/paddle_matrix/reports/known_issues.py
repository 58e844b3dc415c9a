"""The table of known issues, for the manual."""

from collections.abc import Sequence

from paddle_matrix.config.known_issues import Entry, KnownIssue
from paddle_matrix.config.selectors import describe
from paddle_matrix.reports.markdown import document, escape, prose
from paddle_matrix.text import some_of


def known_issues_page(entries: Sequence[Entry]) -> str:
    lines = [
        "# Known issues in Paddle",
        "",
        "Generated from `suites/known_issues.toml` and `suites/census/known_*.toml` by `paddle-matrix known-issues`.",
        "[Writing tests](writing-tests.md#known-issues) explains the files.",
        "",
        "| Id | Where | What happens | Shows as | Workaround |",
        "|---|---|---|---|---|",
    ]
    return document([*lines, *(_row(entry.issue) for entry in entries)])


def _row(issue: KnownIssue) -> str:
    showings = issue.showings
    wheres = (describe(each.cells) for each in showings)
    where = "; ".join(dict.fromkeys(part for each in wheres for part in each.split("; ")))
    if all(each.writer for each in showings):
        writers = dict.fromkeys(describe(each.writer or {}) for each in showings)
        where += f", reading models of {'; '.join(writers)}"
    link = f" (<{issue.upstream.replace('|', '%7C')}>)" if issue.upstream else ""
    shows = some_of(list(dict.fromkeys(map(_shows_as, showings))), 3)
    shows += "; intermittent" * issue.intermittent
    summary, workaround = prose(issue.summary) + link, prose(issue.workaround)
    return f"| `{issue.id}` | {escape(where)} | {summary} | {escape(shows)} | {workaround} |"


def _shows_as(issue: KnownIssue) -> str:
    if issue.mismatch:
        return "NaN" if issue.mismatch == "nan" else f"wrong {issue.mismatch}"
    shows = issue.exception or issue.signal or str(issue.outcome)
    return shows + (f" in {place}" if (place := issue.frame or issue.stage) else "")
