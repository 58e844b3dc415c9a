"""Skips the cases that the converter to ONNX says it does not support."""

import re

from paddle_matrix.config.loaders import ALL_LOADERS
from paddle_matrix.results.model import FAILING, Outcome, TestResult, TestResults
from paddle_matrix.text import one_line

# It says so only in its log, and then aborts the process.
_REFUSAL = re.compile(
    r"(?m)^(?:\[ERROR\](?:\[Paddle2ONNX\])?|\[Paddle2ONNX\] Oops,) *(.*support.*)"
)


def with_refusals_skipped(cases: TestResults) -> TestResults:
    """A model that loads is judged by its numbers, whatever the converter said."""
    return {test: _skipped(case) or case for test, case in cases.items()}


def _skipped(case: TestResult) -> TestResult | None:
    loader = ALL_LOADERS.get(case.subject.loader)
    if not (loader and loader.api == "onnx" and case.outcome in FAILING):
        return None
    said = _REFUSAL.findall(case.log) if case.failure and case.failure.stage == "load" else ()
    if not said:
        return None
    reason = one_line(f"paddle2onnx refuses it: {said[0]}")
    return TestResult(
        Outcome.SKIPPED, reason.rstrip(","), seconds=case.seconds, subject=case.subject
    )
