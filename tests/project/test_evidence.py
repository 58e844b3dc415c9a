"""Which files of a project its results are evidence about."""

import shutil
from pathlib import Path

import pytest

from paddle_matrix.config.matrix import load_matrix
from paddle_matrix.project import listing
from paddle_matrix.project.evidence import Evidence
from paddle_matrix.project.sources import sources_of
from support import AST, edit, git, make_result, one_cell_project, write

TEST = """
    import pathlib, random, paddle, mymodel
    def test_model():
        assert mymodel.ANSWER == int(pathlib.Path("data/answer.txt").read_text())
        pathlib.Path("tests/last_run.txt").write_text(str(random.random()))
        pathlib.Path("generated.py").write_text(f"x = {random.random()}")
        paddle.jit.save(paddle.nn.Linear(2, 2), "out/model", [paddle.ones([2])])
    """


@pytest.fixture(params=["git", "no git"])
def project(request, cli, tmp_path, monkeypatch):
    one_cell_project(tmp_path / "project")
    monkeypatch.chdir("project")
    write("tests/test_model.py", TEST)
    write("mymodel.py", "ANSWER = 42\n")
    write("data/answer.txt", "42\n")
    write(".gitignore", "scratch/\n*.tmp\n")
    if request.param == "git":
        git("init")
        git("add", ".")
        git("commit", "-m", "start")
    return request.param


def evidence(matrix="matrix.toml"):
    return Evidence(sources_of(load_matrix(Path(matrix))), [])


@pytest.mark.parametrize(
    "file",
    [
        "tests/test_model.py",
        "tests/test_new.py",
        "tests/scratch/test_ignored_but_run.py",
        "mymodel.py",
        "lib/deep/helper.py",
        "data/answer.txt",
        "data/train.log",
        "pytest.ini",
        ".env",
    ],
)
def test_what_can_change_an_outcome_counts_even_beside_a_stray_report(project, file):
    for folder in ("tests", "data", "."):
        write(f"{folder}/junit.xml", "<testsuite/>")
        write(f"{folder}/cell.json", "{}")
    before = evidence()
    write(file, "changed")
    assert evidence().digest != before.digest
    assert evidence().changed_since(before.files) == [file]


def test_ignored_files_and_the_tools_own_do_not_count(project, cli):
    before = evidence().digest
    for file in ("scratch/a.py", "data/b.tmp", "tests/__pycache__/c.pyc", "env/pyvenv.cfg"):
        write(file, "x")
    write("env/lib/module.py", "x")
    write("tests/junit.xml", '<?xml version="1.0"?><testsuites><testsuite/></testsuites>')
    write("about-to-be-filled.log", "")
    make_result("tests/my results", matrix=load_matrix())
    shutil.make_archive("artifact", "zip", "tests/my results")
    shutil.copytree(Path(__file__).parents[1] / "stored/version_1/models", "models")
    for name in ("a.txt", "a.md", "a.html", "a.json", "a.csv", "a.xml"):
        cli("grid", "tests/my results", "-o", name)
    write("decision.txt", cli("signoff", "tests/my results", "--policy", "one", "-o", "record").out)
    for number, command in enumerate(["list", "list --json", "known-issues"]):
        write(f"output-{number}", cli(*command.split()).out)
    edit("matrix.toml", "[policy.one]", "# A comment.\n[policy.one]")
    assert evidence().digest == before


def test_another_runner_gives_the_same_digest(project, tmp_path):
    other = tmp_path / "another runner"
    shutil.copytree(".", other, ignore=shutil.ignore_patterns(".git"))
    for file in ("mymodel.py", "data/answer.txt"):  # as git checks them out on Windows
        (other / file).write_bytes(Path(file).read_bytes().replace(b"\n", b"\r\n"))
    assert evidence(other / "matrix.toml").digest == evidence().digest


@pytest.mark.parametrize(("folder", "suite"), [("ci", "../tests"), ("tests", "."), ("checks", ".")])
def test_a_matrix_in_a_subfolder_still_covers_the_project(project, folder, suite):
    write("checks/__init__.py", "")
    matrix = f"{folder}/matrix.toml"
    write(matrix, Path("matrix.toml").read_text().replace('["tests"]', f'["{suite}"]'))
    before = evidence(matrix).digest
    write("mymodel.py", "ANSWER = 0")
    assert evidence(matrix).digest != before


@pytest.mark.parametrize("project", ["git"], indirect=True)
def test_a_tracked_file_counts_though_a_rule_ignores_it(project):
    write("data/golden.tmp", "1")
    git("add", "--force", "data/golden.tmp")
    assert "data/golden.tmp" in evidence().files


def test_an_edit_during_a_run_is_not_taken_for_the_runs_own(project):
    before = evidence()
    write("data/answer.txt", "43")
    write("tests/test_new.py", "")
    write("out/model.pdiparams", "x")
    before.project.note_writes(set())
    assert evidence().changed_since(before.files) == ["data/answer.txt", "tests/test_new.py"]
    write("out/model.pdiparams", "edited")
    assert "out/model.pdiparams" in evidence().files


def test_a_link_that_loops_ends(project):
    Path("tests/up").symlink_to("..")
    Path("tests/dangling").symlink_to("nowhere")
    assert "tests/up/mymodel.py" not in evidence().files


def test_a_project_over_the_limit_proves_nothing(project, monkeypatch):
    monkeypatch.setattr(listing, "MAX_FILES", 2)
    assert "more than the limit of 2 files" in evidence().problem
    assert evidence().digest != evidence().digest


@pytest.mark.paddle
def test_resume_and_sign_off_follow_an_edit_but_not_what_a_run_wrote(project, cli):
    fresh = evidence().digest
    write("tests/junit.xml", "<testsuite/>")
    for _ in range(2):
        assert cli("run", AST).status == 0
    assert evidence().digest == fresh
    assert "kept from an earlier run" in cli("run", AST, "--resume").err
    assert cli("signoff", "--policy", "one").status == 0
    write("mymodel.py", "ANSWER = 41")
    assert "has changed since it ran: mymodel.py" in cli("signoff", "--policy", "one").words
    assert cli("run", AST, "--resume").status == 1


@pytest.mark.paddle
@pytest.mark.parametrize("project", ["no git"], indirect=True)
def test_a_waived_filter_does_not_waive_an_edit(project, cli):
    waiver = 'cells = {}\nrefusals = ["filtered"]\nowner = "a"\nreason = "b"\nexpires = 2999-01-01'
    edit("matrix.toml", "[policy.one]", f"[[waiver]]\n{waiver}\n[policy.one]")
    cli("run", AST, "--suite", "tests/test_model.py", "--", "-k", "model")
    assert cli("signoff", "--policy", "one").status == 0
    write("mymodel.py", "ANSWER = 41")
    assert cli("signoff", "--policy", "one").status == 1
