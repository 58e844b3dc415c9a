"""`convert` on real exports and real Paddle."""

import errno
import hashlib
import json
import pickle
import re
import shutil
from pathlib import Path

import pytest

from paddle_matrix.convert import down, up
from paddle_matrix.exports.finding import FoundExport
from paddle_matrix.exports.staging import read_graph
from support import AST, OLD, commands_in, edit, install_ocr_models, keep_releases, write

pytestmark = pytest.mark.paddle

ONEDNN = ("--loader", "predictor-onednn")
JIT = ("--loader", "jit")
USUAL = ["jit", "executor", "predictor", "predictor-onednn"]


@pytest.fixture(autouse=True)
def _untimed(monkeypatch):
    measured = {"runs": [0.002] * 3, "load": 1, "peak": 1}
    monkeypatch.setattr("paddle_matrix.check.routes.ExportRunner.measure", lambda *_: measured)


def converted(cli, model, release, *more, folder="out"):
    ran = cli("convert", model, "--to", release, *more, "-o", folder, "--json")
    assert (ran.status, ran.json["status"]) == (0, "converted"), ran
    return ran.json


def refused(cli, model, release, *more):
    ran = cli("convert", model, "--to", release, *more, "-o", "out", "--json")
    assert (ran.status, ran.json["status"], Path("out").exists()) == (1, "refused", False), ran
    return ran.json


def graph_of(path):
    return read_graph(FoundExport(Path(path), Path(path)))


def ends_of(path):
    graph = graph_of(path)
    return [(each.name, each.dtype, each.shape) for each in graph.inputs], graph.output_names


def files_in(folder):
    return {each.name: each.read_bytes() for each in Path(folder).iterdir()}


def test_up_keeps_the_names_the_order_and_the_weights(cli, models):
    source = Path("legacy/converting/two-alike")
    write(source / "labels.txt", "cat")
    write(source / ".env", "TOKEN=secret")
    before = files_in(source)
    report = converted(cli, source, "3.3")
    assert [(each["cell"], each["loader"]) for each in report["routes"]] == [
        (AST, e) for e in USUAL
    ]
    assert ends_of(report["model"]) == ends_of(source / "model.pdmodel")
    after = files_in("out")
    assert after.keys() == {"model.json", "model.pdiparams", "labels.txt", "conversion.json"}
    assert (after["model.pdiparams"], files_in(source)) == (before["model.pdiparams"], before)
    record = json.loads(after["conversion.json"])
    assert record["hashes"]["model.json"] == hashlib.sha256(after["model.json"]).hexdigest()
    assert (
        record["original_hashes"]["model.pdmodel"]
        == hashlib.sha256(before["model.pdmodel"]).hexdigest()
    )
    assert str(Path.cwd()) not in after["conversion.json"].decode()
    assert cli("check", "out", "--on", AST).status == 0


def test_a_cast_that_the_target_rounds_otherwise_is_refused_until_accepted(cli, models):
    report = refused(cli, "legacy/converting/half", "3.3", *JIT)
    assert [(each["operator"], each["issue"]) for each in report["obstacles"]] == [
        ("cast", "half-precision-rounding-changed")
    ]
    advised = report["reason"].rpartition("give ")[2].rstrip(".").split()
    converted(cli, "legacy/converting/half", "3.3", *JIT, *advised)


def test_an_assignment_that_has_no_steps_keeps_its_meaning(models):
    graph = graph_of("legacy/converting/assigns/model.pdmodel")
    assert [] in [each.attributes.get("steps") for each in graph.operators]
    assert not up.has_changed_meaning(graph)


def test_the_proof_refuses_swapped_inputs(cli, models, monkeypatch):
    def swapping(editor, original):
        real(editor, original)
        first, second = (at for at, raw in enumerate(editor.outer) if raw["#"] == "1.data")
        one, other = editor.outer[first]["A"][0]["AT"], editor.outer[second]["A"][0]["AT"]
        one["D"], other["D"] = other["D"], one["D"]

    real = up._with_the_same_ends
    monkeypatch.setattr(up, "_with_the_same_ends", swapping)
    assert "original's inputs" in refused(cli, "legacy/converting/two-alike", "3.3", *JIT)["reason"]


