"""Which files of a project its results are evidence about."""

import hashlib
import shutil
from pathlib import Path

import pytest

from paddle_matrix.config.matrix import load_matrix
from paddle_matrix.project import listing
from paddle_matrix.project.changes import changes_since
from paddle_matrix.project.evidence import Evidence, FileUses
from paddle_matrix.project.hashing import stamp_of
from paddle_matrix.project.sources import sources_of, user_source
from paddle_matrix.results.model import Record, Status
from support import AST, edit, git, make_result, one_cell_project, tool, write

PROJECT = {
    "mymodel.py": "ANSWER = 42\n",
    "data/answer.txt": "42\n",
    "data/expected.json": '{"schema": 1, "status": "ok"}',
    "tests/last_run.txt": "never",
    "tests/test_model.py": "",
    "README.md": "",
    ".gitignore": "scratch/\n*.tmp\n",
}
READ = ["mymodel.py", "data/answer.txt", "data/expected.json", "scratch/weights.bin"]


def make_project(folder, *, with_git, **more):
    one_cell_project(folder)
    for name, text in (PROJECT | more).items():
        write(folder / name, text)
    write(folder / "scratch/weights.bin", "trained")
    for command in ("init", "add .", "commit -m start") if with_git else ():
        git("-C", folder, *command.split())


@pytest.fixture(params=["git", "no git"])
def project(request, cli, tmp_path, monkeypatch):
    make_project(tmp_path / "project", with_git=request.param == "git")
    monkeypatch.chdir("project")
    return request.param


def evidence(matrix="matrix.toml"):
    loaded = load_matrix(Path(matrix))
    return Evidence(loaded, sources_of(loaded), [], Path("results"))


def ran(matrix="matrix.toml", *, read=READ, written=(), during=lambda: None, packages=()):
    """The record of a run that uses those files."""
    before, uses = evidence(matrix), FileUses()
    before.package_files(packages)
    uses.read = {path: stamp_of(path) for path in map(Path.cwd().joinpath, read)}
    uses.written = {write(Path.cwd() / name, f"by run {id(uses)}") for name in written}
    during()
    files, names = before.after_run(packages, uses)
    fields = {"id": AST, "status": Status.PASSED, "axes": {}, "attempt": "", "started": ""}
    return Record(**fields, project=files, project_files=names)


def changes(record, matrix="matrix.toml", packages=(), others=()):
    return changes_since(record, evidence(matrix), packages, others)


@pytest.mark.parametrize(
    "file",
    [
        *READ,
        "tests/test_model.py",
        "tests/test_new.py",
        "tests/scratch/test_ignored_but_run.py",
        "tests/conftest.py",
        "conftest.py",
        "pytest.ini",
    ],
)
def test_what_the_run_read_or_pytest_would_take_counts(project, file):
    record = ran()
    assert not changes(record).problem
    write(file, '{"schema": 1, "status": "edited"}')
    assert changes(record).problem == f"the project has changed since it ran: {file}"


def test_a_file_that_nothing_uses_counts_only_if_git_tracks_it(project):
    record = ran()
    write("README.md", "changed")
    assert changes(record).problem.endswith("README.md") == (project == "git")


@pytest.mark.parametrize(
    ("file", "settings"),
    [
        ("pytest.ini", "[pytest]\npython_files = check_*.py"),
        ("matrix.toml", 'pytest_args = ["-o", "python_files=check_*.py"]'),
        ("matrix.toml", 'pytest_args = ["--doctest-modules"]'),
    ],
)
def test_pytests_settings_say_what_a_test_is(project, file, settings):
    write(file, f"{settings}\n{Path(file).read_text() if Path(file).exists() else ''}")
    record = ran()
    write("tests/check_new.py", "")
    assert changes(record).problem.endswith("tests/check_new.py")


def test_output_results_environments_and_waivers_do_not_count(project, cli):
    write("env/pyvenv.cfg", "")
    record = ran(read=[*READ, write("env/lib/module.py", "x")], packages=[])
    for file in ("scratch/a.py", "data/b.tmp", "tests/__pycache__/c.pyc", "env/lib/module.py"):
        write(file, "y")
    write("tests/junit.xml", "<testsuites><testsuite/></testsuites>")
    make_result("tests/my results", matrix=load_matrix())
    shutil.make_archive("artifact", "zip", "tests/my results")
    shutil.copytree(Path(__file__).parents[1] / "stored/version_1/models", "models")
    write("decision.txt", cli("signoff", "tests/my results", "--policy", "one", "-o", "record").out)
    edit("matrix.toml", "[policy.one]", "# A comment.\n[policy.one]")
    assert changes(record) == changes(ran())
    assert not changes(record).problem


