"""Real outputs that one tolerance, or one seeded input, would judge wrongly."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from support import AST, OLD

pytestmark = pytest.mark.paddle

JSON = ("--format", "json")
ONEDNN = ("--loader", "predictor-onednn")
ON_BOTH = pytest.mark.parametrize(("ir", "cell"), [("pir", AST), ("legacy", OLD)])


def red(ran, cell=AST):
    tests = ran.json["tests"]
    return {t["id"]: t["messages"][cell] for t in tests if t["outcomes"][cell] != "passed"}


@ON_BOTH
def test_a_fault_is_red_whatever_hides_it(cli, models, ir, cell):
    found = red(cli("check", f"{ir}/outputs/faulty", "--on", cell, *ONEDNN, *JSON), cell)
    said = {test.partition("::")[0]: message for test, message in found.items()}
    assert said.keys() == {each.name for each in Path(ir, "outputs/faulty").iterdir()}
    assert "in 1 of 5 values (rounding allows" in said["BoxesAndScores"]
    assert "in 6624 of 6625 values" in said["DominantClass"]
    assert said["BesideBfloat16"].startswith("output 0 is off by up to 0.004")
    assert "from 0 to 255" in said["DeadOnSmallInputs"]
    assert said["Label"].startswith("behind the outputs, score tensor 0 is off")


@ON_BOTH
def test_their_sound_twins_and_detectors_are_green_with_no_inputs(cli, models, ir, cell):
    ran = cli("check", f"{ir}/outputs/sound", "--on", cell, *JSON)
    assert (ran.status, len(ran.json["tests"])) == (0, 36), ran
    assert "Inputs: x float32 [1, 4, 32, 32] and [2, 4, 32, 64]" in ran.out  # what Narrow takes


def test_tied_scores_may_swap_places(cli, models, monkeypatch):
    ran = cli("check", "pir/outputs/tied", "--on", AST, *ONEDNN, *JSON)
    assert (ran.status, len(ran.json["tests"])) == (0, 4), ran
    explained = cli("explain", "pir/outputs/tied/Detector", "--on", "3.3", *ONEDNN, "--json")
    assert (explained.json["status"], Path("explanation").exists()) == ("sound", False)
    # They did swap.
    monkeypatch.setattr("paddle_matrix.check.ties.ranked_places", lambda graph: [])
    monkeypatch.setattr("paddle_matrix.check.telling.split_before_decisions", lambda *_: None)
    assert len(red(cli("check", "pir/outputs/tied", "--on", AST, *ONEDNN, *JSON))) == 4


def test_a_matrix_nms_of_the_old_release_is_not_held_to_its_declared_shape(cli, models):
    given = ["--on", OLD, "--on", AST, "--loader", "predictor", *ONEDNN]
    ran = cli("check", "legacy/outputs/tied/Detector", *given)
    assert (ran.status, "Outputs: float32 [72, 6]" in ran.words) == (0, True), ran


@pytest.mark.parametrize(("swapped", "status"), [((0, 1), 0), ((1, 2), 1)])
def test_an_expected_ranking_may_differ_only_among_ties(cli, models, swapped, status):
    scores, order = np.load("pir/outputs/sorted.npz").values()
    given = ["pir/outputs/tied/TiedSort", "--on", AST, "--input", "x=pir/outputs/wide.npy"]
    order[0, swapped] = order[0, swapped[::-1]]
    np.savez("expected.npz", scores, order)
    assert cli("check", *given, "--expect", "expected.npz").status == status


def test_an_open_batch_changes_between_the_runs(cli, models):
    found = red(cli("check", "pir/outputs/cumulative", "--on", AST, *JSON))
    assert list(found) == ["predictor-onednn"]
    assert (
        "It fails on sample 2 (x [2, 4]), also with no sample before it."
        in found["predictor-onednn"]
    )
    pinned = cli("check", "pir/outputs/cumulative", "--on", AST, "--shape", "x=1,4")
    assert (pinned.status, "Only one size was tried for" in pinned.words) == (0, True)


def test_a_fault_at_a_second_size_is_told_from_one_of_that_size(cli, models):
    ran = cli("check", "legacy/outputs/pyramid", "--on", OLD, *ONEDNN)
    assert "It fails on sample 2 (x [2, 4, 179, 179]) only after the earlier samples" in ran.words
    assert "known issue onednn-adaptive-pooling-keeps-window" in ran.words


@pytest.mark.parametrize("sizes", [(7, 6), (6, 7)])
def test_the_good_sample_and_the_bad_one_are_named(cli, models, sizes):
    shapes = [f"--shape=x=1,4,{size},{size}" for size in sizes]
    good, bad = (f"sample {sizes.index(n) + 1} (x [1, 4, {n}, {n}])" for n in (7, 6))
    ran = cli("check", "pir/outputs/open", "--on", AST, *ONEDNN, *shapes)
    assert ran.words.startswith(f"It is right on {good}, but fails on {bad}.")


def test_the_operator_that_refuses_a_shape_is_named(cli, models):
    given = ["pir/outputs/one-size", "--on", AST, "--shape=x=1,4,3,3", "--shape=x=1,4,5,5"]
    ran = cli("check", *given)
    assert ran.words.startswith("It runs on sample 1 (x [1, 4, 3, 3]), but fails on sample 2")
    ran = cli("explain", *given, "--loader", "jit")
    assert "runs on sample 2 (x [1, 4, 5, 5])" in ran.words
    assert "The operator that refuses it is reshape(" in ran.words


def test_what_proves_nothing_is_unproved(cli, models):
    found = red(cli("check", "pir/outputs/nothing", "--on", AST, *JSON))
    assert len(found) == 4
    assert found["jit"].startswith("unproved: output 0 is constant on these inputs")


def test_an_input_that_cannot_be_fed_is_our_limit(cli, models):
    ran = cli("check", "legacy/outputs/lod", "--on", OLD, *JSON)
    assert {each.partition(":")[0] for each in red(ran, OLD).values()} == {"unproved"}
    assert "That is no fault of the model." in ran.out


def test_a_tolerance_can_be_given_for_one_output(cli, models):
    given = ["pir/outputs/faulty/BesideBfloat16", "--on", AST, *ONEDNN]
    assert cli("check", *given, "--atol", "1=0.01").status == 1
    ran = cli("check", *given, "--atol", "0=0.01")
    assert (ran.status, "for output 0, rtol 0.0001 and atol 0.01;" in ran.words) == (0, True)


def test_float64_files_serve_a_float32_model(cli, models):
    np.save("x.npy", np.load("pir/x.npy").astype("float64"))
    np.savez("right.npz", np.load("pir/right.npz")["arr_0"].astype("float64"))
    ran = cli("check", "pir/conv", "--on", AST, "--input", "x=x.npy", "--expect", "right.npz")
    assert (ran.status, "for x was float64, and was cast to float32" in ran.words) == (0, True)


@pytest.mark.parametrize(("old", "status"), [("twin", 0), ("stale-twin", 1)])
def test_two_graphs_of_one_stem_have_to_agree(cli, models, old, status):
    shutil.copytree("pir/outputs/twin", "both")
    shutil.copy(f"legacy/outputs/{old}/model.pdmodel", "both")
    ran = cli("check", "both", "--on", AST, "--loader", "predictor")
    assert ran.status == status, ran
    assert ("model.json and model.pdmodel share one file of weights" in ran.words) == bool(status)
    alone = cli("check", "both/model.json", "--on", AST, "--loader", "predictor")
    assert (alone.status, "Not checked: both/model.pdmodel" in alone.words) == (0, True)
