"""`check FILE.py:FUNCTION`, and a checkpoint by itself."""

import pickle
from pathlib import Path

import numpy as np
import pytest

from paddle_matrix.check.checkpoints import differences
from paddle_matrix.resources import SUITES, cell_module
from support import AST, OLD, commands_in, write, write_matrix

JSON = ("--format", "json")
NEWEST, JIT, UPGRADE = ("--on", AST), ("--loader", "jit"), ("--from", "2.6", "--to", "3.3")
USUAL = ["eager", "jit", "executor", "predictor", "predictor-onednn"]
ADD_A_PACKAGE = "add that to `packages`"
real = pytest.mark.paddle


def verdicts(ran):
    return {each["loader"]: each["verdict"] for each in ran.json["upgrade"]}


@real
def test_a_sound_model_is_green_with_the_same_seeded_weights_in_each_cell(cli, sources):
    ran = cli("check", "net.py:sound", *NEWEST, "--on", OLD, *JSON)
    assert ran.status == 0, ran
    assert ran.outcomes() == ran.outcomes(OLD) == dict.fromkeys(USUAL, "passed")
    assert sorted(each.name for each in Path().iterdir()) == ["net.py", "new", "old"]


@real
def test_inputs_and_outputs_may_be_nested(cli, sources):
    ran = cli("check", "net.py:nested", *UPGRADE, *JIT, "--shape", "left=3,4", *JSON)
    assert (ran.status, verdicts(ran)) == (0, {"eager": "safe", "jit": "safe"}), ran


@real
def test_a_forward_that_is_decorated_already_runs_in_eager_mode_too(cli, sources):
    ran = cli("check", "net.py:decorated", "--on", OLD, *NEWEST, *JIT, *JSON)
    assert ran.outcomes() == ran.outcomes(OLD) == {"eager": "passed", "jit": "failed"}, ran


@real
def test_an_open_dimension_gets_a_second_size_even_if_one_is_given(cli, sources):
    ran = cli("check", "net.py:baked_size", *NEWEST, *JIT, "--shape", "x=1,4")
    assert (ran.status, "It fails on sample 2 (x [2, 4])" in ran.words) == (1, True), ran
    assert (
        "but its export is not green." in ran.words and "The stage that broke: export." in ran.words
    )


@real
@pytest.mark.parametrize(
    ("file", "words"),
    [
        ("prefix", ["Missing: fc.weight, fc.bias", "Left over: net.fc.weight", "prefix 'net.'"]),
        ("shape", ["fc.bias is [5], and [4] in the model"]),
        ("nested", ["Left over: model, epoch, sizes", "lie under 'model'"]),
    ],
)
def test_keys_that_do_not_fit_are_red_and_named(cli, sources, file, words):
    ran = cli("check", "net.py:sound", "--weights", f"new/{file}.pdparams", *NEWEST, *JIT)
    assert ran.status == 1
    assert [each for each in (*words, "loading the weights") if each not in ran.words] == []


@real
def test_the_weights_are_those_of_the_file(cli, sources):
    weights = pickle.loads(Path("old/best.pdparams").read_bytes())
    np.save("x.npy", x := np.float32([[1, -2, 3, 0.5], [0, 1, 1, 2]]))
    y = x @ weights["fc.weight"] + weights["fc.bias"]
    y = (y - y.mean(1, keepdims=True)) / np.sqrt(y.var(1, keepdims=True) + 1e-5)
    y = np.maximum(y * weights["body.0.weight"] + weights["body.0.bias"], 0)
    np.savez("y.npz", y @ weights["body.2.weight"] + weights["body.2.bias"])
    given = ["net.py:sound", *NEWEST, *JIT, "--input", "x=x.npy", "--expect", "y.npz"]
    assert cli("check", *given, "--weights", "old/best.pdparams").status == 0
    assert cli("check", *given, *JSON).outcomes() == {"eager": "failed", "jit": "failed"}


@real
def test_an_error_in_the_source_has_its_own_traceback_alone(cli, sources):
    ran = cli("check", "net.py:mistaken", *NEWEST, *JIT)
    assert (ran.status, "The stage that broke: import" in ran.words) == (1, True)
    frames = [line for line in ran.out.splitlines() if 'File "' in line]
    assert len(frames) == 1 and f"line {sources('absent').partition(':')[2]}," in frames[0]
    assert str(SUITES) not in ran.out + ran.err
    assert ADD_A_PACKAGE not in ran.words


@real
def test_a_package_that_the_cell_lacks_gets_its_remedy(cli):
    write("model.py", "import a_package_of_mine")
    ran = cli("check", "model.py:build", *NEWEST, *JIT)
    assert (ran.status, ADD_A_PACKAGE in ran.words) == (1, True), ran


@real
def test_dropout_that_stays_on_is_named(cli, sources):
    ran = cli("check", "net.py:dropout", *NEWEST, *JIT)
    assert f"Dropout stays on in eval mode, at {sources('# stays on')}," in ran.words
    assert ran.status == 1


@real
def test_each_stage_is_told_from_the_others(cli, sources):
    ran = cli("check", "net.py:not_exportable", "net.py:only_on_paddle_2", *UPGRADE, *JIT)
    assert "The stage that broke: export." in ran.words
    assert "The stage that broke: eager" in ran.words
    assert "only_on_paddle_2, from 2.6.2 to 3.3.1: breaks through eager, jit." in ran.words


