"""What users stored with the second release opens whole."""

import json
import shutil
from pathlib import Path

import pytest

from paddle_matrix.commands.kept import kept_export
from paddle_matrix.commands.options import CellOptions
from paddle_matrix.config.matrix import load_matrix
from support import AST, holds

RED = "checks/test_sample.py::test_wrong_numbers"


@pytest.fixture(autouse=True)
def project(cli):
    shutil.copytree(Path(__file__).with_name("version_2"), ".", dirs_exist_ok=True)


def test_the_results_give_the_same_grid(cli):
    assert holds(cli("grid", "--format", "json").json, json.loads(Path("grid.json").read_text()))


def test_an_export_that_was_kept_among_the_results_is_found(tmp_path):
    kept = kept_export(RED, load_matrix().by_id[AST], CellOptions(), tmp_path)
    assert (kept.loader, len(kept.inputs)) == ("jit", 1)
    assert kept.prefix.with_suffix(".pdiparams").is_file()


def test_sign_off_wants_them_run_again_and_replaces_its_old_record(cli):
    assert cli("signoff", "--policy", "cpu", "-o", "signoff").status == 1
    refusals = json.loads(Path("signoff/signoff.json").read_text())["refusals"]
    assert {each["kind"] for each in refusals} == {"evidence", "failed"}


def test_a_run_replaces_them_and_takes_the_weights_out(cli):
    unsupported = "pir-cpu-ast-2.6.2"
    Path("results", AST).rename(f"results/{unsupported}")
    assert cli("run", unsupported).status == 1
    assert cli("grid", "--format", "json").statuses == {unsupported: "unsupported"}
    assert not list(Path("results").rglob("*.pdiparams"))