@pytest.mark.parametrize("project", ["git"], indirect=True)
def test_results_that_were_committed_do_not_count(project):
    make_result("results", matrix=load_matrix())
    write("results/mine.csv", "1")
    git("add", "results")
    record = ran(during=lambda: make_result("results", matrix=load_matrix()))
    assert not changes(record).problem
    write("results/mine.csv", "2")
    assert changes(record).problem.endswith("results/mine.csv")


def test_another_runner_accepts_it_without_the_untracked_files(project, tmp_path):
    record, other = ran(written=["tests/last_run.txt"]), tmp_path / "another runner"
    shutil.copytree(".", other, ignore=shutil.ignore_patterns(".git", "scratch"))
    write(other / "tests/last_run.txt", "never")
    for file in ("mymodel.py", "data/answer.txt"):  # as git checks them out on Windows
        (other / file).write_bytes(Path(file).read_bytes().replace(b"\n", b"\r\n"))
    found = changes(record, other / "matrix.toml")
    assert (found.problem, list(found.absent)) == ("", ["scratch/weights.bin"])
    (other / "mymodel.py").unlink()
    assert changes(record, other / "matrix.toml").problem.endswith("mymodel.py")


@pytest.mark.parametrize("project", ["git"], indirect=True)
def test_committing_a_file_as_it_ran_changes_nothing(project):
    write("tests/test_new.py", "")
    record = ran()
    git("add", "--force", "tests/test_new.py", "scratch")
    assert not changes(record).problem
    git("add", write("unseen.txt", ""))
    assert changes(record).problem.endswith("unseen.txt")


@pytest.mark.parametrize(("folder", "suite"), [("ci", "../tests"), ("tests", "."), ("checks", ".")])
def test_a_matrix_in_a_subfolder_still_covers_the_project(project, folder, suite):
    write("checks/__init__.py", "")
    matrix = f"{folder}/matrix.toml"
    write(matrix, Path("matrix.toml").read_text().replace('["tests"]', f'["{suite}"]'))
    assert evidence(matrix).folder == Path.cwd()


@pytest.mark.parametrize("project", ["git"], indirect=True)
def test_a_tracked_file_counts_though_a_rule_ignores_it(project):
    git("add", "--force", write("data/golden.tmp", "1"))
    assert "data/golden.tmp" in ran().project_files


def test_what_any_cell_wrote_does_not_count(project):
    first = ran(written=["tests/test_generated.py"])
    second = ran(written=["tests/test_generated.py", "tests/last_run.txt"])
    assert not changes(second).problem
    assert not changes(first, others=[second]).problem


@pytest.mark.parametrize("file", ["data/answer.txt", "scratch/weights.bin", "tests/test_new.py"])
def test_an_edit_during_a_run_is_not_taken_for_the_runs_own(project, file):
    record = ran(during=lambda: write(file, "edited meanwhile"))
    assert changes(record).problem.endswith(file)


@pytest.mark.parametrize(
    ("file", "counts"),
    [
        ("mylib/new.py", True),
        ("mylib/table.csv", True),
        ("VERSION", True),
        ("run.log", False),
        ("artifacts/junit.xml", False),
        ("explanation/conv/reproduce.py", False),
        ("tests/report.xml", False),
    ],
)
def test_what_would_go_into_a_package_counts(project, file, counts):
    write("pyproject.toml", '[tool.setuptools.dynamic]\nversion.file = "VERSION"')
    for package in ("mylib", "tests"):
        write(f"{package}/__init__.py", "")
    record = ran(packages=["."], written=["mylib/cache.json"])
    write(file, "new")
    expected = f"the package under test has changed since it ran: {file}" if counts else ""
    assert changes(record, packages=["."]).problem == expected


def test_a_suite_that_is_given_through_a_link_is_in_its_real_project(project, tmp_path):
    (tmp_path / "link").symlink_to(Path.cwd())
    for base in (Path.cwd(), tmp_path / "elsewhere"):
        source = user_source([str(tmp_path / "link/tests")], base, "--suite")
        assert Evidence(load_matrix(), [source], []).folder == Path.cwd()


def test_a_link_that_loops_ends(project):
    Path("tests/up").symlink_to("..")
    Path("tests/dangling").symlink_to("nowhere")
    assert evidence().for_pytest == {"tests/test_model.py"}