@real
def test_eager_mode_is_compared_between_releases(cli, sources):
    ran = cli("check", "net.py:by_release", "--on", OLD, *NEWEST, *JIT, *JSON)
    assert (ran.status, ran.outcomes()) == (1, {"eager": "failed", "jit": "passed"})
    ran = cli("check", "net.py:by_release", *UPGRADE, *JIT, *JSON)
    assert verdicts(ran) == {"eager": "breaks", "jit": "breaks"}
    assert ran.json["reference"] == f"{OLD}:eager"


@real
def test_a_few_labels_prove_nothing_about_the_export(cli, sources):
    ran = cli("check", "net.py:labels", *NEWEST, *JIT)
    assert (ran.status, "return the scores behind it too" in ran.words) == (1, True), ran


@real
def test_bisect_takes_a_source(cli, sources):
    ran = cli("check", "net.py:only_on_paddle_2", "--on", OLD, "--on", "3.0", *JIT)
    [command] = commands_in(ran.out)
    assert cli(*command, "--json").json["first_bad"] == "3.0.0"


@real
def test_a_result_is_tied_to_the_source_its_imports_and_its_weights(cli, sources):
    write("helper.py", "from net import sound")
    write("model.py", "from helper import sound")
    entry = '[[check]]\nmodel = "model.py:sound"\nweights = "new/best.pdparams"\non = ["3.3"]'
    write_matrix(add=f'[policy.own]\ncells = {{ paddle = "newest" }}\ncheck = true\n{entry}')
    assert cli("check").status == 0

    def stale():
        refusals = cli("signoff", "--policy", "own", *JSON).json["refusals"]
        return [
            each["problem"].rpartition(": ")[2] for each in refusals if each["kind"] == "evidence"
        ]

    assert stale() == []
    write("helper.py", "from net import batch_norm as sound")
    Path("old/shape.pdparams").replace("new/best.pdparams")
    assert stale() == ["helper.py, new/best.pdparams"]


@real
@pytest.mark.parametrize(
    ("function", "said"), [("absent", "has no function `absent`"), ("no_pair", "returns a Linear")]
)
def test_a_function_that_does_not_serve_is_wrong_usage(cli, sources, function, said):
    ran = cli("check", f"net.py:{function}", *NEWEST)
    assert (ran.status, f"net.py:{function}: " in ran.err, said in ran.err) == (2, True, True)


class RunsCode:
    def __reduce__(self):
        return eval, ("open('ran', 'w')",)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["net.py"], "as in net.py:build"),
        (["absent.py:build"], "there is no file absent.py"),
        (["net.py:build", "--weights", "absent.pdparams"], "--weights absent.pdparams: is no file"),
        (["net.py:build", "--weights", "bad.pdparams"], "names builtins.eval"),
        (["net.py:build", "--train", "--optimizer-state", "bad.pdparams"], "names builtins.eval"),
        (["bad.pdparams"], "names builtins.eval"),
        (["net.py:build", "--loss", "net.py:loss"], "Give --train too"),
        (["net.py:build", "--reference", f"{AST}:jit"], "its eager mode"),
        (["net.py:build", "--loader", "gradient"], "only `census` has gradient"),
        (["bad.pdparams", "--train"], "--train needs the model's source"),
    ],
)
def test_mistakes_are_refused_before_anything_runs(cli, words, said):
    write("net.py", "open('ran', 'w')")
    Path("bad.pdparams").write_bytes(pickle.dumps({"a": RunsCode()}))
    ran = cli("check", *words)
    assert (ran.status, said in ran.err, Path("ran").exists()) == (2, True, False), ran


def test_a_checkpoint_that_unfolds_without_end_is_refused(cli):
    nested = [1]
    for _ in range(6):
        nested = [nested] * 50
    Path("many.pdopt").write_bytes(pickle.dumps(nested))
    ran = cli("check", "many.pdopt")
    assert (ran.status, "over the limit of 200000" in ran.err) == (2, True)


@real
def test_checkpoints_of_either_release_read_back_in_both(cli, sources):
    files = [f"{r}/{n}" for r in ("old", "new") for n in ("nested.pdparams", "best.pdopt")]
    ran = cli("check", *files, *UPGRADE, *JSON)
    assert (ran.status, [each["verdict"] for each in ran.json["upgrade"]]) == (0, ["safe"] * 4)


@pytest.mark.parametrize(
    ("read", "mismatch"),
    [
        ({"a": np.float32([0, 1])}, None),
        ({"a": ("linear_0.w_0", np.float32([0, 1]))}, None),
        ({"a": np.float32([-0.0, 1])}, "values"),
        ({"a": np.float32([0, 1]).view("int32")}, "dtype"),
        ({"a": np.float32([[0, 1]])}, "shape"),
        ({"b": np.float32([0, 1])}, "count"),
    ],
)
def test_any_change_of_key_dtype_or_bit_is_a_difference(read, mismatch):
    contents = cell_module("checkpoints").contents
    found = differences(contents({"model": read}), contents({"model": {"a": np.float32([0, 1])}}))
    assert next((each.mismatch for each in found), None) == mismatch
