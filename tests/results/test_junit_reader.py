import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from paddle_matrix.results.discovery import read_own_result
from paddle_matrix.results.junit_reader import read_report
from paddle_matrix.results.model import Outcome, TestResult, Wheel
from paddle_matrix.text import one_line, printable, printable_name
from support import make_result, write

OK = '<testcase classname="c" name="ok"/>'


def suite(body, header=""):
    return f'<testsuite name="s" {header}>{body}</testsuite>'


def case(body, attributes=""):
    return f'<testcase classname="c" name="t" {attributes}>{body}</testcase>'


@pytest.mark.parametrize(
    ("body", "outcome"),
    [
        (case(""), "passed"),
        (case("", 'time="1,234.5 s"'), "passed"),
        (case("<skipped/><failure/><error/>"), "error"),
        (case("<skipped/><failure/>"), "failed"),
        (case("<Failure/>"), "failed"),
        (case("<failure/>") + case(""), "failed"),
        (case("") + case("<skipped/>"), "skipped"),
        (case("", 'status="disabled"'), "skipped"),
        (case("", 'status="notrun"'), "skipped"),
        (case("<failure/>", 'status="disabled"'), "failed"),
        (case("<flakyFailure/>"), "flaky"),
        (case('<skipped message="Unable to find executable"/>'), "error"),
    ],
)
def test_the_worst_outcome_wins(body, outcome):
    cases = read_report(suite(body).encode()).cases
    assert {test: each.outcome for test, each in cases.items()} == {"s::c::t": outcome}


def test_an_id_is_the_suite_path_the_class_and_the_name():
    nested = f'<testsuites name="all">{suite(OK + suite(OK))}</testsuites>'
    assert list(read_report(nested.encode()).cases) == ["s::c::ok", "s::s::c::ok"]


@pytest.mark.parametrize(
    ("xml", "cause"),
    [
        ("", "the file is empty"),
        (suite(OK)[:-4], "line 1, column"),
        ("<coverage/>", "root element is <coverage>"),
        (f"<testrun>{suite(OK)}</testrun>", "root element is <testrun>"),
        (suite(""), "no test ran"),
        (suite(case("<skipped/>")), "no test passed"),
        (suite(OK + '<error message="no class"/>'), "outside any test: no class"),
        (suite(OK, 'failures="1"'), "claims failures"),
        (suite(OK + "<testcase/>"), "has no name"),
        ('<!DOCTYPE a [<!ENTITY x "y">]>' + suite(OK), "entities are refused"),
        (
            '<!DOCTYPE a [<!ENTITY x SYSTEM "other.txt">]>' + suite(OK + "&x;"),
            "entities are refused",
        ),
        ("<testsuite>" * 5000 + OK + "</testsuite>" * 5000, "limit of 100"),
    ],
    ids=lambda value: value[:30],
)
def test_what_is_not_green_says_why(cli, xml, cause):
    ran = cli("grid", write("report.xml", xml), "--format", "json")
    assert (ran.status, ran.statuses) == (1, {"report": "broken"})
    assert cause in ran.json["cells"][0]["reason"]


def test_header_counts_that_merely_differ_are_normal(cli):
    assert cli("grid", write("a.xml", suite(OK, 'tests="9" failures="0"'))).status == 0


@pytest.mark.parametrize(
    "save",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: b"\n" + text.encode(),
        lambda text: text.replace("utf-8", "iso-8859-1").encode("latin-1"),
    ],
    ids=["bom", "crlf", "utf-16", "blank line", "latin-1"],
)
def test_a_cells_report_keeps_its_seal_however_it_is_saved(tmp_path, save):
    tests = {"a.py::tëst": TestResult(Outcome.FAILED, "über", "two\nlines")}
    report = read_report(save((make_result(tmp_path, tests=tests) / "junit.xml").read_text()))
    assert (report.problem, report.cases) == (None, tests)


@given(
    name=st.text(min_size=1),
    text=st.text(st.characters(exclude_categories=())),
    outcome=st.sampled_from(Outcome),
)
def test_any_name_message_and_outcome_come_back_as_written(tmp_path, name, text, outcome):
    detail = "" if outcome in (Outcome.PASSED, Outcome.FIXED) else printable(text)
    tests = {
        printable_name(name): TestResult(outcome, one_line(text), detail),
        "b": TestResult(Outcome.PASSED),
    }
    report = read_report((make_result(tmp_path, tests=tests) / "junit.xml").read_bytes())
    assert (report.problem, report.cases) == (None, tests)


def test_an_earlier_releases_result_shows_only_its_indexs_host(tmp_path):
    wheel = Wheel("paddlepaddle", "3.3.1", "ab" * 32, "https://example.org/made-up-token/simple")
    record = read_own_result(make_result(tmp_path, schema=2, wheel=wheel)).record
    assert record.wheel.source == "https://example.org"
