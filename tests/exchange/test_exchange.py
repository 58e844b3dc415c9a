import json
import shutil
from collections import Counter
from pathlib import Path

import pytest

from paddle_matrix.config.promise import is_promised
from paddle_matrix.config.schema import Promise
from paddle_matrix.exchange import rounds
from support import AST, SOT, edit, make_wheel, tool, write_matrix

OLD = "legacy-cpu-ast-2.6.2"
real = pytest.mark.paddle


@pytest.mark.parametrize(
    ("writer", "reader", "loader", "promised"),
    [
        (("pir", "3.0.0"), ("pir", "3.10.0"), "jit", True),
        (("pir", "3.3.1"), ("pir", "3.3.1"), "executor", True),
        (("pir", "3.3.1"), ("pir", "0.0.0"), "jit", True),
        (("pir", "3.3.1"), ("pir", "3.2.2"), "predictor", False),
        (("legacy", "2.6.2"), ("pir", "3.3.1"), "jit", False),
        (("legacy", "2.6.2"), ("pir", "3.3.1"), "predictor-onednn", True),
        (("legacy", "2.6.2"), ("pir", "3.3.1"), "set_state_dict", True),
        (("pir", "3.3.1"), ("pir", "3.2.2"), "set_state_dict", False),
    ],
)
def test_the_promise(writer, reader, loader, promised):
    assert is_promised(Promise(), loader, writer=writer, reader=reader) is promised


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("written")
    ran = tool(folder, "exchange", OLD, "--archive", "models", "--write-only")
    assert ran.status == 0, ran
    assert not (folder / "results").exists()
    return folder / "models"


@pytest.fixture
def archive(written, cli):
    return Path(shutil.copytree(written, "models"))


def reads_of(writer, ran):
    reads = (test for test in ran.json["tests"] if test.get("about", {}).get("writer") == writer)
    return Counter((test["about"]["loader"], test["outcomes"][AST]) for test in reads)


@real
def test_an_archive_is_read_without_its_writer(cli, archive):
    before = {path: path.read_bytes() for path in archive.rglob("*.*") if path.is_file()}
    old = '[[release]]\nversion = "2.6.2"'  # out of the matrix, so it cannot be installed
    write_matrix(change={old: '[[release]]\nversion = "2.6.0"'})
    assert cli("exchange", SOT, "--archive", archive).status == 0
    ran = cli("grid", "--format", "json")
    assert ran.statuses == {AST: "passed"}
    assert reads_of(OLD, ran) == {
        ("jit", "incompatible"): 5,
        ("executor", "incompatible"): 5,
        ("predictor", "passed"): 5,
        ("predictor-onednn", "passed"): 5,
        ("set_state_dict", "passed"): 3,
    }
    assert (
        sum(count for (_, outcome), count in reads_of(AST, ran).items() if outcome == "passed")
        == 22
    )
    assert "Exchange through set_state_dict" in cli("grid").out
    assert Path("results/exchange", AST, "junit.xml").exists()
    assert sorted(each.name for each in archive.iterdir()) == [OLD, AST]
    assert all(path.read_bytes() == content for path, content in before.items())


@real
def test_a_broken_promise_fails_and_a_lost_writer_is_missing(cli, archive):
    write_matrix(change={'other_format = ["predictor",': 'other_format = ["jit",'})
    assert cli("exchange", AST, "--archive", archive, "--read-only", "--plan", OLD).status == 1
    ran = cli("grid", "--format", "json")
    assert reads_of(OLD, ran)["jit", "failed"] == 5
    assert ran.outcomes()[AST] == "missing"
    assert ran.statuses[OLD] == "missing"


@real
def test_an_entry_is_never_overwritten(cli, archive):
    before = (archive / OLD / "manifest.json").read_text()
    assert cli("exchange", OLD, "--archive", archive, "--write-only").status == 0
    assert (archive / OLD / "manifest.json").read_text() == before
    assert json.loads(before).items() >= {"schema": 1, "rtol": 1e-5, "atol": 1e-6}.items()


@real
@pytest.mark.parametrize(
    ("file", "damage", "complaint"),
    [
        ("mlp/model.pdiparams", lambda path: path.write_bytes(b"x"), "does not match its checksum"),
        ("mlp/outputs-0.npz", Path.unlink, "is missing"),
        ("mlp/model.json", Path.touch, "is not in the manifest"),
        ("manifest.json", Path.unlink, "is missing"),
        ("manifest.json", lambda path: path.write_text("{"), "is not a manifest"),
        ("manifest.json", lambda path: edit(path, "1e-05", "0.5"), "does not match its checksum"),
        (
            "manifest.json",
            lambda path: edit(path, '"schema": 1', '"schema": 2'),
            "schema: format 2",
        ),
    ],
)
def test_a_damaged_archive_is_a_clear_error(cli, archive, file, damage, complaint):
    damage(archive / OLD / file)
    ran = cli("exchange", AST, "--archive", archive)
    assert ran.status == 2
    assert f"{archive / OLD / file}: {complaint}" in ran.err


@real
def test_a_write_that_failed_is_never_green_and_is_tried_again(cli):
    assert cli("exchange", AST, "--archive", "models", "--timeout", "0.001").status == 1
    reader = "legacy-cpu-ast-3.3.1"  # it is promised the two Predictors
    cli("exchange", reader, "--archive", "models", "--results", "other")
    outcomes = cli("grid", "other", "--format", "json").outcomes(reader)
    assert outcomes[f"test_read[mlp-predictor@{AST}]"] == "missing"
    assert outcomes[f"test_read[mlp-jit@{AST}]"] == "skipped"
    assert outcomes[f"test_read[lstm-jit@{reader}]"] == "skipped"  # a known issue explains it

    assert cli("exchange", AST, "--archive", "models", "--results", "again").status == 0
    outcomes = cli("grid", "again", "--format", "json").outcomes()
    assert outcomes[f"test_read[mlp-jit@{AST}]"] == "passed"

    cli("exchange", AST, "--archive", "models", "--read-only", "--no-known-issues")
    outcomes = cli("grid", "--format", "json").outcomes()
    assert outcomes[f"test_read[lstm-predictor@{reader}]"] == "missing"


@pytest.mark.parametrize(
    ("more", "writers"),
    [([], 9), (["--writer", "*-cpu-*-2.6.2"], 1), (["--archive", "a", "--read-only"], 0)],
)
def test_a_candidate_reads_the_releases_of_its_device(cli, monkeypatch, more, writers):
    asked = {}

    def note(run, cells, archive, **options):
        asked.update(options, readers=[cell.id for cell in cells])
        return []

    monkeypatch.setattr(rounds, "exchange", note)
    cli("exchange", "pir-cpu", "--wheel", make_wheel("dist", "paddlepaddle", "0.0.0"), *more)
    assert (asked["readers"], len(asked["writers"])) == (["pir-cpu-ast-candidate"], writers)


@real
def test_a_further_writer_is_read_and_needs_no_result_of_its_own(cli):
    assert cli("exchange", AST, "--writer", OLD).status == 0
    ran = cli("grid", "--format", "json")
    assert (ran.statuses, reads_of(OLD, ran)["predictor", "passed"]) == ({AST: "passed"}, 5)
