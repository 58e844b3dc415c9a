"""An explanation as text, as JSON and as a page."""

import json
from collections.abc import Iterator

from paddle_matrix.check.causes import kind_of
from paddle_matrix.explain import export_report, wording
from paddle_matrix.explain.diagram import draw
from paddle_matrix.explain.finding import Explanation, Finding
from paddle_matrix.explain.locating import ExportFinding
from paddle_matrix.reports import pages
from paddle_matrix.reports.terminal import command_lines, document, wrap
from paddle_matrix.text import command_line, printable, relative

EXPLANATION_SCHEMA = 1

_MAX_LISTED = 10


def as_text(explanation: Explanation) -> str:
    lines = []
    for number, each in enumerate(explanation.export_findings, 1):
        lines += wrap(f"{number}. {each.route}: {export_report.title(each)}", hang="   ")
        for heading, text in export_report.paragraphs(each):
            lines += wrap(f"{heading}: {text}", "   ")
        lines += [*command_lines(_command(each), "     "), ""]
    for number, finding in wording.numbered(explanation):
        lines += [
            *wrap(f"{number}. {_title(finding)}", hang="   "),
            *_parts(finding, explanation),
            "",
        ]
    for remark in wording.remarks(explanation):
        lines += wrap(remark)
    for words in explanation.conversions:
        lines.append("For a model that needs no change to your code, try:")
        lines += command_lines(command_line(words), "  ")
    if explanation.page:
        lines.append(f"Details: {explanation.page}")
    return document([*lines, *wrap(wording.headline(explanation))])


def _title(finding: Finding) -> str:
    return f"{finding.route}: {kind_of(finding.failing.fault)}: {wording.symptom(finding)}"


def _parts(finding: Finding, explanation: Explanation) -> Iterator[str]:
    yield from wrap("Where: " + " ".join(wording.where(finding, explanation.size)), "   ")
    for each, line in [*wording.operators(finding.graph).items()][:_MAX_LISTED]:
        is_step = each in finding.failing.steps
        yield from wrap(
            line if is_step else f"({each.name}, which only makes a constant)", "     ", "    "
        )
    if len(finding.graph.operators) > _MAX_LISTED:
        yield "     and more: the page has them all"
    yield from wrap("Why: " + " ".join(wording.why(finding)), "   ")
    repeated = wording.same_cure_as(finding, explanation)
    yield from wrap(f"What to do: {repeated or wording.what_to_do(finding)}", "   ")
    if finding.workaround and not repeated:  # never wrapped, so that it can be pasted
        yield f"     {finding.workaround.text}"
    if finding.folder:
        yield from wrap("For a bug report: " + " ".join(wording.upstream(finding)), "   ")
        yield from command_lines(_command(finding), "     ")


def _command(finding: Finding | ExportFinding) -> str:
    assert finding.script is not None
    return command_line([finding.python, str(relative(finding.script))])


def as_json(explanation: Explanation) -> str:
    unexplained = [
        {
            "route": e.route,
            "symptom": e.symptom,
            "why": e.why,
            "known_issues": [i.id for i in e.issues],
        }
        for e in explanation.unexplained
    ]
    whole = {
        "schema": EXPLANATION_SCHEMA,
        "status": explanation.status,
        "findings": [
            *map(export_report.as_json, explanation.export_findings),
            *map(_finding_json, explanation.findings),
        ],
        "unexplained": unexplained,
        "workarounds": {str(route): each.text for route, each in explanation.first_aid.items()},
        "convert": next(map(command_line, explanation.conversions), None),
        "out_of_time": explanation.is_out_of_time,
        "page": explanation.page and str(explanation.page.absolute()),
    }
    return json.dumps(whole, indent=1) + "\n"


def _finding_json(finding: Finding) -> dict[str, object]:
    fault, workaround = finding.failing.fault, finding.workaround
    return {
        "cell": finding.route.cell.id,
        "loader": finding.route.loader,
        "symptom": f"{kind_of(fault)}: {wording.symptom(finding)}",
        "operators": finding.operators,
        "passes": finding.passes,
        "workaround": workaround and workaround.text,
        "reproducer": finding.script and str(finding.script),
        "folder": finding.folder and str(finding.folder),
        "details": [*wording.operators(finding.graph).values()],
        "attributes": finding.blamed_attributes,
        "runs": len(finding.failing.runs),
        "smallest": finding.is_smallest,
        "settings": finding.settings,
        "other_routes": [*map(str, finding.other_routes)],
        "releases": {cell.id: state for cell, state in finding.releases.items()},
        "known_issues": [issue.id for issue in finding.issues],
        "latency": workaround and workaround.latency,
        "latency_before": workaround and workaround.latency_before,
        "own_values": finding.own_values,
        "reproduces": finding.reproduces,
        "cured": finding.is_cured,
    }


def as_html(explanation: Explanation) -> str:
    page = pages.render(
        "explanation/page.html",
        scripts=["common.js", "commands.js"],
        title=wording.headline(explanation),
        green=explanation.status == "sound",
        explanation=explanation,
        wording=wording,
        export_report=export_report,
        title_of=_title,
        command=_command,
        draw=draw,
    )
    return printable(page)
