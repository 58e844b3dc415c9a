"""What pytest's reports say, as the runner is told of it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pytest


def outcome_in(phase: str) -> str:
    return "failed" if phase == "call" else "error"


def is_of_subtest(report: pytest.TestReport) -> bool:
    return hasattr(report, "context")


def fault_of(report: pytest.TestReport | pytest.CollectReport, phase: str) -> dict[str, str]:
    trace = report.longreprtext
    marked = [line[1:].strip() for line in trace.splitlines() if line.startswith("E ")]
    raised = getattr(report, "raised", {"text": marked[-1] if marked else trace, "stage": phase})
    return {"outcome": outcome_in(phase), "trace": trace, **raised}


def skip_reason(report: pytest.TestReport | pytest.CollectReport) -> str:
    if hasattr(report, "wasxfail"):
        return f"expected to fail: {report.wasxfail}"
    reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longreprtext
    return reason.removeprefix("Skipped: ")


def seen_in(report: pytest.TestReport) -> dict[str, Any]:
    """What the harness noted on it. A plug-in may log a report that it made by itself."""
    return dict(getattr(report, "seen", {}))


def how_skipped(reports: Sequence[pytest.TestReport], never_called: bool) -> dict[str, Any]:
    """The fields of a test's result that say whether and why it did not run."""
    own = [report for report in reports if not is_of_subtest(report)]
    subtests = list(filter(is_of_subtest, reports))
    skipped = next((report for report in own if report.skipped), None)
    preface = ""
    if skipped is None and (never_called or not any(report.when == "call" for report in own)):
        return {"skip": "the test was set up but never called"}
    if skipped is None and subtests and all(report.skipped for report in subtests):
        skipped, preface = subtests[0], "every subtest was skipped: "
    if skipped is None:
        return {"skip": None}
    return {
        "skip": preface + skip_reason(skipped),
        "xfail": fault_of(skipped, skipped.when) if hasattr(skipped, "wasxfail") else None,
        "withheld": seen_in(skipped).get("withheld", []),
    }
