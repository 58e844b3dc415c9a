"""The decision as text, Markdown, HTML and JSON."""

import itertools
import json
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from paddle_matrix import __version__, reports
from paddle_matrix.config.cells import BASE_AXES
from paddle_matrix.config.schema import Waiver
from paddle_matrix.config.selectors import describe
from paddle_matrix.grid import views
from paddle_matrix.reports import as_markdown as grid_markdown
from paddle_matrix.reports import as_text as grid_text
from paddle_matrix.reports import markdown, terminal
from paddle_matrix.results.model import IssueNote, Record
from paddle_matrix.shells import pasteable
from paddle_matrix.signoff.decision import Decision
from paddle_matrix.signoff.skips import skips_in
from paddle_matrix.text import Table, plural, printable_name, some_of

SIGNOFF_SCHEMA = 1

_REFUSALS = "Refusals"
_MAX_REFUSALS_IN_TEXT = 60
_MAX_SKIPS_IN_TEXT = 5


def headline(decision: Decision) -> str:
    required = decision.required
    verdict = "APPROVED" if decision.approved else "REFUSED"
    cells = plural(len(required.cells), "required cell")
    subject = f"Paddle {some_of(decision.releases, 20)}"
    if decision.library:
        subject = printable_name(f"{decision.library} on {subject}")
    plan = ", for the quick plan only" if required.matrix.is_quick else ""
    return f"{verdict}: {subject} under policy {required.name}{plan} ({cells})"


def as_text(decision: Decision) -> str:
    lines = []
    if decision.library and (own := _issues_in_force(decision, own=True)).rows:
        lines += terminal.wrap(f"{own.title}: {some_of([row[0] for row in own.rows], 20)}")
    lines += grid_text.release_notes(decision.since) if decision.since else ()
    for refusal in decision.refusals[:_MAX_REFUSALS_IN_TEXT]:
        where = f"{refusal.cell}, {refusal.test}" if refusal.test else refusal.cell
        lines += terminal.wrap(printable_name(f"* {refusal.kind}: {where}: {refusal.problem}"))
        lines += terminal.wrap(printable_name(refusal.advice), "    ")
        lines += terminal.command_lines(refusal.command, "      ") if refusal.command else []
    if len(decision.refusals) > _MAX_REFUSALS_IN_TEXT:
        lines.append(f"{len(decision.refusals)} refusals in all; `-o DIR` records every one.")
    for title, table in (("Wheel", _wheels(decision)), ("Waiver", _waivers(decision))):
        for row in table.rows:
            lines += terminal.wrap(printable_name(f"{title}: {', '.join(row)}"))
    skips = skips_in(decision.columns)
    for each in skips[:_MAX_SKIPS_IN_TEXT]:
        lines += terminal.wrap(printable_name(f"{each.count} {each.kind}: {each.reason}"))
    if len(skips) > _MAX_SKIPS_IN_TEXT:
        lines.append(f"{len(skips)} reasons for skips in all; `-o DIR` records every one.")
    for sentence in views.judged_anew(decision.columns, with_commands=False):
        lines += terminal.wrap(printable_name(sentence))
    if decision.absent:
        lines += terminal.wrap(
            "The tests used files that are not here, so sign-off could not check whether they "
            f"have changed: {some_of([*decision.absent])}"
        )
    return terminal.document([*lines, "", *terminal.wrap(headline(decision))])


def as_markdown(decision: Decision) -> str:
    def lines() -> Iterator[str]:
        yield from (f"# {markdown.escape(headline(decision))}", "")
        yield from (f"Decided on {decision.day} by paddle-matrix {__version__}.", "")
        for table in _tables(decision):
            rows = (
                [*row[:-1], f"{row[-1]} {pasteable(table.commands.get(at, ''))}".rstrip()]
                for at, row in enumerate(table.rows)
            )
            yield from (f"## {markdown.escape(table.title)}", "")
            yield from markdown.table(table.header, rows)

    results = grid_markdown.lines(decision.grid, "All results, whether required, waived or neither")
    return markdown.document(itertools.chain(lines(), results))


def as_html(decision: Decision) -> str:
    from paddle_matrix.reports.as_html import render

    title = f"{headline(decision)}, {decision.day}"
    tables = _tables(decision)
    above = [table for table in tables if table.title == _REFUSALS]
    below = [table for table in tables if table.title != _REFUSALS]
    return render(decision.grid, title=title, approved=decision.approved, above=above, below=below)


def _models(decision: Decision) -> dict[str, str]:
    """The hash of each file that `check` ran on."""
    records = (record for column in decision.grid.columns for record in column.records.values())
    return {n: h for record in records for each in record.models for n, h in each.files.items()}


