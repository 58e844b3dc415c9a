"""`known-issues`."""

from collections.abc import Sequence

from paddle_matrix import resources
from paddle_matrix.commands.options import KnownIssueOptions
from paddle_matrix.config.issue_schema import KnownIssue
from paddle_matrix.config.known_issues import Entry, load_known_issues
from paddle_matrix.config.matrix import load_matrix
from paddle_matrix.errors import UsageError
from paddle_matrix.faults import baseline
from paddle_matrix.faults.drafting import drafts_of, sightings_in
from paddle_matrix.faults.entry_text import as_toml
from paddle_matrix.faults.search import MAX_QUERY, search
from paddle_matrix.faults.widening import offers_for
from paddle_matrix.files import write_atomically
from paddle_matrix.grid.anew import Rejudger
from paddle_matrix.grid.merge import merge
from paddle_matrix.project.evidence import digest_of_builtin
from paddle_matrix.results.discovery import Found, find_results
from paddle_matrix.results.model import FAILING, Result, Status
from paddle_matrix.shells import pasteable
from paddle_matrix.text import command_line, plural, relative, say, some_of


def find(query: str, entries: Sequence[Entry]) -> list[KnownIssue]:
    if len(query) > MAX_QUERY:
        raise UsageError(
            f"The query is over {MAX_QUERY} characters. Give only the error's message."
        )
    return search(query, [entry.issue for entry in entries])


def update_baseline(paths: Sequence[str], options: KnownIssueOptions) -> None:
    """Every attempt counts, so two runs show which sizes vary."""
    if not resources.FROM_CHECKOUT:
        raise UsageError(
            "--update-baseline changes the built-in baseline, and needs a checkout of "
            "paddle-matrix. For your project, name the file under `known_issues` in the matrix."
        )
    matrix = load_matrix(options.matrix)
    entries = options.entries(matrix)
    built_in = {e.issue.id for e in load_known_issues(resources.BUILTIN_ISSUES, matrix.file)}
    if own := [e.issue.id for e in entries if not e.is_builtin and e.issue.id in built_in]:
        raise UsageError(
            f"--update-baseline: your entry {own[0]} takes the place of a built-in one, whose rows "
            "would be lost. Use a [[widen]] block in its place."
        )
    if not entries:
        raise UsageError("--update-baseline needs the known issues. Leave out --no-known-issues.")
    reports = (each.report for each in _judged(paths, options) if not each.report.problem)
    results = [Result(each.record, each.cases) for each in reports if each.record and each.cases]
    text = baseline.updated(resources.BASELINE, results, [e for e in entries if e.is_builtin])
    added = set(text.splitlines()) - set(resources.BASELINE.read_text("utf-8").splitlines())
    write_atomically(resources.BASELINE, text)
    say(f"{relative(resources.BASELINE)}: {plural(len(added), 'line')} added or changed.")
    if left := [e.issue.id for e in entries if not e.is_builtin]:
        say(f"Left out, as they have no built-in cause: {some_of(left)}.")
    suites = digest_of_builtin()
    records = (each.record for each in results)
    if outdated := {r.id for r in records if r.issues_used and r.issues_used.suites != suites}:
        say(
            f"The suites have changed since these cells ran: {some_of(sorted(outdated))}. Only the "
            "failures that were known then got a size. For the others, run the cells again and "
            "repeat this command."
        )


def propose(paths: Sequence[str], options: KnownIssueOptions) -> str:
    """A file of known issues that widens each listed fault, and has a draft for each new one."""
    grid = merge(_judged(paths, options))
    entries = options.entries(load_matrix(options.matrix))
    results = [
        Result(record, column.by_kind[kind])
        for column in grid.columns
        for kind, record in column.records.items()
    ]
    awaiting = {(c.id, t) for c in grid.columns for anew in c.anew.values() for t in anew.awaiting}
    red = [each for each in sightings_in(results) if (each.record.id, each.test) not in awaiting]
    offers, others = offers_for(red, entries)
    drafts, unlistable = drafts_of(others, results, [entry.issue.id for entry in entries])
    for offer in offers:
        failures = plural(len(offer.sightings), "failure")
        say(f"{offer.issue.id} is listed already, and is widened to cover {failures}.")
    new = f"{plural(len(drafts), 'draft')}, for {plural(sum(e.count for e in drafts), 'failure')}"
    say(f"New faults: {new if drafts else 'none'}.")
    uncovered = [f"{each.test} in {each.record.id}" for each in unlistable]
    for column in grid.columns:
        if not column.records:
            failed = (test for test, case in column.cases.items() if case.outcome in FAILING)
            uncovered += [f"{test} in {column.id}" for test in failed]
        if column.status in (Status.BROKEN, Status.MISSING):
            say(f"{column.id} is {column.status}: {column.reason}")
    if uncovered:
        say(
            "No entry can cover a lost result, a plain exit, a failure outside a test, or another "
            f"producer's: {some_of(uncovered)}"
        )
    if offers or drafts:
        say("To use the file, give it to `grid` or `signoff` with --known-issues FILE.")
    if offers and resources.FROM_CHECKOUT:
        words = ["known-issues", "--known-issues", "FILE", "--update-baseline", *paths]
        say(f"To make it built in: {pasteable(command_line(['paddle-matrix', *words]))}")
    return as_toml(offers, drafts)


def _judged(paths: Sequence[str], options: KnownIssueOptions) -> list[Found]:
    rejudger = Rejudger(options.matrix, options.known_issues, options.no_known_issues)
    return rejudger.judge(find_results(paths))
