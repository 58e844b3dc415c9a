"""Reads one JUnit file: a cell's own, or any other producer's."""

import functools
import json
import math
import re
import sys
from dataclasses import dataclass, field
from typing import TypeVar
from xml.etree.ElementTree import Element

import junitparser
import msgspec
from msgspec.structs import replace

from paddle_matrix.addresses import hosts_only
from paddle_matrix.results import junit_format, plan, version_1, xml_input
from paddle_matrix.results.model import (
    NO_SUBJECT,
    RESULT_SCHEMA,
    SEVERITY,
    Outcome,
    Record,
    TestResult,
    worse,
)
from paddle_matrix.results.xml_input import MAX_DEPTH, Unreadable
from paddle_matrix.text import one_line, printable, printable_name, shortened

_MAX_FOREIGN_TEXT = 8000
_SUITE_TAGS = ("testsuite", "testsuites")
_RESULT_TAGS = {"error": Outcome.ERROR, "failure": Outcome.FAILED, "skipped": Outcome.SKIPPED}
_FLAKY_TAGS = ("flakyFailure", "flakyError")
_NOT_RUN = ("disabled", "notrun", "skipped", "suppressed")
_FAILED_STATUS = ("fail", "failed", "failure", "error")
_CELL_ID = re.compile(rf'name="{re.escape(junit_format.CELL_PROPERTY)}" value="([\w.+-]+)"')
_KIND = re.compile(r"&quot;kind&quot;:&quot;(\w+)&quot;")

_DATA = msgspec.json.Decoder(junit_format.CaseData)

T = TypeVar("T")


@dataclass
class Report:
    """What one file says."""

    cases: dict[str, TestResult] = field(default_factory=dict)
    record: Record | None = None  # only in a cell's own report
    cell_id: str | None = None  # known even where the rest of such a report is unreadable
    kind: str | None = None
    problem: str | None = None  # why the file cannot be green, whatever its cases say
    unreadable: bool = False
    merged: bool = False  # the output of `grid --format junit`
    is_of_check: bool = False  # the output of `check --format junit`, which may repeat no result


def read_report(data: bytes) -> Report:
    text = ""
    try:
        text = xml_input.decode(data)
        return _Reader(xml_input.parse(text)).read()
    except Unreadable as error:
        start = (text or data[:8192].decode(errors="replace"))[:8192]
        cell_id, kind = _CELL_ID.search(start), _KIND.search(start)
        return Report(
            cell_id=cell_id and cell_id[1],
            kind=kind and kind[1],
            problem=f"unreadable: {error}",
            unreadable=True,
        )


def read_record(text: str) -> Record:
    try:
        fields = json.loads(text)
        schema = fields.get("schema") if isinstance(fields, dict) else None
        if isinstance(schema, int) and schema > RESULT_SCHEMA:
            raise Unreadable(f"format {schema} is newer than this tool; upgrade paddle-matrix")
        record = msgspec.convert(_printable_throughout(fields), Record)
        if not all("paddle" in axes for axes in (record.axes, *(p.axes for p in record.plan))):
            raise ValueError("a cell has no release")
        if record.large_plan and record.large_plan.packed:
            plan.unpack(record.large_plan.packed)
        if record.wheel:  # before format 3 it was the whole address, which may hold a token
            wheel = replace(record.wheel, source=hosts_only(record.wheel.source))
            record = replace(record, wheel=wheel)
        return version_1.upgrade_record(record) if record.schema == 1 else record
    except (ValueError, RecursionError) as error:
        raise Unreadable(f"not a cell's record: {one_line(str(error), 150)}") from None


def _printable_throughout(value: object) -> object:
    """JSON can spell what XML forbids, so a record needs the same care as a test's name."""
    if isinstance(value, str):
        return sys.intern(printable(value))  # thousands of records repeat most of theirs
    if isinstance(value, dict):
        return {printable(key): _printable_throughout(item) for key, item in value.items()}
    return list(map(_printable_throughout, value)) if isinstance(value, list) else value


