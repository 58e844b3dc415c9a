"""An exception, as the runner is told of it."""

from __future__ import annotations

import traceback
from typing import Any

from cellkit import compare, stages


def describe_raised(error: BaseException, phase: str) -> dict[str, Any]:
    try:
        text = str(error)
    except Exception:
        text = "(the exception cannot be printed)"
    asserting = _module_that_raised(error) if isinstance(error, AssertionError) else ""
    mismatch = compare.mismatch_of(error)
    if not mismatch and asserting.startswith("numpy.testing"):
        mismatch = "values"
    return {
        "exception": type(error).__name__,
        "text": text,
        "stage": stages.stage_of(error) or (stages.COMPARE if mismatch else phase),
        "mismatch": mismatch,
        "by_paddle": asserting.partition(".")[0] == "paddle",
    }


def _module_that_raised(error: BaseException) -> str:
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    return str(frames[-1].f_globals.get("__name__", "")) if frames else ""
