"""pytest-cov's data, kept for each cell through a crash."""

import json

import pytest

from library.sample import LIBRARY, make_library
from support import AST, SOT, edit, process, tool

pytestmark = pytest.mark.paddle

# The first test works only once, so its lines cannot come from the run that follows the crash.
TESTS = """
    import os, pathlib, mylib

    def test_before(cell, tmp_path):
        if cell.graph == "ast" and not pathlib.Path("ran").exists():
            pathlib.Path("ran").touch()
            mylib.save(mylib.build(), tmp_path)

    def test_crash(cell):
        if cell.graph == "ast":
            os.abort()
    """


def test_each_cell_keeps_its_coverage_through_a_crash(tmp_path):
    make_library(
        tmp_path, TESTS, dependencies=["pytest-cov"], add="[graph.sot]\nfull_graph = false"
    )
    arguments = 'pytest_args = ["--cov=mylib", "--cov-report=xml", "--cov-report=json"]'
    edit(tmp_path / "matrix.toml", "pytest_args = []", arguments)
    ran = tool(tmp_path, "run", "pir-cpu", "-j", "2")
    statuses = tool(tmp_path, "grid", "--format", "json").statuses
    assert statuses == {AST: "failed", SOT: "passed"}, ran

    def covered(file):
        return json.loads(file.read_text())["files"][LIBRARY]["summary"]["covered_lines"]

    folders = [tmp_path / "results" / cell / "cell-coverage" for cell in (AST, SOT)]
    assert [covered(folder / "coverage.json") for folder in folders] == [9, 5]
    assert all((folder / "coverage.xml").is_file() for folder in folders)
    assert not list(tmp_path.glob("*coverage*"))
    python = json.loads((tmp_path / "results" / AST / "cell.json").read_text())["python"]
    for words in (["combine", "--keep", *folders], ["json"]):
        assert process([python, "-m", "coverage", *words], tmp_path).status == 0
    assert covered(tmp_path / "coverage.json") == 9
