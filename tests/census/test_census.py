"""`census` on real Paddle, a few cases at a time."""

import json
import shutil
import tomllib
from pathlib import Path

import pytest

from paddle_matrix.census.coverage import exclusions
from paddle_matrix.config.known_issues import known_issues_of
from paddle_matrix.config.matrix import load_matrix
from paddle_matrix.results.discovery import read_own_result
from support import AST, ROOT, SOT, edit, process, tool, write, write_matrix

OLD = "legacy-cpu-ast-2.6.2"
FEW = ["--", "-k", "softplus and not + and not complex and not computed"]
pytestmark = pytest.mark.paddle


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """A split run that also reads an older release, and keeps the exports."""
    folder = tmp_path_factory.mktemp("census")
    ran = tool(folder, "census", SOT, "--writer", OLD, "--archive", "models", "-j", "2", *FEW)
    assert ran.status == 0, ran
    return folder, ran, tool(folder, "grid", "--format", "json")


def test_each_case_goes_through_every_loader_and_the_promised_ones_of_a_writer(first):
    grid = first[2]
    outcomes = grid.outcomes()
    wrong = "test_case[softplus(x,2,1)-{}]"
    assert [outcomes[wrong.format(each)] for each in ("jit", "executor", "predictor")] == [
        "passed"
    ] * 3
    assert outcomes[wrong.format("predictor-onednn")] == "known"
    assert outcomes[wrong.format(f"predictor@{OLD}")] == "passed"
    assert outcomes[wrong.format(f"predictor-onednn@{OLD}")] == "known"
    assert wrong.format(f"jit@{OLD}") not in outcomes
    test = grid.test("test_case[softplus(x)-float64-jit]")
    about = {"calls": "softplus", "dtype": "float64", "operators": "data fetch softplus"}
    assert about.items() <= test["about"].items()
    assert grid.json["cells"][0]["kinds"] == {"census": "passed"}


def test_coverage_is_counted_from_the_exports(first):
    grid = first[2]
    operators, passes = grid.json["cells"][0]["coverage"].values()
    assert operators["covered"] == ["data", "fetch", "softplus"]
    assert "conv2d" in operators["neither"]
    assert any("adam" in names for names in operators["excluded"].values())
    assert "onednn_placement_pass" in passes["covered"]
    assert "conv2d_bias_fuse_pass" in passes["neither"]


def test_an_archive_holds_the_exports_and_outlives_its_writer(first, cli):
    models = Path(shutil.copytree(first[0] / "models", "models"))
    assert (models / "census" / AST / "softplus(x,2,1)" / "model.json").is_file()
    write_matrix(change={'[[release]]\nversion = "2.6.2"': '[[release]]\nversion = "2.6.0"'})
    assert cli("census", AST, "--writer", "*-2.6.2", "--archive", models, *FEW).status == 0
    assert cli("grid", "--format", "json").outcomes() == first[2].outcomes()  # whole, as split
    (models / "census" / OLD / "softplus(x)" / "model.pdmodel").write_bytes(b"other")
    ran = cli("census", AST, "--writer", OLD, "--archive", models, *FEW)
    assert ran.status == 2
    assert "model.pdmodel: does not match its checksum" in ran.err


def test_resume_keeps_a_result_only_for_the_same_writers(first, cli):
    shutil.copytree(first[0], ".", dirs_exist_ok=True)
    same = cli("census", AST, "--writer", OLD, "--archive", "models", "--resume", *FEW)
    assert (same.status, "kept from an earlier run" in same.err) == (0, True), same
    assert "kept from" not in cli("census", AST, "--resume", *FEW).err


