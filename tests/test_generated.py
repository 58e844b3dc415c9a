"""What is written in two places has to agree."""

import configparser
import tomllib

import nox
import pytest

from paddle_matrix.scaffold import PIPELINES, fill
from support import ROOT


@pytest.mark.parametrize(
    ("command", "file"),
    [("schema", "docs/matrix.schema.json"), ("known-issues", "docs/known-issues.md")],
)
def test_generated_docs_are_current(cli, command, file):
    assert (ROOT / file).read_text() == cli(command).out, f"paddle-matrix {command} > {file}"


@pytest.mark.parametrize(("file", "template"), PIPELINES.values())
def test_the_projects_pipelines_are_those_that_init_writes(file, template):
    assert (ROOT / file).read_text() == fill(template, ".")


def test_nox_and_tox_ask_for_the_packages_dependencies():
    wanted = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert nox.project.load_toml(ROOT / "noxfile.py")["dependencies"][1:] == wanted
    tox = configparser.ConfigParser()
    tox.read(ROOT / "tox.ini")
    assert tox["tox"]["requires"].split()[1:] == wanted
