"""Results of format 1 kept their facts in ids and messages. This alone parses them out."""

import re
import shlex

from msgspec.structs import replace

from paddle_matrix.results.model import (
    NO_SUBJECT,
    SUITES,
    Failure,
    Outcome,
    Record,
    Subject,
    TestResult,
)
from paddle_matrix.results.store import REPEAT_FOLDER

_READ = re.compile(
    r"suites/jobs/exchange_read\.py::test_read\["
    r"(?P<case>.+)-(?P<loader>jit|executor|predictor|predictor-onednn)@(?P<writer>.+)\]"
)
_CRASH = re.compile(r"died on (\w+)|the process exited with status")
_TOP_FRAME = re.compile(r'Current thread.*\n\s+File "(?:.*[/\\])?(.+)", line \d+ in (\S+)')
_WRONG_VALUES = re.compile(r"output \d+ is off by up to (\S+)")
_NOTED_ERROR = re.compile(r"largest error (\S+)")


def upgrade_record(record: Record) -> Record:
    """Its command would write over the result, so a repeat goes to another folder."""
    try:
        words = shlex.split(record.command)
    except ValueError:
        return record
    if not words:
        return record
    is_session = words[0] != "paddle-matrix"
    if is_session and "--" not in words:
        words.append("--")
    first = words.index("--") + 1 if is_session else 0
    end = words.index("--", first) if "--" in words[first:] else len(words)
    passed_on = re.sub(r"--only-test\0[^\0]*\0", "", "".join(f"{w}\0" for w in words[end + 1 :]))
    tail = ["--", *passed_on.split("\0")[:-1]] if record.kind == SUITES else []
    repeat = [*words[:end], "--results", f"results/{REPEAT_FOLDER}", *tail]
    return replace(record, repeat=shlex.join(repeat))


def upgrade_case(test: str, case: TestResult) -> TestResult:
    read = _READ.fullmatch(test)
    if read is None and not case.message:
        return case
    error = _NOTED_ERROR.fullmatch(case.message) or _WRONG_VALUES.search(case.message)
    try:
        largest_error = float(error[1]) if error else None
    except ValueError:
        largest_error = None
    subject = Subject(**read.groupdict()) if read else NO_SUBJECT
    return replace(case, subject=subject, failure=_failure(case), largest_error=largest_error)


def _failure(case: TestResult) -> Failure | None:
    if crash := _CRASH.match(case.message):
        top = _TOP_FRAME.search(case.detail)
        frame = f"{top[2]} ({top[1]})" if top else ""
        return Failure(ending=Outcome.CRASHED, signal=crash[1] or "", frame=frame)
    if case.message.startswith("no result within"):
        return Failure(ending=Outcome.TIMEOUT)
    if case.message.startswith("not written: "):
        return Failure(stage="export")
    if _WRONG_VALUES.search(case.message):
        return Failure(stage="compare", exception="AssertionError", mismatch="values")
    return None