def test_a_proposal_is_refused_until_it_is_completed_and_then_covers_just_its_failures(cli):
    picked = [
        "--",
        "-k",
        "(softplus or leaky_relu or isin) and not nhwc and not (+ and not conv2d+leaky)"
        " and not computed",
    ]
    ran = cli("census", AST, "--no-known-issues", *picked)
    assert ran.status == 1
    red = cli("grid", "--format", "json").outcomes()
    drafts = write(
        "drafts.toml", cli("known-issues", "--propose", "results", "--no-known-issues").out
    )
    issues = tomllib.loads(drafts.read_text())["issue"]
    assert {each["outcome"] for each in issues} == {"crashed", "failed"}
    assert [each["tests"] for each in issues if each.get("mismatch")] == [
        ["suites/jobs/census_cases.py::test_case[softplus(x,2,1)-predictor-onednn]"]
    ]
    [wrong] = [each for each in issues if each.get("mismatch")]
    [error] = (
        cli("grid", "--format", "json")
        .test(wrong["tests"][0].partition("::")[2])["largest_errors"]
        .values()
    )
    assert error < wrong["largest_error"] < error * 1.5
    refused = cli("known-issues", "--known-issues", drafts)
    assert (refused.status, "drafts.toml: issue[1].summary" in refused.err) == (2, True)

    edit(drafts, '= ""', '= "Words."')
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("paddle_matrix.resources.BUILTIN_ISSUES", ())
        assert cli("census", AST, "--known-issues", drafts, *picked).status == 0
        known = {test: "passed" if was == "passed" else "known" for test, was in red.items()}
        assert cli("grid", "--format", "json").outcomes() == known


def test_the_command_that_repeats_a_writers_test_runs(installed, tmp_path):
    test = f"suites/jobs/census_cases.py::test_case[softplus(x,2,1)-predictor-onednn@{OLD}]"
    command = ["paddle-matrix", "census", AST, "--writer", OLD, "--no-known-issues"]
    ran = process([*command, "--", "--only-test", test], tmp_path, installed.env)
    assert ran.status == 1, ran
    record = json.loads((tmp_path / "results/census" / AST / "cell.json").read_text())
    again = process(
        ["sh", "-c", f"{record['repeat']} --only-test '{test}'"], tmp_path, installed.env
    )
    assert (again.status, f"{AST}: 1 failed" in again.out) == (1, True), again


