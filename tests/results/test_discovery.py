import io
import shutil
import zipfile
from pathlib import Path

import pytest

from paddle_matrix.results import discovery
from support import AST, SOT, make_result, write

PASSING = '<testsuite name="s"><testcase name="{}"/></testsuite>'


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def test_identity_comes_from_inside_a_file(cli):
    ast, sot = (make_result("made", cell, plan=[AST, SOT]) / "junit.xml" for cell in (AST, SOT))
    Path("in [1]").mkdir()
    shutil.copy(ast, "in [1]/RENAMED.XML")
    inner = zipped({f"../{AST}/junit.xml": sot.read_bytes(), "__MACOSX/._junit.xml": b"junk"})
    Path("all.zip").write_bytes(zipped({"inner.zip": inner}))
    ran = cli("grid", "in [1]", "*.zip", "--format", "json")
    assert (ran.status, ran.statuses) == (0, {AST: "passed", SOT: "passed"})


@pytest.mark.parametrize("given", [[], ["nothing-*.xml"], ["empty"], ["a.xml", "empty"]])
def test_an_input_with_no_report_is_an_error(cli, given):
    Path("empty").mkdir()
    write("a.xml", PASSING.format("a"))
    assert cli("grid", *given).status == 2


def test_other_producers_files_are_named_after_the_file_or_else_the_folder(cli):
    for number, path in enumerate(["in/unit.xml", "in/linux/junit.xml", "in/mac/junit.xml"]):
        write(path, PASSING.format(number))
    shutil.copy("in/unit.xml", "in/unit (1).xml")
    assert list(cli("grid", "in", "--format", "json").statuses) == ["linux", "mac", "unit"]


def test_a_merged_report_among_the_results_is_not_counted_again(cli):
    make_result("results")
    cli("grid", "-o", "results/merged.xml")
    assert cli("grid", "--format", "json").statuses == {AST: "passed"}


@pytest.mark.parametrize(
    ("limit", "value", "cause"),
    [("MAX_FILE_SIZE", 10, "larger than"), ("MAX_ARCHIVE_NESTING", 1, "nested deeper")],
)
def test_limits(cli, monkeypatch, limit, value, cause):
    Path("a.zip").write_bytes(zipped({"b.zip": zipped({"c.xml": PASSING.format("a")})}))
    assert cli("grid", "a.zip").status == 0
    monkeypatch.setattr(discovery, limit, value)
    ran = cli("grid", "a.zip")
    assert ran.status == 1
    assert cause in ran.words


def test_an_archive_that_claims_too_much_is_refused_unread(cli):
    archive = bytearray(zipped({"a.xml": PASSING.format("a")}))
    size_at = archive.index(b"PK\x01\x02") + 24
    archive[size_at : size_at + 4] = (3 << 30).to_bytes(4, "little")
    Path("a.zip").write_bytes(archive)
    assert "unpacks to more than the limit" in cli("grid", "a.zip").words


def test_a_damaged_archive_is_reported_beside_the_rest(cli):
    make_result("results")
    Path("results/cut.zip").write_bytes(zipped({"a.xml": PASSING.format("a")})[:-9])
    assert cli("grid", "--format", "json").statuses == {AST: "passed", "cut": "broken"}


def test_a_repeat_is_passed_over_unless_it_is_named(cli):
    make_result("results", tests={"a": "failed", "b": "failed"})
    make_result("results/.repeat", tests={"a": "failed"})
    shutil.make_archive("results", "zip", "results")
    given = ("results", "results.zip", "results/.repeat")
    assert [len(cli("grid", each, "--format", "json").json["tests"]) for each in given] == [2, 2, 1]
