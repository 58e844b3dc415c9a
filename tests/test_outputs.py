"""No command writes over an input, or over a file in a folder that it did not make."""

import errno
import os
import shutil
from pathlib import Path

import pytest

from support import AST, ROOT, SOT, make_result, write, write_matrix

MODEL = ROOT / "tests/stored/version_1/models" / AST / "mlp"
SIGNOFF = "signoff --policy cpu"


def everything():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def project(cli):
    for cell in (AST, SOT, "legacy-cpu-ast-3.3.1"):
        make_result("results", cell)
    write_matrix()
    write("x.xml", '<testsuite><testcase name="t"/></testsuite>')
    Path("link.xml").symlink_to("x.xml")
    shutil.make_archive("downloads/job", "zip", "results")
    shutil.copytree(MODEL, "mlp")
    cli("grid", "-o", "nights/1.json")
    cli(*SIGNOFF.split(), "-o", "record")
    for name in ("dist/SHA256SUMS", "site/grid.html", "site/grid.json"):
        write(name, f"{'0' * 64}  the user's own")
    write(f"mine/{AST}/junit.xml", "<testsuites name='pytest tests'/>")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("grid x.xml -o x.xml", "is an input"),
        ("grid x.xml -o link.xml", "is an input"),
        (f"grid -o results/{AST}/junit.xml", "is an input"),
        ("grid downloads -o downloads/job.zip", "is an input"),
        ("grid --baseline nights/1.json -o nights/1.json", "is an input"),
        ("grid -o matrix.toml", "is an input"),
        ("history nights -o nights/1.json", "is an input"),
        (f"history results -o results/{AST}/cell.json", "is an input"),
        ("check mlp/model -o mlp/model.json", "is an input"),
        ("check mlp -o mlp/model.pdiparams", "is an input"),
        ("check mlp --input mlp/inputs-0.npz -o mlp/inputs-0.npz", "is an input"),
        (f"{SIGNOFF} --baseline record/grid.json -o record", "is an input"),
        (f"{SIGNOFF} -o dist", "dist/SHA256SUMS would be replaced"),
        (f"{SIGNOFF} -o site", "site/grid.json would be replaced"),
        ("convert mlp --to 3.3 -o site", "site holds files already"),
        (f"run {AST} --results site", "site/grid.html would be replaced"),
        (f"run {AST} --results mine", "junit.xml would be replaced"),
        (f"census {AST} --results site", "site/grid.html would be replaced"),
        (f"census {AST} --archive mlp", "--archive"),
        ("check mlp -o site", "is a folder"),
        ("check mlp -o x.xml/report.html", "x.xml is a file"),
        ("check mlp -o /proc/report.html", "cannot be written"),
        ("explain mlp -o x.xml/why", "x.xml is a file"),
        (f"{SIGNOFF} -o x.xml", "x.xml is a file"),
    ],
)
def test_it_is_refused_before_the_work_and_nothing_is_lost(cli, monkeypatch, command, cause):
    monkeypatch.setenv("PADDLE_MATRIX_CACHE", "cache")  # where any work would show
    before = everything()
    ran = cli(*command.split())
    assert (ran.status, cause in ran.err) == (2, True), ran
    assert everything() == before


def test_a_file_that_the_flag_names_is_replaced(cli):
    for _ in range(2):
        assert cli("grid", "-o", "results/merged.xml").status == 0
    assert cli("grid", "-o", "site/grid.html").status == 0
    assert AST in Path("site/grid.html").read_text()


def test_a_record_that_somebody_signed_is_theirs(cli):
    with Path("record/signoff.md").open("a") as page:
        page.write("Agreed.")
    assert "signoff.md would be replaced" in cli(*SIGNOFF.split(), "-o", "record").err


@pytest.mark.parametrize("files_that_fit", [0, 2])
def test_a_refusal_on_a_full_disk_leaves_no_approval(cli, monkeypatch, files_that_fit):
    def fsync(descriptor):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    assert "APPROVED" in Path("record/signoff.md").read_text()
    shutil.rmtree(f"results/{SOT}")
    room = iter(range(files_that_fit))
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        assert "No space left" in cli(*SIGNOFF.split(), "-o", "record").err
    assert not any(
        b"approved" in each.read_bytes().lower()[:999] for each in Path("record").iterdir()
    )
    assert cli(*SIGNOFF.split(), "-o", "record").status == 1
    assert "REFUSED" in Path("record/signoff.md").read_text()