class _Reader:
    def __init__(self, root: Element) -> None:
        _normalise_tags(root)
        self._problems: list[str] = []
        if root.tag not in _SUITE_TAGS:
            found = one_line(root.tag, 40)
            self._problems.append(f"the root element is <{found}>, not <testsuites> or <testsuite>")
            if root.find(".//testcase") is None:
                raise Unreadable(f"line 1: {self._problems[0]}")
        self._root = root
        first = root if root.tag == "testsuite" else root.find("testsuite")
        self._properties = {} if first is None else _properties(first)
        self._is_own = not self._properties.keys().isdisjoint(
            (junit_format.CELL_PROPERTY, junit_format.RECORD_PROPERTY, junit_format.SEAL_PROPERTY)
        )
        self._cases: dict[str, TestResult] = {}
        self._nameless = 0
        self._failures = 0

    def read(self) -> Report:
        self._read_suite(self._root, "", 0)
        report = Report(self._cases, merged=junit_format.MERGED_PROPERTY in self._properties)
        report.is_of_check = junit_format.CHECK_PROPERTY in self._properties
        if self._is_own:
            self._verify(report)
        report.problem = next(iter(self._problems), None)
        return report

    def _verify(self, report: Report) -> None:
        written = self._properties.get(junit_format.RECORD_PROPERTY, "")
        report.record = read_record(written)
        report.cell_id, report.kind = report.record.id, report.record.kind
        if report.record.obstacle:
            self._cases.pop(junit_format.CELL_CASE, None)
        sealed = self._properties.get(junit_format.SEAL_PROPERTY)
        same_cell = self._properties.get(junit_format.CELL_PROPERTY) == report.record.id
        if not same_cell or sealed != junit_format.seal(written, self._cases):
            self._problems.insert(0, "the report was changed after its run")
        if report.record.schema == 1:
            report.cases = {t: version_1.upgrade_case(t, case) for t, case in self._cases.items()}

    def _read_suite(self, suite: Element, path: str, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise Unreadable(f"suites are nested deeper than the limit of {MAX_DEPTH}")
        name = suite.get("name", "")
        if name and suite.tag == "testsuite" and not self._is_own:
            path += f"{name}::"
        failures_before = self._failures
        for child in suite:
            if child.tag == "testcase":
                self._read_case(child, path)
            elif child.tag in _SUITE_TAGS:
                self._read_suite(child, path, depth + 1)
            elif child.tag in ("error", "failure"):
                self._failures += 1
                cause = one_line(child.get("message") or child.text or "", 150)
                self._problems.append(f"suite {name!r} has an error outside any test: {cause}")
            elif child.find(".//testcase") is not None:
                self._read_suite(child, path, depth + 1)
        claimed = [key for key in ("failures", "errors") if _is_positive(suite.get(key, ""))]
        if claimed and self._failures == failures_before and not self._only_flakes_in(suite):
            self._problems.append(
                f"the header of {name!r} claims {' and '.join(claimed)}, but no test case has one"
            )

    @staticmethod
    def _only_flakes_in(suite: Element) -> bool:
        """Surefire counts the failed attempts of a test that passed in the end."""
        return any(suite.find(f".//{tag}") is not None for tag in _FLAKY_TAGS)

    def _read_case(self, element: Element, path: str) -> None:
        attribute = element.get
        name, classname = attribute("name"), attribute("classname")
        seconds, size = _seconds(attribute("time", "")), len(element)
        # Nearly all cases pass, and take one of these two short ways.
        if attribute("status") is not None or size > 1 or (size and element[0].tag != "properties"):
            case = self._judge(element, seconds)
        elif size and self._is_own:
            case = _own_case(element, Outcome.PASSED, "", "", "", seconds)
        else:
            case = TestResult(Outcome.PASSED, seconds=seconds)
        if not name:
            self._nameless += 1
            name = f"(nameless case {self._nameless})"
            self._problems.append("a test case has no name, as after an interrupted run")
            if case.outcome is Outcome.PASSED:
                case = TestResult(Outcome.MISSING, "a case with no name and no result")
        test = f"{path}{classname}::{name}" if classname else path + name
        test = sys.intern(test if test.isprintable() else printable_name(test))
        earlier = self._cases.setdefault(test, case)
        if earlier is not case:
            self._cases[test] = worse(earlier, case)

    def _judge(self, element: Element, seconds: float) -> TestResult:
        testcase = junitparser.TestCase.fromelem(element)
        results = [(_RESULT_TAGS[result._tag], result) for result in testcase.result]
        flake = next((child for child in element if child.tag in _FLAKY_TAGS), None)
        status = element.get("status", "").lower()
        outcome, message, detail = Outcome.PASSED, "", ""
        if results:
            outcome, worst = max(results, key=lambda pair: SEVERITY[pair[0]])
            message, detail = worst.message or "", worst.text or ""
        elif flake is not None:
            outcome, message, detail = Outcome.FLAKY, flake.get("message", ""), flake.text or ""
        elif status in _NOT_RUN or status in _FAILED_STATUS:
            outcome = Outcome.SKIPPED if status in _NOT_RUN else Outcome.FAILED
            message = f"status is {status}"
        if outcome is Outcome.SKIPPED and message.startswith("Unable to find executable"):
            outcome = Outcome.ERROR  # CTest fails such a run, yet writes a skip
        self._failures += outcome in (Outcome.ERROR, Outcome.FAILED)
        if outcome is Outcome.PASSED and not self._is_own:
            return TestResult(outcome, seconds=seconds)
        log = "\n".join(filter(None, (testcase.system_out, testcase.system_err))).strip()
        if self._is_own:
            message, detail, log = map(printable, (message, detail, log))
            return _own_case(element, outcome, message, detail, log, seconds)
        message = one_line(message or detail.strip().partition("\n")[0])
        detail, log = (printable(shortened(t.strip(), _MAX_FOREIGN_TEXT)) for t in (detail, log))
        return TestResult(outcome, message, detail, log, seconds=seconds)


def _own_case(
    element: Element, outcome: Outcome, message: str, detail: str, log: str, seconds: float
) -> TestResult:
    """The exact outcome is a property. It counts only where the elements agree with it."""
    properties = _properties(element)
    exact = properties.get(junit_format.OUTCOME_PROPERTY)
    if exact and junit_format.PLAIN_OUTCOME.get(exact) is outcome:  # type: ignore[call-overload]
        outcome = Outcome(exact)
    try:
        data = _DATA.decode(properties.get(junit_format.DATA_PROPERTY, "{}"))
    except msgspec.DecodeError as error:
        raise Unreadable(f"a case's data is damaged: {one_line(str(error), 150)}") from None
    return TestResult(
        outcome,
        message or printable(properties.get(junit_format.MESSAGE_PROPERTY, "")),
        detail,
        log,
        properties.get(junit_format.ISSUE_PROPERTY, ""),
        seconds,
        _shared(data.subject) or NO_SUBJECT,
        data.failure,
        _shared(data.largest_error),
        data.off_label,
        printable(data.xfail),
        tuple(map(printable, data.withheld)),
        data.faults,
        data.unpromised,
        data.varies,
        printable(data.location),
    )


@functools.lru_cache(maxsize=100_000)
def _shared(value: T) -> T:
    """One object for equal values, as every cell repeats them."""
    return value


@functools.lru_cache(maxsize=10_000)
def _seconds(time: str) -> float:
    """0 where it is not a plain number: "6,435" is thousands to one producer, and 6 to another."""
    try:
        return float(time) if 0 <= float(time) < math.inf else 0.0
    except ValueError:
        return 0.0


def _properties(element: Element) -> dict[str, str]:
    holder = element.find("properties")
    return {} if holder is None else {e.get("name", ""): e.get("value", "") for e in holder}


def _is_positive(count: str) -> bool:
    return any(digit in count for digit in "123456789") and not count.lstrip().startswith("-")


def _normalise_tags(root: Element) -> None:
    """Drop namespaces and capitals. A `<Failure>` that went unseen would read as a pass."""
    flaky = {tag.lower(): tag for tag in _FLAKY_TAGS}
    tags = {element.tag for element in root.iter()}
    plain = {tag: tag.rpartition("}")[2].lower() for tag in tags}
    wanted = {tag: flaky.get(lower, lower) for tag, lower in plain.items()}
    if any(tag != new for tag, new in wanted.items()):
        for element in root.iter():
            element.tag = wanted[element.tag]
            element.attrib = {key.lower(): value for key, value in element.attrib.items()}
