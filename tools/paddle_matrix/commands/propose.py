"""`known-issues --propose`."""

from collections.abc import Sequence

from paddle_matrix.grid.merge import merge
from paddle_matrix.proposals.drafting import drafts_of
from paddle_matrix.proposals.writing import as_toml
from paddle_matrix.results.discovery import find_results
from paddle_matrix.results.model import Status
from paddle_matrix.text import plural, say, some_of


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
