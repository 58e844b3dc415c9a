"""A library's own files, exchanged between two real releases and two of its versions."""

import json
import shutil

import pytest

from library.sample import CHECKPOINT_TEST, LIBRARY, commit, make_library
from support import AST, OLD, commands_in, edit, known_issues, process, tool, tool_env, write

pytestmark = pytest.mark.paddle

MORE = """
    import os, pytest

    @saved
    def newer(folder, cell):
        if cell.paddle == "2.6.2":
            pytest.skip("needs Paddle 3")
        (folder / "note").write_text(cell.id)

    @saved
    def broken(folder, cell):
        assert cell.paddle != "2.6.2", "cannot save here"
        (folder / "note").touch()

    @pytest.fixture
    def loaded(checkpoint, writer, cell):
        assert writer.id == cell.id, "only its own"

    def test_knows_its_writer(newer, checkpoint, writer):
        assert (newer / "note").read_text() == writer.id
        assert writer.version == writer.paddle
        (newer / "note").unlink()

    def test_has_a_copy(newer):
        assert (newer / "note").exists()

    def test_through_a_fixture(loaded): pass

    def test_listed(checkpoint, writer):
        assert writer.ir == "pir", "an old one"

    def test_unwritten(broken): pass

    def test_crashes(checkpoint, writer, cell):
        if writer.paddle > cell.paddle:
            os.abort()
    """
LISTED = {
    "test_listed": 'outcome = "failed"\nexception = "AssertionError"\nmessage = "an old one"\n'
    'writer = { paddle = "<3" }'
}


def grid(folder):
    return tool(folder, "grid", "--format", "json")


@pytest.fixture(scope="module")
def exchanged(tmp_path_factory):
    folder = make_library(tmp_path_factory.mktemp("own"), CHECKPOINT_TEST + MORE)
    known_issues(folder, "tests/test_files.py", LISTED)
    ran = tool(folder, "exchange", "--suite", "tests", "--known-issues", "known.toml", "-j", "2")
    assert ran.status == 1, ran
    return folder, ran, grid(folder)


@pytest.mark.parametrize(
    ("test", "writer", "in_old", "in_new"),
    [
        ("test_loads", OLD, "passed", "passed"),
        ("test_loads", AST, "passed", "passed"),
        ("test_knows_its_writer", AST, "passed", "passed"),
        ("test_has_a_copy", AST, "passed", "passed"),
        ("test_has_a_copy", OLD, "skipped", "skipped"),
        ("test_through_a_fixture", OLD, "passed", "error"),  # promised, in the other format too
        ("test_through_a_fixture", AST, "incompatible", "passed"),
        ("test_listed", OLD, "known", "known"),
        ("test_unwritten", OLD, "missing", "missing"),
        ("test_crashes", AST, "crashed", "passed"),
    ],
)
def test_each_read_is_held_to_the_promise(exchanged, test, writer, in_old, in_new):
    _, ran, merged = exchanged
    assert merged.test(f"{test}[@{writer}]")["outcomes"] == {OLD: in_old, AST: in_new}, ran


def test_writes_are_tests_and_other_tests_take_no_part(exchanged):
    _, ran, merged = exchanged
    assert merged.test("broken")["outcomes"] == {OLD: "failed", AST: "passed"}
    assert not any("test_builds" in each["id"] for each in merged.json["tests"])
    assert [cell["dropped"] for cell in merged.json["cells"]] == [[], []]
    assert "Exchange of your files:" in ran.out


@pytest.mark.parametrize("test", ["::broken", f"::test_through_a_fixture[@{OLD}]"])
def test_the_printed_command_repeats_a_failure(exchanged, test):
    folder, ran, _ = exchanged
    [command] = [each for each in commands_in(ran.out) if each[-1].endswith(test)]
    again = tool(folder, *command)
    assert (again.status, test in again.out, "1 FAILED" in again.out) == (1, True, True), again


def test_under_run_and_plain_pytest_a_cell_is_its_own_writer(exchanged, tmp_path):
    folder, _, _ = exchanged
    ran = tool(folder, "run", AST, "--results", tmp_path)
    assert f"{AST}: 8 passed" in ran.out, ran
    python = json.loads((tmp_path / AST / "cell.json").read_text())["python"]
    plain = [python, "-m", "pytest", "-p", "paddle_matrix.pytest_plugin", "-q", "tests"]
    ran = process([*plain, "-p", "no:cacheprovider"], folder, tool_env())
    assert "8 passed" in ran.out, ran


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """Version 1.0, with what it saved on the old release in `kept`."""
    folder = tmp_path_factory.mktemp("released")
    make_library(folder / "project", add='[exchange]\nsuites = ["tests"]')
    ran = tool(folder / "project", "exchange", OLD, "--archive", folder / "kept", "--write-only")
    assert ran.status == 0, ran
    return folder


def test_the_next_version_reads_the_archive_and_its_own_files(released, tmp_path):
    project = shutil.copytree(released / "project", tmp_path / "project")
    kept = shutil.copytree(released / "kept", tmp_path / "kept")
    edit(project / "pyproject.toml", '"1.0"', '"2.0"')
    edit(project / LIBRARY, "weights", "tensors")
    commit(project)
    ran = tool(project, "exchange", AST, "--archive", kept)
    assert grid(project).outcomes() == {
        "checkpoint": "passed",
        f"test_loads[@{AST}]": "passed",
        f"test_loads[@{OLD}+mylib-1.0]": "failed",
    }, ran
    manifests = {e.parent.name: json.loads(e.read_text()) for e in kept.rglob("manifest.json")}
    assert {name: each["writer"]["library"] for name, each in manifests.items()} == {
        f"{OLD}+mylib-1.0": {"mylib": "1.0"},
        f"{AST}+mylib-2.0": {"mylib": "2.0"},
    }


def test_an_archive_does_not_stand_in_for_a_writer_that_broke(released, tmp_path):
    project = shutil.copytree(released / "project", tmp_path / "project")
    edit(project / LIBRARY, "layer.state_dict()", "build().state_dict()")
    ran = tool(project, "exchange", OLD, "--archive", released / "kept")
    outcomes = grid(project).outcomes(OLD)
    reads = [outcomes[f"test_loads[@{OLD}{version}]"] for version in ("", "+mylib-1.0")]
    assert reads == ["failed", "passed"], ran


def test_damage_deep_in_an_entry_is_named(released, tmp_path):
    kept = shutil.copytree(released / "kept", tmp_path / "kept")
    [weights] = kept.rglob("layer.pdparams")
    write(weights, "other")
    ran = tool(released / "project", "exchange", AST, "--archive", kept, "--read-only")
    assert (ran.status, f"{weights}: does not match its checksum" in ran.err) == (2, True), ran


def test_a_pickle_of_objects_is_not_archived_unless_it_is_trusted(released, tmp_path):
    project = shutil.copytree(released / "project", tmp_path / "project")
    edit(project / LIBRARY, "layer.state_dict()", "{'kind': json.JSONDecoder}")
    writing = ["exchange", OLD, "--archive", tmp_path / "kept", "--write-only"]
    ran = tool(project, *writing)
    assert (ran.status, "trust_pickles" in ran.err) == (2, True), ran
    assert not (tmp_path / "kept").exists()
    edit(project / "matrix.toml", "\n[exchange]\n", "\n[exchange]\ntrust_pickles = true\n")
    assert tool(project, *writing).status == 0
    assert list((tmp_path / "kept").rglob("layer.pdparams"))
