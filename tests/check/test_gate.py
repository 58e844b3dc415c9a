"""`--from` and `--to`, and a check as evidence for the grid, the history and a sign-off."""

import json
import os
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest

from ci.services import GitHub, GitLab
from library.sample import commit, real_environments
from models.planted import files_that_hold_any
from paddle_matrix.envs.store import CACHE_VARIABLE
from support import AST, OLD, TOOL, edit, git, tool_env, write, write_matrix

pytestmark = pytest.mark.paddle

JSON = ("--format", "json")
UPGRADE = ("--from", "2.6", "--to", "3.3")
ENTRY = '[[check]]\nmodel = "{}"\non = ["3.3"]\n'


def verdicts(ran):
    return {(e["model"], e["loader"]): e["verdict"] for e in ran.json["upgrade"]}


def test_an_upgrade_opens_with_a_line_for_each_model(cli, models):
    given = ["legacy/conv", "legacy/pool", "legacy/outputs/nothing", *UPGRADE]
    ran = cli("check", *given, "--loader", "jit", "--loader", "predictor-onednn")
    assert ran.out.splitlines()[:3] == [
        "conv, from 2.6.2 to 3.3.1: breaks through jit; is safe through predictor-onednn.",
        "pool, from 2.6.2 to 3.3.1: breaks through jit; "
        "was already broken through predictor-onednn.",
        "outputs, from 2.6.2 to 3.3.1: breaks through jit; is unproved through predictor-onednn.",
    ]
    assert ran.words.endswith(
        "NOT SAFE to upgrade from Paddle 2.6.2 to 3.3.1: of 3 models, 3 break"
    )


def test_only_all_safe_is_green(cli, models):
    given = ["legacy/leaky", *UPGRADE, "--loader", "predictor-onednn"]
    ran = cli("check", *given, *JSON)
    assert (ran.status, ran.json["reference"]) == (0, f"{OLD}:jit")
    assert verdicts(ran) == {("legacy/leaky/model", "predictor-onednn"): "safe"}
    ran = cli("check", *given, "--loader", "predictor-paddlex", *JSON)
    assert (ran.status, [*verdicts(ran).values()]) == (1, ["safe", "breaks"])
    assert cli("check", *given, "--loader", "predictor-paddlex", "-o", "page.html").status == 1
    page = Path("page.html").read_text()
    assert (
        page.index("NOT SAFE to upgrade") < page.index("Breaks (crashed)") < page.index("SIGSEGV")
    )


def test_an_upgrade_that_mends_a_loader_is_safe(cli, models):
    write("old.py", "import paddle\ndef configure(config):\n    assert paddle.__version__ > '3'\n")
    ran = cli("check", "legacy/conv", *UPGRADE, "--loader=predictor-custom", "--predictor=old.py")
    assert (ran.status, "It mends predictor-custom." in ran.words) == (0, True), ran


def test_a_model_that_the_old_release_cannot_read_is_unproved(cli, models):
    ran = cli("check", "pir/conv", *UPGRADE, *JSON)
    assert (ran.status, set(verdicts(ran).values())) == (1, {"unproved"})


@pytest.fixture
def project(cli, models):
    """With one cell, whose suite is green."""

    def set_up(*entries, policy="check = true"):
        Path("models").mkdir()
        for name in ("conv", "pool"):
            shutil.copytree(f"pir/{name}", f"models/{name}")
        write("checks/test_nothing.py", "def test_passes():\n    assert True\n")
        cells = '{ ir = "pir", device = "cpu", graph = "ast", paddle = "newest" }'
        own = f"[policy.own]\ncells = {cells}\n"
        write_matrix(
            change={'suites = ["builtin"]': 'suites = ["checks"]'},
            add="\n".join([own + policy, *entries]),
        )
        assert cli("run", AST).status == 0

    return set_up


def refusals(cli, *paths):
    ran = cli("signoff", *paths, "--policy", "own", *JSON)
    found = [(each["kind"], each["problem"]) for each in ran.json["refusals"]]
    assert ran.status == bool(found)
    return found


def test_a_required_check_is_tied_to_its_entry_and_its_files(cli, project):
    project(ENTRY.format("models/conv"))
    assert [kind for kind, _ in refusals(cli)] == ["missing"]
    assert cli("check", "--loader", "jit").status == 0
    assert [kind for kind, _ in refusals(cli)] == ["missing", "filtered"]
    assert cli("check").status == 0
    assert refusals(cli) == []
    record = cli("signoff", "--policy", "own", *JSON).json
    assert [*record["models"]] == [f"models/conv/inference.{e}" for e in ("json", "pdiparams")]
    weights = Path("models/conv/inference.pdiparams")
    weights.write_bytes(weights.read_bytes()[:-1] + b"\x01")
    assert refusals(cli) == [("evidence", f"the model has changed since it was checked: {weights}")]
    shutil.rmtree("models/conv")
    assert "no exported model is there" in refusals(cli)[0][1]