def test_the_proof_refuses_other_scores_behind_the_same_labels(cli, models, monkeypatch):
    def pooling_otherwise(editor, original):
        real(editor, original)
        [pool] = (each for each in editor.graph.operators if each.name == "pool2d")
        editor.set_attribute(pool, "exclusive", True)

    assert converted(cli, "legacy/outputs/sound/Label", "3.3", *JIT, folder="sound")
    real = up._with_the_same_ends
    monkeypatch.setattr(up, "_with_the_same_ends", pooling_otherwise)
    assert "scores behind" in refused(cli, "legacy/outputs/sound/Label", "3.3", *JIT)["reason"]


def test_operators_keep_the_meaning_that_they_had(cli, models, monkeypatch):
    given = ["legacy/converting/meanings", "3.3", "--input", "x=legacy/converting/halves.npy"]
    report = converted(cli, *given, "--loader", "predictor", folder="kept")
    issues = [each["issue"] for each in report["changes"]]
    assert issues == ["", "negative-step-read-wrongly", "rounding-of-halves-changed"]
    assert report["samples"] == ["x [1, 4]", "x [2, 4]"]
    monkeypatch.delitem(up._CHANGED_MEANINGS, "round")
    assert "output 1 is off by up to 1" in refused(cli, *given, *JIT)["reason"]


def test_down_reaches_into_a_branch(cli, models):
    report = converted(cli, "pir/converting/branch", "3.0", *JIT)
    assert [(each["operator"], each["what"]) for each in report["changes"][1:]] == [
        ("pool2d", "its `strides` is stored in 32 bits"),
        ("pool2d", "its `paddings` is stored in 32 bits"),
        ("leaky_relu", "its `negative_slope` is rounded to float32"),
    ]
    assert (graph_of(report["model"]).version, report["trainable"]) == (1, True)


def test_a_pdmodel_goes_up_and_down_for_paddle2onnx(cli, models):
    report = converted(cli, "legacy/leaky", "3.3", *JIT, "--loader", "onnx")
    assert [each["operator"] for each in report["changes"]] == ["", "", "leaky_relu"]


def test_down_refuses_a_value_that_32_bits_cannot_hold(cli, models):
    edit("pir/leaky/model.json", '"0.a_f64","D":0.1}', '"0.a_f64","D":1e-60}')
    report = refused(cli, "pir/leaky", "3.2", *JIT)
    assert [each["what"] for each in report["obstacles"]] == [
        "its `negative_slope` does not fit in 32 bits"
    ]


@pytest.mark.parametrize(
    "name", ["conv", "sound/LSTM", "converting/transformer", "outputs/tied/Detector"]
)
def test_back_keeps_the_open_dimensions(cli, models, name):
    report = converted(cli, f"pir/{name}", "2.6")
    assert [(each["cell"], each["loader"]) for each in report["routes"]] == [
        (OLD, e) for e in USUAL
    ]
    assert ends_of(report["model"]) == ends_of(*Path("pir", name).glob("*.json"))


def test_back_names_every_operator_in_the_way(cli, models):
    report = refused(cli, "pir/converting/unusual", "2.6")
    assert [each["operator"] for each in report["obstacles"]] == ["digamma", "lgamma"]
    ran = cli("convert", "pir/converting/branch", "--to", "2.6", "-o", "out")
    assert re.search(r"\* if\b[^*]*: `convert` cannot translate it", ran.words)


@pytest.mark.parametrize(
    ("model", "release", "operator", "issue"),
    [
        ("pir/leaky", "3.3", "leaky_relu", "onednn-conv-leaky-relu-segfault"),
        ("pir/constant", "3.3", "set_value_with_tensor", "predictor-writes-to-constant"),
        ("legacy/pool", "2.6", "pool2d", "onednn-average-pooling"),
        ("pir/converting/vector", "3.3", "conv2d", ""),
    ],
)
def test_a_repair_changes_one_operator(cli, models, model, release, operator, issue):
    assert cli("check", model, "--on", release, *ONEDNN).status == 1
    [change] = converted(cli, model, release)["changes"]
    assert (change["operator"], change["issue"]) == (operator, issue)
    assert cli("check", "out", "--on", release).status == 0


def test_a_model_that_works_is_only_copied(cli, models):
    ran = cli("convert", "legacy/conv", "--to", "3.3", *ONEDNN, "-o", "out")
    assert (ran.status, ran.out.splitlines()[-1].partition(":")[0]) == (0, "UNCHANGED")
    assert files_in("legacy/conv").items() <= files_in("out").items()


