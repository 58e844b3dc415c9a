"""`known-issues`."""

from collections.abc import Sequence

from paddle_matrix import resources
from paddle_matrix.config.known_issues import Entry, KnownIssue
from paddle_matrix.errors import UsageError
from paddle_matrix.faults import baseline
from paddle_matrix.faults.search import MAX_QUERY, search
from paddle_matrix.grid.merge import merge
from paddle_matrix.proposals.drafting import drafts_of
from paddle_matrix.proposals.writing import as_toml
from paddle_matrix.results.discovery import find_results
from paddle_matrix.results.model import Result, Status
from paddle_matrix.text import plural, say, some_of


def find(query: str, entries: Sequence[Entry]) -> list[KnownIssue]:
    if len(query) > MAX_QUERY:
        raise UsageError(
            f"The query is over {MAX_QUERY} characters. Give only the error's message."
        )
    return search(query, [entry.issue for entry in entries])


def measure(paths: Sequence[str], entries: Sequence[Entry]) -> str:
    """The baseline's file. Every attempt counts, so two runs show which sizes vary."""
    reports = (each.report for each in find_results(paths) if not each.report.problem)
    results = (Result(each.record, each.cases) for each in reports if each.record)
    built_in = [entry for entry in entries if entry.path in resources.BUILTIN_ISSUES]
    return baseline.updated(resources.BASELINE, results, built_in)


def propose(paths: Sequence[str]) -> str:
    """A file of known issues with a draft for each cause."""
    grid = merge(find_results(paths))
    drafts, unlistable = drafts_of(grid)
    failures = plural(sum(draft.count for draft in drafts), "failure")
    say(f"{plural(len(drafts), 'draft')}, for {failures}.")
    if unlistable:
        say(
            "No entry can cover a lost result, a plain exit, a failure outside a test, or another "
            f"producer's: {some_of([f'{each.test} in {each.column.id}' for each in unlistable])}"
        )
    for column in grid.columns:
        if column.status in (Status.BROKEN, Status.MISSING):
            say(f"{column.id} is {column.status}: {column.reason}")
    return as_toml(drafts)
