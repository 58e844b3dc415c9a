"""The project's own packages, installed beside a real Paddle."""

import json
import shutil
from pathlib import Path

import pytest

from paddle_matrix.config.packages import LocalEntry, local_entry
from paddle_matrix.errors import UsageError
from paddle_matrix.project.under_test import UnderTest
from support import AST, edit, git, make_wheel, one_cell_project, write

PYPROJECT = """
    [project]
    name = "mylib"
    version = "1.0"
    dependencies = ["paddlepaddle==2.6.2"]
    optional-dependencies.test = ["six"]
    """
TEST = """
    import mylib, numpy, paddle
    def test_answer():
        assert (mylib.ANSWER, paddle.__version__, numpy.__version__) == (42, "3.3.1", "2.4.6")
    """


@pytest.mark.parametrize(
    ("written", "entry"),
    [
        (".", LocalEntry(".")),
        (".[test]", LocalEntry(".", extras="[test]")),
        ("-e .", LocalEntry(".")),
        ("mylib[a,b] @ .", LocalEntry(".", name="mylib", extras="[a,b]")),
        ("mylib @ file:///my%20lib", LocalEntry("/my lib", name="mylib")),
        ("a-1-py3-none-any.whl", LocalEntry("a-1-py3-none-any.whl")),
        ("libs/a ; os_name == 'nt'", LocalEntry("libs/a", marker="os_name == 'nt'")),
        ("-r my requirements.txt", LocalEntry("my requirements.txt", is_requirements=True)),
        ("numpy==2.4.6; python_version >= '3.11'", None),
        ("mylib[test]", None),
        ("mylib @ git+https://example.org/a.git@v1", None),
        ("-e git+https://example.org/a.git#egg=a", None),
        ("--index-url=https://example.org/simple", None),
    ],
)
def test_what_names_a_file_of_the_project(written, entry):
    assert local_entry(written) == entry


@pytest.fixture
def project(cli, tmp_path, monkeypatch):
    def make(*packages):
        one_cell_project(tmp_path / "my project")
        monkeypatch.chdir("my project")
        edit("matrix.toml", "packages = [\n", f"packages = [{json.dumps(packages)[1:-1]},\n")
        write("pyproject.toml", PYPROJECT)
        write("src/mylib/__init__.py", "from mylib.answer import ANSWER")
        write("src/mylib/answer.py", "ANSWER = 42")
        write("tests/test_mylib.py", TEST)

    return make


def record():
    return json.loads(Path("results", AST, "cell.json").read_text())


@pytest.mark.parametrize(
    ("entry", "complaint"),
    [
        ("./nowhere", "does not exist"),
        ("./tests", "has no pyproject.toml or setup.py"),
        ("-r nowhere.txt", "does not exist"),
        ("-r loop.txt", "included over 20 deep"),
    ],
)
def test_an_entry_that_leads_nowhere_names_the_file_and_the_key(project, entry, complaint):
    project(entry)
    write("loop.txt", "-r loop.txt")
    with pytest.raises(UsageError, match=f"matrix.toml: packages: '{entry}': .*{complaint}"):
        UnderTest([entry], Path("matrix.toml"))


@pytest.mark.parametrize("file", ["requirements/base.txt", "requirements/pins.txt", "src/new.py"])
def test_a_requirements_file_changes_with_all_that_it_names(project, file):
    project("-r requirements/all.txt")
    write("requirements/all.txt", "-r base.txt\n-c pins.txt\n")
    write("requirements/base.txt", "-e .")
    write("requirements/pins.txt", "six<2")
    write(".gitignore", "requirements/")  # or they would count as the package's files

    def hashes():
        return UnderTest(["-r requirements/all.txt"], Path("matrix.toml")).hashes

    before = hashes()
    write(file, "six")
    assert hashes() != before


@pytest.mark.paddle
def test_it_is_rebuilt_when_its_source_changes_in_the_same_paddle_environment(cli, project):
    project("mylib @ .")
    assert cli("run", AST).status == 0
    first = record()
    assert len(first["under_test"]["mylib @ ."]) == 64
    assert first["packages"]["mylib"] == "1.0"
    assert not {"build", "mylib.egg-info"} & {path.name for path in Path().rglob("*")}
    assert "installing" not in cli("run", AST).err
    assert cli("signoff", "--policy", "one").status == 0

    Path("src/mylib/answer.py").unlink()
    assert "the package under test has changed" in cli("signoff", "--policy", "one").words
    assert "No module named 'mylib.answer'" in cli("run", AST, "--resume").words
    assert record()["observed"]["module"] == first["observed"]["module"]
    assert not Path(first["python"]).exists()  # the earlier build takes no room

    shutil.rmtree("src")
    assert cli("run", AST).status == 1


@pytest.mark.paddle
def test_a_wheel_that_is_rebuilt_under_its_name_is_installed_again(cli, project):
    project("dist/mylib-1.0-py3-none-any.whl")
    write(".gitignore", "dist/")
    for answer, status in ((42, 0), (41, 1)):
        make_wheel("dist", "mylib", code=f"ANSWER = {answer}")
        assert cli("signoff", "--policy", "one").status != 0
        assert cli("run", AST, "--resume").status == status


@pytest.mark.paddle
@pytest.mark.parametrize("entry", [".[test]", "-r requirements.txt"])
def test_extras_and_requirements_are_found_from_the_matrix_file(cli, project, monkeypatch, entry):
    project(entry)
    lines = "# pinned\r\nsix \\\r\n  >=1  # why\r\npaddlepaddle-gpu==2.6.2\r\n-e .\r\n"
    Path("requirements.txt").write_text(lines, encoding="utf-16")
    monkeypatch.chdir("..")
    ran = cli("run", AST, "--matrix", "my project/matrix.toml")
    assert ran.status == 0, ran
    assert "six" in record()["packages"]
    assert "paddlepaddle-gpu" not in record()["packages"]


@pytest.mark.paddle
def test_the_results_are_not_taken_for_a_part_of_a_flat_layout(cli, project):
    project(".")
    Path("src/mylib").rename("mylib")
    Path("src").rmdir()
    ran = cli("run", AST)
    assert ran.status == 0, ran


@pytest.mark.paddle
def test_a_project_cannot_undo_the_matrixs_pins(cli, project):
    project("-r requirements.txt")
    write("requirements.txt", "numpy<2")
    assert cli("run", AST).status == 1
    assert record()["status"] == "broken"
    assert "numpy==2.4.6" in record()["reason"].replace("{python_full_version >= '3.11'}", "")


@pytest.mark.paddle
def test_a_tagged_checkout_builds_as_it_is_though_it_is_named_twice(cli, project):
    project(".[test]", "-r requirements.txt")
    backend = 'requires = ["hatchling", "hatch-vcs"]\nbuild-backend = "hatchling.build"'
    scheme = f'[build-system]\n{backend}\n[tool.hatch.version]\nsource = "vcs"\n[project]'
    edit("pyproject.toml", "[project]", scheme)
    edit("pyproject.toml", 'version = "1.0"', 'dynamic = ["version"]\nreadme = "README.md"')
    for name, text in {"README.md": "", ".vscode/a.json": "{}", "requirements.txt": "-e ."}.items():
        write(name, text)
    edit("pyproject.toml", '2.6.2"]', '2.6.2", "numpy"]')  # of which it gets the matrix's version
    for command in ("init", "add .", "commit -m start", "tag v1.2"):
        git(*command.split())
    ran = cli("run", AST)
    assert ran.status == 0, ran
    assert record()["packages"]["mylib"] == "1.2"
