"""Both pipelines as `init` writes them, on real Paddle: a lost job, its re-run, and a red run."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest

from ci.planted import TOKEN, TRACES, VARIABLES, plant_project
from ci.services import GitHub, GitLab, Service
from envs.serving import serving
from paddle_matrix.config.matrix import load_matrix
from paddle_matrix.envs.store import CACHE_VARIABLE, EnvironmentStore
from support import AST, ROOT

pytestmark = pytest.mark.paddle

OLDER = "pir-cpu-ast-3.2.2"
PASSED = {"suites": "passed", "exchange": "passed", "census": "passed"}


@dataclass
class Attempt:
    is_green: bool
    report: Path

    @property
    def grid(self):
        return json.loads(max(self.report.rglob("history/*.json")).read_text())

    @property
    def record(self):
        [file] = self.report.rglob("signoff/grid.json")
        return json.loads(file.read_text())


def kinds_in(grid):
    return {cell["id"]: cell["kinds"] for cell in grid["cells"]}


@dataclass
class Rehearsal:
    service: Service
    lost: Attempt
    again: Attempt
    red: Attempt


def real_environment():
    cell = load_matrix(ROOT / "matrix.toml").by_id[AST]
    with EnvironmentStore().use_any(cell.wheels, print) as environment:
        return environment.path


@pytest.fixture(scope="module")
def planted_project(installed, tmp_path_factory):
    """With the variables of its runners. Its indexes answer while the tests last."""
    folder, path = tmp_path_factory.mktemp("planted"), f"{TOKEN}/simple/"
    with serving(folder / "index", path) as index, serving(folder / "index", path) as refusing:
        refusing.refusal = 403
        plant_project(folder / "project", installed, index, refusing)
        (folder / "work").mkdir()
        env = {name: value for name, value in installed.env.items() if name != CACHE_VARIABLE}
        env |= VARIABLES | {"COLOUR": "green", "SHARED_WORK": str(folder / "work")}
        env["CORE"] = str(max(os.sched_getaffinity(0)))
        env |= {"UV_DEFAULT_INDEX": index.url, "NO_PROXY": "127.0.0.1", "UV_NO_CONFIG": "1"}
        yield folder / "project", env


@pytest.fixture(scope="module", params=[GitHub, GitLab], ids=lambda service: service.__name__)
def rehearsal(request, planted_project, tmp_path_factory):
    project, env = planted_project
    service = request.param(project, tmp_path_factory.mktemp("service"), env, [real_environment()])

    def attempt(*lose):
        is_green = service.run(lose)
        assert "report" in service.artifacts, service.log
        return Attempt(is_green, service.artifacts["report"])

    service.start({"PADDLE_MATRIX_CELLS": f"{AST} pir-cuda"})
    # The policy asks for no census, so only the plan can notice that its job was lost.
    lost, again = attempt("census *"), attempt()
    # Two tests fail, a wheel holds no Paddle, an index refuses, and the other jobs are lost.
    service.env["COLOUR"] = "red"
    service.start({"PADDLE_MATRIX_CELLS": f"{OLDER} {AST} pir-npu-ast-*"})
    red = attempt("run cpu-3.2.2", "write *", "read *", "census *")
    return Rehearsal(service, lost, again, red)


def test_a_lost_job_is_red(rehearsal):
    service, lost = rehearsal.service, rehearsal.lost
    kinds = {AST: PASSED | {"census": "missing"}}
    assert (lost.is_green, kinds_in(lost.grid)) == (False, kinds), service.log
    assert kinds_in(rehearsal.red.record)[OLDER]["suites"] == "missing"
    assert list(lost.report.rglob("grid.html"))
    if isinstance(service, GitHub):
        assert f"::error title=missing%3A {AST}::" in service.log
        assert "NOT GREEN" in service.summary.read_text()


def test_a_lost_job_is_green_once_it_has_run_again(rehearsal):
    service, again = rehearsal.service, rehearsal.again
    every = {AST: PASSED}
    assert (again.is_green, kinds_in(again.grid)) == (True, every), service.log
    assert kinds_in(again.record) == every


def test_the_second_report_stands_on_the_first(rehearsal):
    [page] = rehearsal.again.report.rglob("history.html")
    assert "the latest of 2 runs" in page.read_text()
    assert len(list(page.parent.glob("history/*.json"))) == 2
    assert "Changes from .paddle-matrix/history/" in (page.parent / "grid.html").read_text()


def test_failing_tests_are_red(rehearsal):
    service, red = rehearsal.service, rehearsal.red
    failed = [e["id"] for e in red.grid["tests"] if e["outcomes"].get(AST) == "failed"]
    names = sorted(each.rpartition("::")[2] for each in failed)
    assert (red.is_green, names) == (False, ["test_my_layer", "test_my_variables"]), service.log


def test_no_job_writes_among_the_projects_files(rehearsal):
    assert rehearsal.service.touched == set()


def test_the_uploads_have_the_places_where_a_secret_would_show(rehearsal):
    """Or the next test could pass by looking at nothing."""
    uploads = rehearsal.service.uploads()
    places = [
        ("artifact", "junit.xml", b"Logging in with"),
        ("artifact", "junit.xml", b"'DB_DSN': '"),
        ("artifact", "cell.json", b'"http://127.0.0.1:'),
        ("artifact", "output.log", b"(http://"),
        ("artifact", "inputs-0.npz/arr_0.npy", b"NUMPY"),
        ("cache", ".json", b"test_my_"),
    ]
    if isinstance(rehearsal.service, GitHub):
        places += [("step summary", ".md", b"test_my_")]
    else:
        places += [("junit report", ".xml", b"test_my_")]
    for way, ending, text in places:
        files = [v for k, v in uploads.items() if k.startswith(way) and k.endswith(ending)]
        assert any(text in data for data in files), (way, ending, text)


@pytest.mark.parametrize("planted", TRACES)
def test_nothing_private_is_uploaded(rehearsal, planted):
    uploads = rehearsal.service.uploads()
    leaks = [name for name, data in uploads.items() if any(t in data for t in TRACES[planted])]
    assert leaks == [], "\n".join(leaks)
