"""Real cells write and read once. Other tests replay that, or look at what a reader is given."""

import contextlib
import json
import shutil
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from paddle_matrix import cli as command
from paddle_matrix.config.promise import is_promised
from paddle_matrix.config.schema import Promise
from paddle_matrix.exchange import rounds
from paddle_matrix.results.model import Outcome, Result, Subject, TestResult
from support import AST, OLD, ROOT, SOT, make_wheel, write, write_matrix

STORED = ROOT / "tests/stored/version_1/models"
LEGACY = "legacy-cpu-ast-3.3.1"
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
    """The oldest release's archive, with its writer's result and what that had saved."""
    folder, run_cells, results = tmp_path_factory.mktemp("written"), rounds.run_cells, []

    def record(run, cells):
        results.extend(run_cells(run, cells))
        shutil.copytree(run.job.parameters["staging"], folder / "staging")
        return results

    with pytest.MonkeyPatch.context() as patch, contextlib.chdir(folder):
        patch.setattr(rounds, "run_cells", record)
        assert command.main(["exchange", OLD, "--archive", "models", "--write-only"]) == 0
    assert not (folder / "results").exists()
    return SimpleNamespace(folder=folder, result=results[0])


@pytest.fixture
def archive(written, cli):
    return Path(shutil.copytree(written.folder / "models", "models"))


class Asked(BaseException):
    """Ends the command where its readers would start."""


@pytest.fixture
def replay(written, cli, monkeypatch):
    """Runs `exchange` with the recorded writing in every writer. Gives the readers' run."""

    def run_exchange(*arguments, change=lambda case: case):
        def run_cells(run, cells):
            if "staging" not in run.job.parameters:
                raise Asked(run, cells)
            for cell in cells:
                staged = Path(run.job.parameters["staging"], cell.id)
                shutil.copytree(written.folder / "staging" / OLD, staged)
            cases = {test: change(case) for test, case in written.result.cases.items()}
            return [Result(replace(written.result.record, id=cell.id), cases) for cell in cells]

        monkeypatch.setattr(rounds, "run_cells", run_cells)
        try:
            return cli("exchange", *arguments)
        except Asked as asked:
            return Readers(*asked.args)

    return run_exchange


class Readers:
    def __init__(self, run, cells):
        self.run, self.cells = run, cells
        self.models = {  # why each was not written, if it was not
            (each["name"], model): each["not_written"].get(model)
            for each in run.job.parameters["written"]["builtin"]
            for model in each["subjects"]
        }

    def outcomes(self, reads):
        """What the first reader's result holds, if these are its reads."""
        cell = self.cells[0]
        cases = self.run.job.amend(cell, cell.wheels.version, reads)
        return {test.rpartition("::")[2]: case.outcome for test, case in cases.items()}

    def weigh(self, writer, model, loader, outcome):
        subject = Subject(case=model, loader=loader, writer=writer)
        return self.outcomes({"read": TestResult(Outcome(outcome), subject=subject)})["read"]


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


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
def test_a_broken_promise_fails_and_a_lost_writer_is_missing(replay, archive):
    reading = [AST, "--archive", archive, "--read-only"]
    assert replay(*reading).weigh(OLD, "mlp", "jit", "failed") == "incompatible"
    assert replay(*reading).outcomes({}) == {}
    write_matrix(change={'other_format = ["predictor",': 'other_format = ["jit",'})
    readers = replay(*reading, "--plan", OLD)
    assert readers.weigh(OLD, "mlp", "jit", "failed") == "failed"
    assert readers.outcomes({}) == {AST: "missing"}
    assert {cell.id for cell in readers.run.plan} == {OLD, AST}  # so the grid will miss it


@real
def test_an_entry_is_never_overwritten(replay, archive):
    before = contents(archive)
    assert replay(OLD, "--archive", archive, "--write-only").status == 0
    assert contents(archive) == before
    manifest = json.loads((archive / OLD / "manifest.json").read_text())
    assert manifest.items() >= {"schema": 2, "rtol": 1e-5, "atol": 1e-6}.items()


def timed_out(case):
    return replace(case, outcome=Outcome.TIMEOUT, message="no result")


@real
def test_a_write_that_failed_is_never_green_and_is_tried_again(replay):
    own = replay(AST, "--archive", "models", change=timed_out)
    assert own.outcomes({})["test_write[mlp]"] == "timeout"
    other = replay(LEGACY, "--archive", "models")  # it is promised the two Predictors
    assert other.models[AST, "mlp"] == "no result"
    assert other.weigh(AST, "mlp", "predictor", "skipped") == "missing"
    assert other.weigh(AST, "mlp", "jit", "skipped") == "skipped"

    again = replay(AST, "--archive", "models")
    assert not again.models[AST, "mlp"]
    assert Path("models", AST, "mlp", "model.pdiparams").is_file()


@real
@pytest.mark.parametrize(("more", "outcome"), [([], "skipped"), (["--no-known-issues"], "missing")])
def test_only_a_known_issue_excuses_a_model_that_was_not_written(replay, more, outcome):
    readers = replay(AST, "--archive", STORED, "--read-only", *more)
    assert readers.models[LEGACY, "lstm"]
    assert readers.weigh(LEGACY, "lstm", "predictor", "skipped") == outcome


@real
def test_a_folder_of_the_users_in_an_entry_is_not_replaced(replay):
    replay(OLD, "--archive", "models", "--write-only", change=timed_out)
    notes = write(f"models/{OLD}/mlp/notes.txt", "mine")
    ran = replay(OLD, "--archive", "models", "--write-only")
    assert (ran.status, notes.read_text()) == (2, "mine")
    assert f"{notes.parent}: is not in the manifest" in ran.err
    notes.parent.rename("elsewhere")
    assert replay(OLD, "--archive", "models", "--write-only").status == 0


@real
@pytest.mark.parametrize("is_changed", [False, True])
def test_what_an_interrupted_run_left_is_replaced_unless_it_was_changed(replay, is_changed):
    writing = [OLD, "--archive", "models", "--write-only"]
    replay(*writing, change=timed_out)
    manifest = Path("models", OLD, "manifest.json")
    earlier = manifest.read_bytes()
    replay(*writing)
    manifest.rename(manifest.with_name(".pending-manifest.json"))  # as before the last step
    manifest.write_bytes(earlier)
    if is_changed:
        notes = write(f"models/{OLD}/mlp/.notes", "mine")
        assert (replay(*writing).status, notes.read_text()) == (2, "mine")
    else:
        assert replay(*writing).status == 0
        assert json.loads(manifest.read_text())["models"]["mlp"]["files"]


@real
def test_a_file_with_a_writers_name_is_not_replaced(replay, archive):
    notes = write(archive / AST, "mine")
    ran = replay(AST, "--archive", archive, "--write-only")
    assert (ran.status, notes.read_text()) == (2, "mine")
    assert f"{notes} is not an entry" in ran.err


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
def test_a_further_writer_is_read_and_needs_no_result_of_its_own(replay):
    readers = replay(AST, "--writer", OLD)
    assert [cell.id for cell in (*readers.cells, *readers.run.plan)] == [AST, AST]
    assert {writer for writer, _ in readers.models} == {OLD, AST}
    assert readers.weigh(OLD, "mlp", "predictor", "passed") == "passed"