def test_what_proves_nothing_is_not_handed_over(cli, models):
    assert "output 0 is constant" in refused(cli, "legacy/outputs/nothing", "3.3")["reason"]


@pytest.mark.parametrize("typed", [("i64", 2**31), ("i64", -(2**31) - 1), ("f64", 1e39)])
def test_an_overflow_is_never_narrowed(typed):
    with pytest.raises(OverflowError):
        down._narrow({"#": "0.a_array", "D": [{"#": f"0.a_{typed[0]}", "D": typed[1]}]})


def test_a_folder_with_files_is_refused(cli, models):
    write("out/mine.txt", "mine")
    ran = cli("convert", "legacy/conv", "--to", "3.3", "-o", "out")
    assert (ran.status, files_in("out")) == (2, {"mine.txt": b"mine"})


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_hand_over_that_is_cut_short_leaves_nothing(cli, models, monkeypatch, error):
    def copy(source, target):
        real(source, target)
        if Path(target).name == ".inference.json.partial":
            raise error

    real = shutil.copyfile
    monkeypatch.setattr(shutil, "copyfile", copy)
    ran = cli("convert", "legacy/conv", "--to", "3.3", *JIT, "-o", "out")
    assert (ran.status != 0, Path("out").exists()) == (True, False)


def test_the_command_that_check_and_explain_offer_works(cli, models):
    keep_releases("3.3.1")
    offers = (cli(name, "pir/pool", "--on", AST, *ONEDNN).out for name in ("check", "explain"))
    [command] = {tuple(commands_in(each)[-1]) for each in offers}
    assert (command[0], cli(*command).status) == ("convert", 0)
    assert "paddle-matrix convert MODEL" in cli("known-issues", "onednn-average-pooling").out


def test_a_refusal_says_that_it_guessed_the_sizes(cli):
    # At 32 pixels the last pooling's window is larger than its input, which OpenVINO leaves empty.
    [classifier] = install_ocr_models().glob("*cls*")
    given = [classifier, "--to", "2.6", "--loader", "openvino", "-o", "out"]
    ran = cli("convert", *given)
    assert ran.status == 1 and "they were guessed: --shape x=1,3,32,32." in ran.words
    assert cli("convert", *given, "--shape", "x=1,3,48,192").status == 0


def test_the_detector_goes_up_for_paddlex_and_back_for_openvino(cli):
    [detector] = install_ocr_models().glob("*det*")
    loaders = [*JIT, "--loader", "predictor-paddlex"]
    report = converted(cli, detector, "3.3", *loaders, folder="new")
    assert {each["issue"] for each in report["changes"]} == {"", "onednn-upsample"}
    assert report["trainable"] is False
    report = converted(cli, "new", "2.6", "--loader", "openvino", folder="old")
    assert [each["loader"] for each in report["routes"]] == ["openvino"]


def test_the_census_counts_each_step(cli):
    words = ["-k", "::avg_pool2d(img,3,2,1,ceil_mode=True,exclusive=False)"]
    ran = cli("census", "--convert", "--", *words)
    assert (ran.status, "4 passed" in ran.out) == (0, True), ran
    assert "repair of wrong numbers or a crash" in cli("compatibility", "results").out


def test_a_source_is_exported_by_the_target_with_its_weights(cli, sources):
    report = converted(cli, "net.py:sound", "2.6", "--weights", "new/best.pdparams", *JIT)
    assert Path(report["model"]) == Path("out/net.pdmodel").absolute()
    assert [*report["original_hashes"]] == ["net.py", "best.pdparams"]
    weights = pickle.loads(Path("new/best.pdparams").read_bytes())
    assert weights["fc.weight"].tobytes() in Path("out/net.pdiparams").read_bytes()


def test_a_source_is_repaired_or_refused(cli, sources):
    assert "does not export" in refused(cli, "net.py:not_exportable", "3.3")["reason"]
    assert "not right" in refused(cli, "net.py:baked_size", "3.3", *JIT)["reason"]
    assert "unproved" in refused(cli, "net.py:labels", "3.3", *JIT)["reason"]
    changes = converted(cli, "net.py:pooling", "3.3", *ONEDNN)["changes"]
    assert changes[-1]["issue"] == "onednn-average-pooling"
