"""Whether a failure, in a cell, is the one that a known issue lists."""

import re
from collections.abc import Mapping
from typing import Any

from paddle_matrix.config.cells import Cell, facts_of
from paddle_matrix.config.known_issues import INSTRUCTION_SETS, KnownIssue
from paddle_matrix.config.selectors import Facts
from paddle_matrix.faults.fault import Fault


def observed_facts(cell: Cell, observed: Mapping[str, Any]) -> Facts:
    """What the `cells` of a known issue can ask about."""
    facts = facts_of(cell.axes, observed["paddle"])
    python = observed["python"]
    facts["python"] = (*facts.get("python", ()), python, python.rpartition(".")[0])
    facts["numpy"] = (*facts.get("numpy", ()), observed["numpy"])
    usable = [*observed.get("isa", ()), *(["avx512f"] if observed.get("avx512f") else [])]
    facts["isa"] = tuple(each if each in usable else f"no-{each}" for each in INSTRUCTION_SETS)
    return facts


def is_same_failure(issue: KnownIssue, fault: Fault) -> bool:
    return (
        fault.outcome == issue.outcome
        and issue.stage in (None, fault.stage)
        and issue.exception in (None, fault.exception)
        and issue.mismatch in (None, fault.mismatch)
        and (issue.signal is None or issue.signal.upper() == fault.signal.upper())
        and (issue.message is None or re.search(issue.message, fault.text) is not None)
        and (issue.frame is None or any(issue.frame in frame for frame in fault.frames))
        # The time may have gone on an earlier stage.
        and not (issue.stage and issue.outcome == "timeout" and fault.waited < (issue.timeout or 0))
    )
