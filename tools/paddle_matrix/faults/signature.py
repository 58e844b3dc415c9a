"""Whether two failures are the same one. Every report, draft and search for a cause asks here."""

import re
from collections.abc import Hashable

from paddle_matrix.results.fault import Failure, Fault

_NUMBER = r"[-+]?(?:\d[\d.]*(?:e[+-]?\d+)?|\b(?:inf|nan)\b)"
# What differs between the places where one exception shows: paths, addresses, numbers and shapes.
PARTICULARS = re.compile(
    rf"(?<![\w.])(?:[A-Z]:)?[/\\][^\s'\"]+|0x[0-9a-f]+|\[\]|{_NUMBER}(?:[,\s]+{_NUMBER})*"
)
MISMATCHES = {
    "count": "wrong number of outputs",
    "shape": "wrong shapes",
    "dtype": "wrong dtypes",
    "nan": "NaN",
    "values": "wrong numbers",
}


def signature(failure: Failure | None, message: str) -> Hashable:
    """Another producer's result has no `failure`, and goes by its message alone."""
    if failure and failure.mismatch:
        return "values" if failure.mismatch == "nan" else failure.mismatch  # stale memory is either
    plain = PARTICULARS.sub("#", message).replace("[#]", "#")
    if failure and failure.ending:
        return failure.ending, failure.signal or plain, failure.stage, failure.frame
    return failure.frame if failure else "", plain


def signature_of(fault: Fault) -> Hashable:
    return signature(fault.failure, fault.message)
