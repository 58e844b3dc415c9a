"""The decision as text, Markdown, HTML and JSON, and as a folder to archive."""

import hashlib
import itertools
import json
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec.structs import replace

from paddle_matrix import __version__, reports
from paddle_matrix.config.cells import BASE_AXES
from paddle_matrix.config.selectors import describe
from paddle_matrix.errors import UsageError
from paddle_matrix.files import write_atomically
from paddle_matrix.reports import as_markdown as grid_markdown
from paddle_matrix.reports import markdown, terminal
from paddle_matrix.results.model import IssueNote, Record
from paddle_matrix.signoff.decision import Decision
from paddle_matrix.text import Table, plural, printable_name

SIGNOFF_SCHEMA = 1
CHECKSUMS_FILE = "SHA256SUMS"

_MAX_REFUSALS_IN_TEXT = 60


def headline(decision: Decision) -> str:
    required = decision.required
    verdict = "APPROVED" if decision.approved else "REFUSED"
    cells = plural(len(required.cells), "required cell")
    return f"{verdict}: Paddle {required.subject} under policy {required.name} ({cells})"


def as_text(decision: Decision) -> str:
    lines = []
    for refusal in decision.refusals[:_MAX_REFUSALS_IN_TEXT]:
        where = f"{refusal.cell}, {refusal.test}" if refusal.test else refusal.cell
        lines += terminal.wrap(printable_name(f"* {refusal.kind}: {where}: {refusal.problem}"))
        lines += terminal.wrap(printable_name(refusal.fix.removesuffix(refusal.command)), "    ")
        lines += terminal.command_lines(refusal.command, "      ") if refusal.command else []
    if len(decision.refusals) > _MAX_REFUSALS_IN_TEXT:
        lines.append(f"{len(decision.refusals)} refusals in all; `-o DIR` records every one.")
    for title, table in (("Wheel", _wheels(decision)), ("Waiver", _waivers(decision))):
        for row in table.rows:
            lines += terminal.wrap(printable_name(f"{title}: {', '.join(row)}"))
    return terminal.document([*lines, "", *terminal.wrap(headline(decision))])


def as_markdown(decision: Decision) -> str:
    def lines() -> Iterator[str]:
        yield from (f"# {markdown.escape(headline(decision))}", "")
        yield from (f"Decided on {decision.day} by paddle-matrix {__version__}.", "")
        for table in _tables(decision):
            yield from (f"## {table.title}", "", *markdown.table(table.header, table.rows))

    return markdown.document(itertools.chain(lines(), grid_markdown.lines(decision.grid)))


def as_html(decision: Decision) -> str:
    from paddle_matrix.reports.as_html import render

    title = f"{headline(decision)}, {decision.day}"
    return render(decision.grid, title=title, approved=decision.approved, above=_tables(decision))


def as_json(decision: Decision) -> str:
    required, comparison = decision.required, decision.grid.comparison
    document = {
        "schema": SIGNOFF_SCHEMA,
        "verdict": "approved" if decision.approved else "refused",
        "date": decision.day,
        "tool": __version__,
        "release": required.subject,
        "policy": {"name": required.name, **msgspec.structs.asdict(required.policy)},
        "baseline": comparison and comparison.against,
        "refusals": decision.refusals,
        "waivers": [
            {**msgspec.structs.asdict(use.waiver), "state": use.state, "covers": use.covers}
            for use in decision.waivers
        ],
        "known_issues": _known_issues(decision),
        "cells": [
            {
                "id": column.id,
                "status": column.status,
                "counts": column.counts,
                "reports": column.files,
                "results": [replace(r, plan=[], large_plan=None) for r in column.records.values()],
            }
            for column in decision.columns
        ],
    }
    return json.dumps(msgspec.to_builtins(document), indent=1) + "\n"


def write_record(decision: Decision, folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"-o: {folder} is a file. Give a folder for the record.")
    documents = {
        "signoff.json": as_json(decision),
        "signoff.md": as_markdown(decision),
        "signoff.html": as_html(decision),
        "grid.json": reports.render(decision.grid, "json"),  # the next sign-off's baseline
    }
    (folder / CHECKSUMS_FILE).unlink(missing_ok=True)  # a record without it is not complete
    for name, text in documents.items():
        write_atomically(folder / name, text)
    sums = (f"{hashlib.sha256(t.encode()).hexdigest()}  {n}\n" for n, t in documents.items())
    write_atomically(folder / CHECKSUMS_FILE, "".join(sums))


def _records(decision: Decision) -> list[Record]:
    return [record for column in decision.columns for record in column.records.values()]


def _known_issues(decision: Decision) -> list[IssueNote]:
    notes = {note.id: note for record in _records(decision) for note in record.known_issues}
    return list(notes.values())


def _tables(decision: Decision) -> list[Table]:
    refusals = [[r.kind, r.cell, r.test or "", r.problem, r.fix] for r in decision.refusals]
    issues = [[note.id, note.summary, note.workaround] for note in _known_issues(decision)]
    packages = {
        _build(record): ", ".join(f"{name} {version}" for name, version in record.packages.items())
        for record in _records(decision)
        if record.packages
    }
    own = {entry for record in _records(decision) for entry in record.under_test.items()}
    tables = [
        Table("Refusals", ["Kind", "Cell", "Test", "Problem", "What to do"], refusals),
        _wheels(decision),
        Table("Packages under test", ["Entry", "SHA-256"], [[*row] for row in sorted(own)]),
        _waivers(decision),
        Table("Known issues in force", ["Id", "What happens", "Workaround"], issues),
        Table("Installed packages", ["Beside", "Packages"], [[*row] for row in packages.items()]),
    ]
    return [table for table in tables if table.rows]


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
        for r in _records(decision)
        if r.wheel and r.observed
    }
    return Table("Wheels", ["Wheel", "Hash", "Commit"], [[*row] for row in sorted(rows)])


def _waivers(decision: Decision) -> Table:
    rows = [
        [
            use.state,
            " ".join([describe(use.waiver.cells), *use.waiver.tests, *use.waiver.refusals]),
            use.waiver.owner,
            f"until {use.waiver.expires}",
            use.waiver.reason,
        ]
        for use in decision.waivers
    ]
    return Table("Waivers", ["State", "Scope", "Owner", "Expiry", "Reason"], rows)
