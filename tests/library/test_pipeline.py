"""A library's pipelines, rehearsed on real Paddle: a push, pull requests and a nightly."""

import json
import os
import shlex

import numpy as np
import pytest

from ci.services import GitHub, GitLab
from envs.serving import serving
from library.sample import (
    CHECKPOINT_TEST,
    LIBRARY,
    commit,
    forget_the_old_format,
    make_library,
    real_environments,
)
from paddle_matrix.envs.store import CACHE_VARIABLE
from support import AST, OLD, TOOL, tool, tool_env, write

pytestmark = pytest.mark.paddle

TESTS = f"""{CHECKPOINT_TEST}
    def test_slow():
        import layout
        assert layout.ORDER == "rows"
    """
SETTINGS = '[exchange]\nsuites = ["tests"]\n[quick]\npytest_args = ["-k", "not slow"]'


class Run:
    def __init__(self, service, event, cells="matrix"):
        service.log = ""
        service.start({"PADDLE_MATRIX_CELLS": cells}, event)
        self.is_green, self.jobs, self.log = service.run(), list(service.finished), service.log
        self.report = service.artifacts["report"]
        self.summary = service.summary.read_text() if isinstance(service, GitHub) else ""
        self.uploads = service.uploads()

    def read(self, name):
        [file] = self.report.rglob(name)
        return json.loads(file.read_text())


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    project = make_library(folder / "project", TESTS, dependencies=["layout"], add=SETTINGS)
    write(folder / "bin/python", "#!/bin/sh").chmod(0o755)  # for pip, as the tool is there
    write(folder / "bin/paddle-matrix", f'#!/bin/sh\nexec {shlex.join(TOOL)} "$@"').chmod(0o755)
    env = tool_env(PATH=f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}")
    env.pop(CACHE_VARIABLE, None)
    with serving(folder / "index") as index:
        index.publish("layout", "1.0", code='ORDER = "rows"')
        env |= {"UV_DEFAULT_INDEX": index.url, "NO_PROXY": "127.0.0.1", "UV_NO_CONFIG": "1"}
        environments = list(real_environments())
        hub, lab = (
            service(project, tmp_path_factory.mktemp("service"), env, environments)
            for service in (GitHub, GitLab)
        )
        found = {"project": project, "push": Run(hub, "push")}
        index.publish("layout", "2.0", code='ORDER = "columns"')
        found["nightly"] = Run(hub, "schedule", AST)
        found["merge request"] = Run(lab, "pull_request")
        results = [kept for job, kept in lab.artifacts.items() if " " in job]
        found["whole"] = tool(project, "signoff", *results, "--format", "json")
        found["line"] = forget_the_old_format(project)
        commit(project)
        found["broken"] = Run(hub, "pull_request")
    return found


def test_a_push_is_approved_as_the_library_on_both_releases(runs):
    push = runs["push"]
    assert push.is_green, push.log
    record = push.read("signoff.json")
    assert (record["plan"], record["releases"]) == ("whole", ["2.6.2", "3.3.1"])
    library = record["library"]
    assert (library["packages"], library["uncommitted"]) == ({"mylib": "1.0"}, False)
    said = f"APPROVED: mylib 1.0 (commit {library['commit'][:12]}) on Paddle 2.6.2, 3.3.1 under"
    assert said in push.log


@pytest.mark.parametrize("run", ["merge request", "broken"])
def test_a_pull_request_runs_only_the_librarys_quick_tests(runs, run):
    jobs = [job for job in runs[run].jobs if job != "plan"]
    assert jobs == ["run cpu-2.6.2", "run cpu-3.3.1", "exchange cpu-all", "report"]
    tests = {each["id"] for each in runs[run].read("signoff/grid.json")["tests"]}
    own = ["checkpoint", "test_builds", "test_loads", *(f"test_loads[@{e}]" for e in (OLD, AST))]
    assert tests == {f"tests/test_files.py::{name}" for name in own}


def test_its_record_says_so_and_the_whole_plan_refuses_it(runs):
    assert runs["merge request"].is_green, runs["merge request"].log
    assert runs["merge request"].read("signoff.json")["plan"] == "quick"
    refusals = {(each["kind"], each["problem"]) for each in runs["whole"].json["refusals"]}
    assert refusals == {
        ("evidence", "it ran the quick plan, and this sign-off is for the whole one")
    }


def test_a_break_of_the_old_format_is_red_on_its_line(runs):
    broken = runs["broken"]
    [annotation] = [line for line in broken.log.splitlines() if line.startswith("::error")]
    assert not broken.is_green
    assert annotation.startswith(
        f"::error file={LIBRARY},line={runs['line']},title=failed in {AST}"
    )
    assert f"test_loads[@{OLD}]" in annotation
    assert "E   AssertionError: unknown format" in broken.summary
    assert "| E   AssertionError: unknown format" in broken.log
    assert "0 vanished" in broken.summary


def test_a_new_dependency_turns_the_nightly_red_and_is_named(runs):
    nightly = runs["nightly"]
    assert not nightly.is_green
    said = nightly.summary.replace("&gt;", ">")
    assert f"Packages changed since the last green run of {AST}: layout 1.0 -> 2.0." in said
    assert "Packages changed: layout 1.0 -> 2.0." in said  # in the history


def test_the_librarys_files_stay_on_the_runner(runs):
    uploads = runs["broken"].uploads | runs["merge request"].uploads
    assert any("exchange" in name and name.endswith("junit.xml") for name in uploads)
    weights = np.full(2, 0.7316284, "float32").tobytes()
    assert [name for name, data in uploads.items() if weights in data] == []
