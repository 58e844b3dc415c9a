"""`check` on real exports: red on the wrong ones, and green on the sound ones."""

import json
from pathlib import Path

import numpy as np
import pytest

from support import AST, OLD, install_ocr_models, write

pytestmark = pytest.mark.paddle

JSON = ("--format", "json")
PREDICTORS = ("--loader", "predictor", "--loader", "predictor-onednn")


def test_the_reference_runs_no_passes_even_if_it_was_not_selected(cli, models):
    ran = cli("check", "legacy/shared", "--on", OLD, *PREDICTORS, *JSON)
    assert (ran.status, ran.json["reference"]) == (1, f"{OLD}:jit")
    assert ran.outcomes(OLD) == {"predictor": "failed", "predictor-onednn": "failed"}
    ran = cli("check", "legacy/shared", "--on", AST, *PREDICTORS, *JSON)
    assert ran.json["reference"] == f"{AST}:predictor-no-passes"
    assert set(ran.outcomes().values()) == {"failed"}


@pytest.mark.parametrize(
    "route",
    [("--loader", "predictor-no-passes"), ("--loader", "predictor", "--reference", "{}:predictor")],
)
def test_a_route_is_never_its_own_proof(cli, models, route):
    ran = cli("check", "legacy/shared", "--on", AST, *(each.format(AST) for each in route))
    assert ran.status == 1
    assert ran.out.startswith("It runs, but its numbers are unproved.")


def test_one_loader_alone_is_proved_by_another(cli, models):
    ran = cli("check", "pir/conv", "--on", AST, "--loader", "jit")
    assert ran.status == 0
    assert ran.out.startswith(f"It works on {AST}, through jit.")
    assert f"confirmed by {AST}:executor" in ran.words


def test_nothing_is_green_if_the_reference_does_not_run(cli, models):
    ran = cli("check", "legacy/conv", "--on", AST, "--reference", f"{AST}:jit", *JSON)
    assert set(ran.outcomes().values()) == {"failed"}
    assert "No reference ran" in ran.out


def test_a_fault_of_the_second_run_is_red(cli, models):
    ran = cli("check", "pir/constant", "--on", AST, *JSON)
    assert [*ran.outcomes().values()] == ["passed", "passed", "failed", "failed"]
    assert "on run 2, output 0 is off" in ran.test("predictor")["messages"][AST]


def test_outputs_are_held_to_what_the_graph_declares(cli, models):
    graph = json.loads(Path("pir/narrow/model.json").read_text())
    for operator in graph["program"]["regions"][0]["blocks"][0]["ops"][-2:]:
        operator["O"][0]["TT"]["D"][1] = [-1, 5]
    Path("pir/narrow/model.json").write_text(json.dumps(graph))
    ran = cli("check", "pir/narrow", "--on", AST)
    assert ran.status == 1
    assert "output 0 has shape [1, 2], but the graph declares float32 [-1, 5]" in ran.words


@pytest.mark.parametrize(("ir", "cell"), [("pir", AST), ("legacy", OLD)])
def test_sound_models_of_every_layout_are_green_in_one_call(cli, models, ir, cell):
    methods = [f"--expect=*combined/net::{ir}/forward.npz", f"--expect=*.other::{ir}/other.npz"]
    given = [f"{ir}/sound", f"{ir}/layouts", f"--input=*combined*::x={ir}/row.npy", *methods]
    ran = cli("check", *given, "--on", cell, *JSON)
    red = {t["id"]: t.get("issues") for t in ran.json["tests"] if t["outcomes"][cell] != "passed"}
    # That issue is cited only on a processor without AVX-512.
    of_processor = {"sound/bfloat16/model::predictor-onednn": {OLD: "onednn-bfloat16-needs-avx512"}}
    assert (ran.status, red) in [(0, {}), (1, of_processor)], ran
    assert ran.err.count("checking") == 1
    layouts = {"pir": ["separate/__model__"], "legacy": ["old/model", "files/__model__"]}[ir]
    names = [f"layouts/{each}" for each in ("combined/net", "combined/net.other", *layouts)]
    kinds = ("LSTM", "GRU", "bfloat16", "float16", "branching", "masked")
    names += (f"sound/{each}/model" for each in kinds)
    loaders = ("jit", "executor", "predictor", "predictor-onednn")
    ids = {test["id"] for test in ran.json["tests"]}
    assert ids == {f"{name}::{loader}" for name in names for loader in loaders}
    assert "Inputs: x bfloat16 [1, 4] and [2, 4]. Outputs: bfloat16 [-1, 4]." in ran.out
    assert "As it is, these loaders refuse that file" in ran.out


