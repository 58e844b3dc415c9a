"""How outcomes, the record and the seal are written in JUnit XML."""

import hashlib
import json
from collections.abc import Iterable, Mapping

import junitparser
import msgspec
from junitparser.xunit2 import FlakyFailure

from paddle_matrix.results.fault import Fault
from paddle_matrix.results.model import (
    FAILING,
    NEUTRAL,
    NO_SUBJECT,
    Failure,
    Outcome,
    Record,
    Subject,
    TestResult,
    Verdict,
)

CELL_PROPERTY = "paddle-matrix.cell"
RECORD_PROPERTY = "paddle-matrix.record"
SEAL_PROPERTY = "paddle-matrix.seal"
MERGED_PROPERTY = "paddle-matrix.merged"
CHECK_PROPERTY = "paddle-matrix.check"
OUTCOME_PROPERTY = "paddle-matrix.outcome"
MESSAGE_PROPERTY = "paddle-matrix.message"
ISSUE_PROPERTY = "paddle-matrix.issue"
DATA_PROPERTY = "paddle-matrix.data"

# Stands for the cell itself, so that other readers of JUnit do not take a broken cell for green.
CELL_CASE = "(cell)"

# What any reader of JUnit makes of each outcome. The exact one is in a property beside it.
PLAIN_OUTCOME = {
    **dict.fromkeys(FAILING, Outcome.ERROR),
    Outcome.FAILED: Outcome.FAILED,
    Outcome.SKIPPED: Outcome.SKIPPED,
    Outcome.KNOWN: Outcome.SKIPPED,
    Outcome.INCOMPATIBLE: Outcome.SKIPPED,
    Outcome.FLAKY: Outcome.FLAKY,
    Outcome.FIXED: Outcome.PASSED,
    Outcome.PASSED: Outcome.PASSED,
}
_ELEMENTS = {
    Outcome.ERROR: junitparser.Error,
    Outcome.FAILED: junitparser.Failure,
    Outcome.SKIPPED: junitparser.Skipped,
    Outcome.FLAKY: FlakyFailure,
}


class CaseData(msgspec.Struct, frozen=True, gc=False, omit_defaults=True):
    """The fields of a case for which JUnit has no place."""

    subject: Subject | None = None
    failure: Failure | None = None
    largest_error: float | None = None
    off_label: bool = False
    xfail: str = ""
    withheld: tuple[str, ...] = ()
    faults: tuple[Fault, ...] = ()
    unpromised: bool = False
    varies: bool = False
    location: str = ""


def data_of(case: TestResult) -> str:
    """As JSON; "" if there is none, as in every case of format 1."""
    subject = None if case.subject == NO_SUBJECT else case.subject
    fields = case.failure, case.largest_error, case.off_label, case.xfail, case.withheld
    for_judging = case.faults, case.unpromised, case.varies
    data = msgspec.json.encode(CaseData(subject, *fields, *for_judging, case.location))
    return "" if data == b"{}" else data.decode()


def seal(record_json: str, cases: Mapping[str, TestResult]) -> str:
    """A checksum of what the report says, so that it survives new line ends and encodings."""
    lines = sorted(_sealed_words(test, case) + data_of(case) for test, case in cases.items())
    return hashlib.sha256("\n".join([record_json, *lines]).encode()).hexdigest()


def _sealed_words(test: str, case: TestResult) -> str:
    if case.outcome is Outcome.PASSED and not case.message:
        return f"{test} {case.outcome}"
    return " ".join(f"{test} {case.outcome} {case.issue} {case.message} {case.detail}".split())


def result_xml(record: Record, cases: Mapping[str, TestResult]) -> bytes:
    record_json = json.dumps(msgspec.to_builtins(record), separators=(",", ":"))
    properties = {
        CELL_PROPERTY: record.id,
        RECORD_PROPERTY: record_json,
        SEAL_PROPERTY: seal(record_json, cases),
    }
    rows = []
    for test, case in cases.items():
        file, _, name = test.partition("::")
        rows.append((file, name, case) if file and name else ("", test, case))
    if record.obstacle:
        rows.append(("", CELL_CASE, cell_case(record.obstacle)))
    suite = build_suite(record.id, properties, rows)
    suite.timestamp = record.started
    return document([suite])


def cell_case(verdict: Verdict) -> TestResult:
    outcome = Outcome.SKIPPED if verdict.status in NEUTRAL else Outcome.ERROR
    return TestResult(outcome, f"{verdict.status}: {verdict.reason}")


def build_suite(
    name: str, properties: Mapping[str, str], rows: Iterable[tuple[str, str, TestResult]]
) -> junitparser.TestSuite:
    """A suite of (class name, name, case) rows."""
    suite = junitparser.TestSuite(name)
    suite.append(_properties(properties))
    suite.add_testcases([_testcase(*row) for row in rows])
    return suite


def document(suites: Iterable[junitparser.TestSuite]) -> bytes:
    root = junitparser.JUnitXml("paddle-matrix")
    root.extend(suites)
    root.update_statistics()
    # Every "<" in text is escaped, so this only breaks lines between elements.
    body: bytes = root.tostring().replace(b"<testcase ", b"\n<testcase ")
    return b'<?xml version="1.0" encoding="utf-8"?>\n' + body + b"\n"


def _testcase(classname: str, name: str, case: TestResult) -> junitparser.TestCase:
    element = junitparser.TestCase(name, classname, round(case.seconds, 3))
    plain = PLAIN_OUTCOME[case.outcome]
    properties = {
        OUTCOME_PROPERTY: case.outcome if case.outcome is not plain else "",
        MESSAGE_PROPERTY: case.message if plain is Outcome.PASSED else "",
        ISSUE_PROPERTY: case.issue,
        DATA_PROPERTY: data_of(case),
    }
    if any(properties.values()):
        element.append(_properties(properties))
    if plain is not Outcome.PASSED:
        result = _ELEMENTS[plain](case.message, case.outcome)
        result.text = case.detail
        element.append(result)
    if case.log:
        element.system_out = case.log
    return element


def _properties(values: Mapping[str, str]) -> junitparser.Properties:
    properties = junitparser.Properties()
    for name, value in values.items():
        if value:
            properties.add_property(junitparser.Property(name, value))
    return properties
