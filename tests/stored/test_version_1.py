"""What users stored with the first release opens whole."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest

from support import AST, holds

STORED = Path(__file__).with_name("version_1")
LEGACY = "legacy-cpu-ast-3.3.1"


@pytest.fixture(autouse=True)
def project(cli):
    shutil.copytree(STORED, ".", dirs_exist_ok=True)


def stored(name):
    return json.loads((STORED / name).read_text())


def outcomes(grid, prefix):
    return {t["id"]: t["outcomes"] for t in grid["tests"] if t["id"].startswith(prefix)}


def test_the_matrix_gives_the_same_cells(cli):
    cells = cli("list", "--json").json
    assert [cell["id"] for cell in cells if cell["supported"]] == [
        "legacy-cpu-ast-2.6.2",
        "legacy-cuda-ast-2.6.2",
        AST,
        LEGACY,
        "pir-cuda-ast-3.3.1",
        "legacy-cuda-ast-3.3.1",
    ]


def test_the_results_give_the_same_grid(cli):
    ran = cli("grid", "--format", "json")
    assert ran.statuses[LEGACY] == "missing"  # from the plan inside the results
    assert holds(ran.json, stored("grid.json"))


def test_the_results_keep_their_exchange_table(cli):
    rows = [line.split() for line in cli("grid").out.splitlines() if line.startswith(f"{AST}  ")]
    assert [row[1:] for row in rows] == [
        ["0/5iw", "5/5"],
        ["0/5iw", "5/5"],
        ["2/5w", "5/5"],
        ["2/5w", "4/5k"],
    ]


@pytest.mark.parametrize("baseline", ["grid.json", "signoff/grid.json"])
def test_a_grid_is_a_baseline(cli, baseline):
    assert cli("grid", "--baseline", baseline, "--format", "json").json["changes"] == []
    shutil.rmtree("results/exchange")
    changes = cli("grid", "--baseline", baseline, "--format", "json").json["changes"]
    gone = outcomes(stored(baseline), "suites/jobs/")
    assert {(each["kind"], each["test"]) for each in changes} == {("vanished", t) for t in gone}


def test_a_sign_off_record_keeps_its_fields(cli):
    old = stored("signoff/signoff.json")
    new = cli("signoff", "--policy", "cpu", "--format", "json").json
    assert new.keys() >= old.keys()
    for key in ("schema", "verdict", "release", "policy", "waivers", "known_issues", "cells"):
        assert holds(new[key], old[key]), key


def test_its_checksums_let_a_new_record_take_its_place(cli):
    def checksums():
        lines = Path("signoff/SHA256SUMS").read_text().splitlines()
        return dict(line.split()[::-1] for line in lines)

    old = checksums()
    assert cli("signoff", "--policy", "cpu", "-o", "signoff").status == 1
    new = {name: hashlib.sha256(Path("signoff", name).read_bytes()).hexdigest() for name in old}
    assert checksums() == new != old


@pytest.mark.paddle
def test_the_known_issues_give_the_same_outcomes(cli, hang_at):
    hang_at("call")
    assert cli("run", AST, "--results", "new", "--", "-k", "not flaky").status
    old = outcomes(stored("grid.json"), "checks/")
    del old["checks/test_sample.py::test_flaky"]
    assert outcomes(cli("grid", "new", "--format", "json").json, "") == old


@pytest.mark.paddle
def test_the_archive_gives_the_same_outcomes(cli):
    assert cli("exchange", AST, "--archive", "models", "--read-only", "--results", "n").status == 0
    new = cli("grid", "n", "--format", "json").json
    assert outcomes(new, "") == outcomes(stored("grid.json"), "suites/jobs/")