def test_rounding_in_a_deep_model_is_green_and_is_printed(cli, models):
    ran = cli("check", "pir-mobilenets/sound", "--on", AST, "--loader", "predictor-onednn", *JSON)
    assert ran.status == 0, ran
    error = ran.test("predictor-onednn")["largest_errors"][AST]
    assert error > 0
    strict = ["--loader", "predictor-onednn", "--rtol", "0", "--atol", error / 2]
    assert "wrong numbers (" in cli("check", "pir-mobilenets/sound", "--on", AST, *strict).out


@pytest.mark.parametrize(("expected", "outcome"), [("right", "passed"), ("wrong", "failed")])
def test_a_thousandth_of_the_scale_is_red(cli, models, expected, outcome):
    given = ["--input", "x=pir/x.npy", "--expect", f"pir/{expected}.npz"]
    ran = cli("check", "pir/conv", "--on", AST, *given, *JSON)
    assert list(ran.outcomes().values()) == [outcome] * 4


def test_a_mask_does_not_widen_the_tolerance(cli, models):
    given = ["--input", "x=pir/row.npy", "--expect", "pir/masked-wrong.npz", "--loader", "jit"]
    assert "wrong numbers (0.1)" in cli("check", "pir/sound/masked", "--on", AST, *given).out


def test_onnx_gets_the_inputs_in_the_models_own_order(cli, models):
    ran = cli("check", "legacy/text", "--on", OLD, "--on", AST, "--loader", "onnx", *JSON)
    assert (ran.outcomes(OLD), ran.outcomes(AST)) == ({"onnx": "passed"},) * 2, ran


def test_the_three_ocr_models_and_one_of_them_on_five_releases(cli):
    folder = install_ocr_models()
    lines = np.ones((1, 3, 96, 160), "float32")  # dashes, which the detector takes for text
    lines[:, :, 40:56, 20:140] = (
        np.sign(np.random.RandomState(0).randn(8, 60)).repeat(2, 0).repeat(2, 1)
    )
    np.save("lines.npy", lines)
    given = ["--input", "*det*::x=lines.npy", "--shape", "x=1,3,48,96"]
    three = cli("check", folder, *given, "--on", OLD, "--on", AST, *JSON)
    assert (len(three.statuses), len(three.json["tests"])) == (2, 12)
    smallest = cli("check", *folder.glob("*cls*"), *given[2:], *JSON)
    assert (len(smallest.statuses), len(smallest.json["tests"])) == (5, 4)
    for test in three.json["tests"] + smallest.json["tests"]:
        for cell, outcome in test["outcomes"].items():
            is_unread = cell.startswith("pir") and "predictor" not in test["id"]
            # On a processor without AVX-512, one of the recogniser's passes dies.
            is_illegal = test.get("failures", {}).get(cell, {}).get("signal") == "SIGILL"
            assert outcome == ("failed" if is_unread else "crashed" if is_illegal else "passed")
            assert not is_unread or test["issues"][cell] == "pdmodel-under-pir"


def test_the_users_own_settings_are_a_route(cli, models):
    settings = write("settings.py", "def configure(config):\n    config.enable_memory_optim()\n")
    settings.write_text(settings.read_text(), "utf-16")
    before = {path: path.read_bytes() for path in Path("pir/conv").iterdir()}
    ran = cli("check", "pir/conv", "--on", AST, "--predictor", settings, *JSON)
    red = [loader for loader, outcome in ran.outcomes().items() if outcome != "passed"]
    assert red == ["predictor-custom"]
    assert ran.test("predictor-custom")["issues"] == {AST: "pir-memory-optim"}
    assert {path: path.read_bytes() for path in Path("pir/conv").iterdir()} == before
