import csv
import io
import re
import shlex
import subprocess
from xml.etree import ElementTree

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from rich.cells import cell_len

from paddle_matrix.reports.terminal import command_lines, document, wrap
from paddle_matrix.results.model import Failure, Outcome, Subject, TestResult
from paddle_matrix.text import printable_name
from support import AST, SOT, make_result

HOSTILE = printable_name('=cmd|<script>alert(1)</script> [x](http://a.test) @all \x1b[31m\x00 "漢"')


@pytest.fixture
def hostile(cli):
    tests = {
        HOSTILE: TestResult(Outcome.FAILED, HOSTILE, HOSTILE),
        "::error::x": "failed",
        "ok": "passed",
    }
    make_result("results", tests=tests, plan=[AST, SOT])
    return lambda name: cli("grid", "--format", name).out


def test_text_groups_one_fault_into_one_item_within_100_columns(cli):
    for cell in (AST, SOT):
        tests = {
            f"suites/test_a.py::test[{'漢' * 70}{n}]": TestResult(
                Outcome.FAILED, f"off by {n} in /tmp/{cell}"
            )
            for n in range(20)
        }
        make_result("results", cell, tests | {"k": "known"})
    ran = cli("grid")
    assert ran.out.count("* failed: off by") == 1
    assert "40 times" in ran.out
    assert f"paddle-matrix run {AST} --results results/.repeat -- --only-test" in ran.out
    assert_only_a_word_is_too_long(ran.out.splitlines())


def assert_only_a_word_is_too_long(lines):
    """A command is never broken inside one."""
    for line in (each.removesuffix(" \\") for each in lines if cell_len(each) > 100):
        assert len(shlex.split(line)) == 1


def test_a_green_cell_shows_its_count_of_known_issues(cli):
    make_result("results", tests={"a": "passed", "b": "known", "c": "known"})
    assert "pir-cpu-ast  passed, 2 known" in cli("grid").out


@example(["##[a", ":" * 149])
@given(st.lists(st.text("a '\"$\\漢*;:#[", min_size=1, max_size=150), min_size=1, max_size=4))
def test_a_wrapped_command_still_means_the_same_to_a_shell(words):
    lines = document(command_lines(shlex.join(["printf", r"%s\n", *words]), "    ")).splitlines()
    assert_only_a_word_is_too_long(lines)
    assert subprocess.check_output(["sh", "-c", "\n".join(lines)], text=True).splitlines() == words


def test_text_holds_no_escape_and_no_command_to_a_ci_log(hostile):
    text = hostile("text")
    assert "\\x1b[31m\\x00" in text
    assert not any(line.strip().startswith("::") for line in text.splitlines())


def test_markdown_keeps_text_as_text(hostile):
    text = hostile("markdown")
    assert r"=cmd\|&lt;script&gt;" in text
    assert not any(markup in text for markup in ("<script>", "[x](", "@all"))


def test_markdown_is_cut_visibly_below_one_mebibyte(cli):
    words = (f"{n:x}".translate(str.maketrans("0123456789", "ghijklmnop")) for n in range(3000))
    make_result("results", tests={w: TestResult(Outcome.FAILED, w + "漢" * 200) for w in words})
    text = cli("grid", "--format", "markdown").out
    assert 800_000 < len(text.encode()) < 2**20
    assert "Cut here" in text.splitlines()[-1]


def test_csv_holds_no_formula(hostile):
    rows = list(csv.DictReader(io.StringIO(hostile("csv"))))
    assert {(row["test"], row["message"]) for row in rows} >= {(f"'{HOSTILE}", f"'{HOSTILE}")}
    assert [row["status"] for row in rows if row["cell"] == SOT] == ["missing"]


def test_merged_junit_names_the_cell_and_fails_a_missing_one(hostile):
    root = ElementTree.fromstring(hostile("junit"))
    cases = {case.get("name"): [child.tag for child in case] for case in root.iter("testcase")}
    assert cases[f"{HOSTILE} [{AST}]"] == ["failure"]
    assert cases[f"(cell) [{SOT}]"] == ["error"]
    assert (root.get("tests"), root.get("failures"), root.get("errors")) == ("4", "2", "1")


def test_github_gets_one_annotation_for_each_cause(hostile):
    lines = hostile("github").splitlines()
    assert [line.startswith("::error title=") for line in lines] == [True] * 3


def test_json_has_the_documented_fields(cli):
    make_result("results", tests={"a": "passed", "b": "crashed"})
    grid = cli("grid", "--format", "json").json
    assert grid["schema"] == 1
    assert grid["cells"][0].items() >= {"id": AST, "counts": {"crashed": 1, "passed": 1}}.items()
    assert [test["outcomes"] for test in grid["tests"]] == [{AST: "passed"}, {AST: "crashed"}]


def test_exchange_has_a_writer_by_reader_table_that_shows_crashes(cli):
    about = Subject(loader="predictor-onednn", writer="legacy-cpu-ast-2.6.2")
    failures = {
        Outcome.PASSED: None,
        Outcome.KNOWN: Failure(ending="crashed"),
        Outcome.SKIPPED: Failure(stage="export"),
        Outcome.INCOMPATIBLE: Failure(stage="load", exception="AssertionError"),  # no wrong numbers
    }
    tests = {o.value: TestResult(o, subject=about, failure=each) for o, each in failures.items()}
    make_result("results", tests=tests, kind="exchange")
    for name in ("text", "markdown", "html"):
        report = cli("grid", "--format", name).out
        assert "Exchange through predictor-onednn" in report
        assert re.search(r"1/4!kiw\b", report)


def test_causes_go_by_data_and_not_by_the_numbers_in_a_message(cli):
    def wrong(message, error):
        return TestResult(
            Outcome.FAILED, message, failure=Failure(mismatch="values"), largest_error=error
        )

    def crash(stage):
        failure = Failure(stage, ending="crashed", signal="SIGSEGV", frame="Run")
        return TestResult(Outcome.CRASHED, "died on SIGSEGV", failure=failure)

    cases = [wrong("at [0]: got -1", 0.5), wrong("not bit-equal", 2.0), crash("load"), crash("run")]
    cases += [TestResult(Outcome.FAILED, f"bad {each}") for each in ("[-1, 4]", "[3]", "[]")]
    make_result("results", tests={str(number): case for number, case in enumerate(cases)})
    assert re.findall(r"(?m)^\* (.*)", cli("grid").out) == [
        "failed: bad [-1, 4]",
        "failed: wrong numbers, off by up to 2",
        "crashed: died on SIGSEGV in Run, in the load stage",
        "crashed: died on SIGSEGV in Run, in the run stage",
    ]


def test_a_word_wider_than_a_line_gains_no_space():
    assert [line.strip() for line in wrap("x" * 95, "    ")] == ["x" * 94, "x"]
