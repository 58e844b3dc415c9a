"""A finding as a report for Paddle's tracker, and as a draft of a known issue."""

import re
from collections.abc import Mapping
from typing import Any

from paddle_matrix.check.causes import kind_of
from paddle_matrix.explain import wording
from paddle_matrix.explain.finding import HAS_IT, Finding
from paddle_matrix.faults.drafting import how_it_fails
from paddle_matrix.faults.entry_text import one_entry
from paddle_matrix.reports.markdown import code, document, escape, prose, table

_MAX_PARTS = 8


def bug_report(finding: Finding, observed: Mapping[str, Any]) -> str:
    route, fault = finding.route, finding.failing.fault
    facts = [
        ("Paddle", f"{observed['paddle']}, commit {observed['commit']}"),
        ("Python", f"{observed['python']}, with numpy {observed['numpy']}"),
        ("Machine", f"{observed['platform']}, on {observed['device']}"),
        ("oneDNN's instruction set", (observed["isa"] or ["none"])[-1]),
        ("Flags", ", ".join(f"{name}={value}" for name, value in observed["flags"].items())),
    ]
    expected = "It loads and runs."
    if finding.failing.under_test.expected:
        expected = "The outputs in `expected-*.npz`, which it gives with no optimisation pass."
    steps = "Run `python reproduce.py` in the attached folder. Its model is these operators:"
    if finding.own_values:
        expected = "It loads, and gives the outputs that it gives with no optimisation pass."
        steps = (
            "No model is attached: the fault was seen only with private values. "
            "It shows in these operators:"
        )
    lines = [
        f"# {escape(finding.name)}: {kind_of(fault)} through {route.loader}",
        "",
        *table(["", "Version"], facts),
        "## To reproduce",
        "",
        steps,
        "",
        *(f"1. {code(line)}" for line in wording.operators(finding.graph).values()),
        "",
        *("## Expected", "", expected, ""),
        *("## Got", "", code(wording.symptom(finding)), ""),
        *("## Cause", "", *(prose(each) + "\n" for each in wording.why(finding))),
    ]
    if finding.workaround:
        lines += ["## Workaround", "", code(finding.workaround.text)]
    return document(lines)


def drafted_entry(finding: Finding) -> str:
    fault, route = finding.failing.fault, finding.route
    having = [cell.axes["paddle"] for cell, state in finding.releases.items() if state == HAS_IT]
    pattern = "+".join(finding.name.split("+")[:_MAX_PARTS])
    keys = {
        "id": re.sub(r"\W+", "-", f"{pattern} {kind_of(fault)}", flags=re.ASCII),
        "operators": [pattern],
        "loaders": list(dict.fromkeys(each.loader for each in (route, *finding.other_routes))),
        "cells": {"paddle": having or [route.cell.axes["paddle"]]},
        "writer": {"ir": finding.graph.ir},
        **(how_it_fails(fault) or {"outcome": fault.outcome}),
        "summary": f"{finding.name}, through {route.loader}: {kind_of(fault)}.",
        "workaround": f"`{finding.workaround.text}`" if finding.workaround else "None is known.",
    }
    head = "A draft. Narrow `operators` to the attributes that matter, and write its summary."
    return one_entry(head, keys)