def test_a_red_check_refuses_whatever_the_policy_requires(cli, project):
    project(policy="")
    assert cli("check", "models/pool", "--on", AST, "-o", "check.xml").status == 1
    assert refusals(cli) == []
    assert "this check is not green" in refusals(cli, "results", "check.xml")[0][1]
    cli("grid", "-o", "runs/1.json")
    assert cli("check", "legacy/pool", "--on", "2.6", "--results", "results").status == 1
    assert [kind for kind, _ in refusals(cli)] == ["failed"]
    assert cli("grid", "-o", "runs/2.json").status == 1
    [trend] = cli("history", "runs", *JSON).json["tests"]
    assert (trend["id"], trend["cell"]) == ("legacy/pool/model::predictor-onednn", OLD)


def test_a_stored_check_holds_none_of_the_users_numbers(cli, models):
    given = ["pir/planted/softplus", "--on", AST, "--input", "x=pir/planted/x.npy"]
    Path("live").mkdir()
    assert cli("check", *given, "--results", "results", "-o", "live/check.xml").status == 1
    assert files_that_hold_any(Path("live")) == {"check.xml"}
    assert files_that_hold_any(Path("results")) == set()


def test_init_gives_each_export_releases_that_read_it(cli, exported):
    for name, source in {"new": "pir-3.3.1", "old": "legacy-2.6.2", "ignored": "pir-3.3.1"}.items():
        shutil.copytree(exported / source / "conv", f"models/{name}")
    shutil.copytree("models/new", "models/3.1")
    edit("models/3.1/inference.json", '"version":4', '"version":2')
    git("init")
    write(".gitignore", "ignored/\n")
    assert "No [[check]] entry for models/ignored" in cli("init").err
    matrix = tomllib.loads(Path("matrix.toml").read_text())
    assert matrix["check"] == [
        {"model": "models/3.1/inference.json", "from": "3.2.2", "to": "3.3.1"},
        {"model": "models/new/inference.json", "on": ["3.3.1"]},
        {
            **{"model": "models/old/inference.pdmodel", "from": "2.6.2", "to": "3.3.1"},
            "loader": ["predictor", "predictor-onednn"],
        },
    ]
    assert all(policy["check"] for policy in matrix["policy"].values())
    assert (
        f"{OLD} {AST.replace('3.3.1', '3.2.2')} {AST}"
        in cli("plan", "--ci=github", "--outputs").out
    )
    Path("matrix.toml").unlink()
    assert cli("init", "--full").status == cli("list").status == 0
    assert tomllib.loads(Path("matrix.toml").read_text())["check"] == matrix["check"]


@pytest.mark.parametrize("service", [GitHub, GitLab])
def test_a_pipeline_is_refused_while_one_model_breaks(cli, exported, tmp_path_factory, service):
    folder = tmp_path_factory.mktemp("service")
    for name in ("conv", "leaky"):
        shutil.copytree(exported / "pir-3.3.1" / name, f"models/{name}")
    assert cli("init", "--ci", service.__name__.lower()).status == 0
    write("paddle_suites/test_my_model.py", "def test_passes():\n    assert True\n")
    edit(
        "matrix.toml", 'cells = { device = "cpu" }', 'cells = { graph = "ast", paddle = "newest" }'
    )
    git("init")
    commit(Path.cwd())
    write(folder / "bin/python", "#!/bin/sh").chmod(0o755)  # for pip, as the tool is there
    write(folder / "bin/paddle-matrix", f'#!/bin/sh\nexec {shlex.join(TOOL)} "$@"').chmod(0o755)
    env = tool_env(PATH=f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}")
    env.pop(CACHE_VARIABLE, None)
    pipeline = service(Path.cwd(), folder, env, list(real_environments()))

    def record():
        pipeline.start({"PADDLE_MATRIX_CELLS": AST})
        is_green = pipeline.run()
        [file] = pipeline.artifacts["report"].rglob("signoff.json")
        return is_green, json.loads(file.read_text())

    is_green, refused = record()
    assert (is_green, [each["test"] for each in refused["refusals"]]) == (
        False,
        ["leaky::predictor-onednn"],
    ), pipeline.log
    for file in ("model.json", "model.pdiparams"):
        shutil.copy(exported / "pir-3.3.1/narrow" / file, "models/leaky")
    commit(Path.cwd())
    is_green, approved = record()
    assert (is_green, approved["verdict"]) == (True, "approved"), pipeline.log
    weights = Path("models/conv/inference.pdiparams").read_bytes()[-64:]
    assert [name for name, data in pipeline.uploads().items() if weights in data] == []