def test_a_project_over_a_limit_proves_nothing(project, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(listing, "MAX_FILES", 0)
        record = ran()
    assert "more than the limit of 0 files" in changes(record).problem
    monkeypatch.setattr("paddle_matrix.project.evidence.MAX_UNTRACKED", 0)
    assert "over 0 files that git does not track" in changes(ran()).problem


SAVES = """
import paddle
def test_save():
    for name in ("jit", "predictor", "executor"):
        paddle.jit.save(paddle.nn.Linear(2, 2), f"scratch/{name}/net", [paddle.ones([2])])
    paddle.save({"w": paddle.ones([2])}, "scratch/net.pdparams")
    paddle.save({"w": paddle.ones([2])}, "scratch/net.safetensors", safetensors=True)
"""
LOADS = """
import json, pathlib, random, shutil, subprocess, paddle, mymodel
def test_model(cell, tmp_path):
    (tmp_path / "README.md").touch()
    shutil.rmtree(tmp_path)  # which names that file without its folder
    open("data/answer.txt", "a").close()
    assert mymodel.ANSWER == int(pathlib.Path("data/answer.txt").read_text())
    assert json.load(open("data/expected.json"))["status"] == "ok"
    subprocess.run(["cat", "weights.bin"], cwd="scratch", check=True)
    paddle.load("scratch/net.pdparams")
    paddle.jit.load("scratch/jit/net")
    from safetensors.numpy import load_file
    load_file("scratch/net.safetensors")
    paddle.inference.Config("scratch/predictor/net.json", "scratch/predictor/net.pdiparams")
    paddle.enable_static()
    paddle.static.load_inference_model("scratch/executor/net", paddle.static.Executor())
def test_writes():
    pathlib.Path("tests/last_run.txt").write_text(str(random.random()))
    pathlib.Path("generated.py").write_text(f"x = {random.random()}")
    import generated
    paddle.jit.save(paddle.nn.Linear(2, 2), "out/model", [paddle.ones([2])])
    paddle.jit.load("out/model")
"""


@pytest.mark.paddle
class TestRealRun:
    @pytest.fixture(scope="class")
    @classmethod
    def signed_off(cls, tmp_path_factory):
        folder = tmp_path_factory.mktemp("evidence")
        tracked = {"tests/test_model.py": LOADS, "out/model.pdiparams": "of an earlier run"}
        make_project(folder, with_git=True, **tracked)
        assert tool(folder, "run", AST, "--suite", write(folder / "save.py", SAVES)).status == 0
        for _ in range(2):
            assert (ran := tool(folder, "run", AST)).status == 0, ran
        return folder

    @pytest.fixture(autouse=True)
    def copy(self, signed_off, cli):
        shutil.copytree(signed_off, ".", dirs_exist_ok=True)

    def test_what_it_wrote_leaves_it_valid(self, cli):
        for file in ("tests/last_run.txt", "generated.py", "out/model.json", "out/model.pdiparams"):
            write(file, "by the next run")
        assert cli("signoff", "--policy", "one").status == 0
        assert "kept from an earlier run" in cli("run", AST, "--resume").err

    @pytest.mark.parametrize(
        "file",
        [
            *READ,
            "README.md",
            "scratch/net.pdparams",
            "scratch/net.safetensors",
            *(f"scratch/{name}/net.pdiparams" for name in ("jit", "predictor", "executor")),
        ],
    )
    def test_what_it_read_makes_it_stale(self, cli, file):
        write(file, "replaced")
        assert f"has changed since it ran: {file}" in cli("signoff", "--policy", "one").words
        assert file in cli("run", "--failed").err

    def test_absent_weights_are_recorded_by_hash_but_not_resumed(self, cli):
        weights = Path("scratch/jit/net.pdiparams")
        sha256 = hashlib.sha256(weights.read_bytes()).hexdigest()
        shutil.rmtree("scratch")
        signed = cli("signoff", "--policy", "one", "--format", "json").json
        assert signed["verdict"] == "approved"
        assert signed["absent_files"][str(weights)] == sha256
        assert cli("run", AST, "--resume").status == 1

    def test_a_waived_filter_does_not_waive_an_edit(self, cli):
        waiver = 'refusals = ["filtered"]\nowner = "a"\nreason = "b"\nexpires = 2999-01-01'
        edit("matrix.toml", "[policy.one]", f"[[waiver]]\ncells = {{}}\n{waiver}\n[policy.one]")
        cli("run", AST, "--suite", "tests/test_model.py", "--", "-k", "model")
        assert cli("signoff", "--policy", "one").status == 0
        write("mymodel.py", "ANSWER = 41")
        assert cli("signoff", "--policy", "one").status == 1