CHECKS = """
import json, os, pathlib, sys
import paddle, pytest
from cellkit import inventory
from cellkit.cases import CASES
from cellkit.cases.formula import BadCase, formulas
from cellkit.cases.variants import quick_variants, with_variants
from cellkit.tolerances import assert_runs_alike
from cellkit.exporting import Sample
from cellkit.tensors import normal

def only(line, **options):
    return list(formulas(line, **options).values())[-1]

@pytest.mark.parametrize("line", ["no_such(x)", "x * 0", "sqrt(x)"])
def test_a_case_that_eager_mode_cannot_run_at_home_is_an_error(line, cell, tmp_path):
    with pytest.raises(BadCase):
        only(line).export(cell, tmp_path / "model")
    with pytest.raises(pytest.skip.Exception, match="eager mode cannot do it"):
        only(line, home="2.6.2").export(cell, tmp_path / "model")

def test_a_constant_case_says_why(cell, tmp_path):
    samples = only("x * 0", constant="it is 0").export(cell, tmp_path / "model")
    assert [len(sample.inputs[0]) for sample in samples] == [2, 3, 2]

def test_a_name_has_the_calls_in_order():
    assert list(formulas("F.leaky_relu(F.conv2d(img, w(4, 4, 3, 3)), 0.1)  # f64")) == [
        "conv2d+leaky_relu(img,4x4x3x3,0.1)", "conv2d+leaky_relu(img,4x4x3x3,0.1)-float64"
    ]

def test_names_can_be_folders_on_every_system():
    assert len({name.lower() for name in CASES}) == len(CASES)
    assert not [name for name in CASES if len(name) > 200 or set(name) & set('/\\\\:*?"<>| ')]

def test_no_weight_is_0_or_1():
    layer = only("nn.BatchNorm2D(4)(F.conv2d(img, w(4, 4, 1, 1), w(4)))").layer()
    values = [each.numpy() for each in layer.state_dict().values()]
    assert len(values) == 6 and all(((each != 0) & (each != 1)).all() for each in values)

@pytest.mark.parametrize(
    ("dtype", "within", "beyond"),
    [("float64", 1e-13, 3e-8), ("float32", 1e-6, 1e-4), ("float16", 1e-3, 1e-2), ("int64", 0, 0.1)],
)
def test_each_dtype_has_its_tolerance(dtype, within, beyond):
    right = (normal(4, 6) * 100).astype(dtype)
    samples = [Sample([], [right])] * 2
    def off_by(share):
        return lambda inputs: [(right * (1 + share)).astype(dtype)]
    assert_runs_alike(off_by(within), samples, dtype, (1e-5, 1e-6))
    with pytest.raises(AssertionError, match="on run 1"):
        assert_runs_alike(off_by(beyond), samples, dtype, (1e-5, 1e-6))

def test_known_issues_name_real_cases():
    assert set(json.loads(pathlib.Path("listed.json").read_text())) <= set(with_variants())

def test_each_silent_fault_and_crash_has_a_case_in_the_suites():
    serious = json.loads(pathlib.Path("serious.json").read_text())
    quick = {name for name, case in CASES.items() if "suites" in case.tags} | {*quick_variants()}
    lacking = [issue for issue, cases in serious.items() if quick.isdisjoint(cases)]
    assert lacking == ["detached-value-overwritten"]  # a race, which would make every run differ

def test_what_is_excluded_for_its_kernel_has_none():
    kernels = paddle.base.core._get_registered_phi_kernels()
    names = json.loads(pathlib.Path("no_kernel.json").read_text())
    assert len(names) > 50 and not [name for name in names if name in kernels]

def test_a_new_operator_is_in_the_wheels_list(cell, monkeypatch):
    monkeypatch.setattr(paddle.base.core.pir.ops, "brand_new_", print, raising=False)
    assert {"brand_new", "while", "abs"} <= set(inventory.operators_of_wheel(cell))
"""


def test_the_table_and_its_data_from_inside_a_cell(cli):
    entries = known_issues_of(load_matrix(ROOT / "matrix.toml"))
    cases = [[case for each in e.issue.matchers for case in each.cases] for e in entries]
    listed = [case for own in cases for case in own]
    files = ("known_wrong.toml", "known_crashes.toml")
    serious = {
        entry.issue.id: own
        for entry, own in zip(entries, cases, strict=True)
        if entry.path.name in files
    }
    assert len(serious) > 40
    no_kernel = [
        name
        for each in exclusions()
        if each.reason == "It has no CPU kernel." and each.ir != "legacy"
        for name in each.operators.split()
    ]
    for name, data in {"listed": listed, "serious": serious, "no_kernel": no_kernel}.items():
        write(f"{name}.json", json.dumps(data))
    write("test_checks.py", CHECKS)
    ran = cli("run", AST, "--suite", "test_checks.py")
    assert ran.status == 0, ran
    assert set(cli("grid", "--format", "json").outcomes().values()) == {"passed"}


def test_onnx_skips_what_it_refuses_and_is_red_where_it_is_wrong(cli):
    names = ("tanh(x)", "cumprod(x,1)", "adaptive_avg_pool3d(vol,(2,3,1))")
    tests = [f"suites/jobs/census_cases.py::test_case[{name}-onnx]" for name in names]
    ran = cli("census", AST, "--loader", "onnx", "--", *(f"--only-test={each}" for each in tests))
    assert ran.status == 1, ran
    result = read_own_result(Path("results/census", AST))
    right, refused, wrong = (result.cases[test] for test in tests)
    assert (right.outcome, refused.outcome, wrong.failure.mismatch) == (
        "passed",
        "skipped",
        "values",
    )
    assert "unsupported operators" in refused.message
    assert "--loader onnx" in result.record.filters