def as_json(decision: Decision) -> str:
    required, comparison = decision.required, decision.grid.comparison
    document = {
        "schema": SIGNOFF_SCHEMA,
        "verdict": "approved" if decision.approved else "refused",
        "date": decision.day,
        "tool": __version__,
        "release": required.subject,
        "releases": decision.releases,
        "library": decision.library,
        "plan": "quick" if required.matrix.is_quick else "whole",
        "policy": {"name": required.name, **msgspec.structs.asdict(required.policy)},
        "baseline": comparison and comparison.against,
        "faults_since": decision.since and decision.since.against,
        "faults": decision.since.faults if decision.since else [],
        "refusals": decision.refusals,
        "waivers": [
            {
                **msgspec.structs.asdict(use.waiver),
                "tests": use.waiver.tests or [],
                "refusals": use.waiver.refusals or [],
                "state": use.state,
                "covers": use.covers,
            }
            for use in decision.waivers
        ],
        "known_issues": _known_issues(decision),
        "skips": skips_in(decision.columns),
        "models": _models(decision),
        "absent_files": decision.absent,
        "cells": [
            {
                "id": column.id,
                "status": column.status,
                "counts": column.counts,
                "reports": column.files,
                "judged_anew": column.anew,
                "results": [replace(r, plan=[], large_plan=None) for r in column.records.values()],
            }
            for column in decision.columns
        ],
    }
    return json.dumps(msgspec.to_builtins(document), indent=1) + "\n"


def documents(decision: Decision) -> dict[str, str]:
    """The files of the record, by name."""
    return {
        "signoff.json": as_json(decision),
        "signoff.md": as_markdown(decision),
        "signoff.html": as_html(decision),
        "grid.json": reports.render(decision.grid, "json"),  # the next sign-off's baseline
    }


def _known_issues(decision: Decision) -> list[IssueNote]:
    notes = {note.id: note for record in decision.records for note in record.known_issues}
    return sorted(notes.values(), key=lambda note: not note.own)


def _tables(decision: Decision) -> list[Table]:
    refusals = [[r.kind, r.cell, r.test or "", r.problem, r.advice] for r in decision.refusals]
    commands = {row: each.command for row, each in enumerate(decision.refusals) if each.command}
    packages = {
        _build(record): ", ".join(f"{name} {version}" for name, version in record.packages.items())
        for record in decision.records
        if record.packages
    }
    own = {entry for record in decision.records for entry in record.under_test.items()}
    skips = [
        [each.kind, each.reason, str(each.count), some_of(each.messages)]
        for each in skips_in(decision.columns)
    ]
    absent = [[*row] for row in decision.absent.items()]
    ours, paddles = (_issues_in_force(decision, own=whose) for whose in (True, False))
    if decision.since:  # the notes on a release of Paddle have all of its faults
        notes = views.release_notes(decision.since)
        issues = [ours, notes] if decision.library else [notes]
    else:
        issues = [ours, paddles]
    tables = [
        *issues,
        Table(
            _REFUSALS,
            ["Kind", "Cell", "Test", "Problem", "What to do"],
            refusals,
            commands=commands,
        ),
        _wheels(decision),
        Table("Packages under test", ["Entry", "SHA-256"], [[*row] for row in sorted(own)]),
        _waivers(decision),
        Table("Skipped tests", ["Outcome", "Reason", "Results", "How they failed"], skips),
        Table("Files that the tests used, and that are not here", ["File", "Hash"], absent),
        Table("Installed packages", ["Beside", "Packages"], [[*row] for row in packages.items()]),
    ]
    return [table for table in tables if table.rows]


def _issues_in_force(decision: Decision, *, own: bool) -> Table:
    notes = (note for note in _known_issues(decision) if note.own == own)
    rows = [[note.id, note.summary, note.workaround] for note in notes]
    project = ", ".join(decision.library.packages) if decision.library else "this project"
    title = f"Known issues of {printable_name(project) if own else 'Paddle'}"
    return Table(title, ["Id", "What happens", "Workaround"], rows)


def _build(record: Record) -> str:
    """The wheel, and the values of the user's own axes, which may install other packages."""
    assert record.wheel is not None
    own = list(record.axes.values())[len(BASE_AXES) :]
    python = f"Python {record.observed.get('python', 'unknown')}"
    return " ".join([record.wheel.distribution, record.wheel.version, python, *own])


def _wheels(decision: Decision) -> Table:
    rows = {
        (
            _build(r),
            f"{r.wheel.hashed} sha256 {r.wheel.sha256}",
            f"commit {r.observed.get('commit')}",
        )
        for r in decision.records
        if r.wheel and r.observed
    }
    return Table("Wheels", ["Wheel", "Hash", "Commit"], [[*row] for row in sorted(rows)])


def _scope(waiver: Waiver) -> str:
    if [] in (waiver.tests, waiver.refusals):
        return "nothing, as its list is empty"
    return " ".join([describe(waiver.cells), *(waiver.tests or ()), *(waiver.refusals or ())])


def _waivers(decision: Decision) -> Table:
    rows = [
        [
            use.state,
            _scope(use.waiver),
            use.waiver.owner,
            f"until {use.waiver.expires}",
            use.waiver.reason,
        ]
        for use in decision.waivers
    ]
    return Table("Waivers", ["State", "Scope", "Owner", "Expiry", "Reason"], rows)
