"""The suites of architectures and custom operators turn red for faults planted in real Paddle."""

import os
import re
import shlex
import shutil
import sys

import pytest

from planted.driver import run_planted

pytestmark = pytest.mark.paddle

CELL = "pir-cpu-ast-3.3.1"
COMPILER = shlex.split(os.environ.get("CXX") or "c++")[0]
needs_compiler = pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which(COMPILER), reason="needs Linux and a C++ compiler"
)

WRONG_NUMBERS = r"output 0 is off by up to"
ON_THE_CPU = r"launched \['forward Place\(cpu\)'"
IN_CHILDREN = "heavy_faults:in_children"

# test: (fault, cause). No cause: the test has the fault in place too, and must not be blamed.
ARCHITECTURES = {
    "static_training_matches_eager[resnet]": (
        "heavy_faults:converted_batch_norm_has_another_momentum",
        rf"\._mean: {WRONG_NUMBERS}",
    ),
    "static_training_matches_eager[se_resnext]": (
        "heavy_faults:converted_top_5_is_top_2",
        rf"top-5 accuracy at step \d: {WRONG_NUMBERS}",
    ),
    "static_training_matches_eager[bmn]": (
        "heavy_faults:converted_conv3d_gets_no_gradient",
        f"loss in validation after step 1: {WRONG_NUMBERS}.*atol 1e-08",
    ),
    "state_dict_predicts_alike[se_resnext]": ("faults:state_dict_ignored", WRONG_NUMBERS),
    "export_predicts_alike[resnet-jit]": ("faults:jit_weight_off_by_a_thousandth", WRONG_NUMBERS),
    "export_predicts_alike[bmn-executor]": (
        "heavy_faults:executor_swaps_the_last_outputs",
        "output 1 is off by up to",
    ),
    "export_predicts_alike[bmn-predictor]": ("heavy_faults:executor_swaps_the_last_outputs", None),
    "resnet_predicts_alike_with_onednn": (IN_CHILDREN, "it ran no convolution"),
}

CUSTOM_OPS = {
    "relu_on_own_device[eager-float32]": (
        "heavy_faults:custom_operator_drops_the_gradient",
        "no gradient arrived",
    ),
    "relu_on_own_device[eager-float64]": (
        "heavy_faults:custom_operator_computes_in_float32",
        f"{WRONG_NUMBERS}.*bit-equal",
    ),
    "relu_on_own_device[static-float32]": (
        "heavy_faults:custom_operator_is_replaced_by_paddles",
        r"launched \[\]",
    ),
    "relu_on_plugin[static-float32]": (IN_CHILDREN, ON_THE_CPU),
    "relu_on_plugin[data_loader-float32]": (IN_CHILDREN, r"is on Place\(cpu\), not on host_device"),
    "relu_on_plugin[double_grad-float32]": (IN_CHILDREN, None),
    "relu_on_plugin[double_grad-float64]": (IN_CHILDREN, "SIGSEGV"),
    "relu_on_plugin[to_static-float64]": (IN_CHILDREN, None),  # the check after the crash
    "relu_on_the_plugins_streams[float32]": (IN_CHILDREN, "after a launch on the new stream"),
    "saved_model_on_plugin[jit]": (IN_CHILDREN, WRONG_NUMBERS),
    "saved_model_on_plugin[executor]": (IN_CHILDREN, r"computed on Place\(cpu\), not on host_dev"),
    "saved_model_on_plugin[predictor]": (IN_CHILDREN, None),
}

SUITES = {"architectures": ARCHITECTURES, "custom_ops": CUSTOM_OPS}
CASES = [
    pytest.param(suite, name, marks=[needs_compiler] if suite == "custom_ops" else [])
    for suite, cases in SUITES.items()
    for name in cases
]


def full_id(suite, name):
    return f"suites/test_{suite}.py::test_{name}"


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    plan = {
        full_id(suite, name): fault
        for suite, cases in SUITES.items()
        for name, (fault, _) in cases.items()
    }
    return run_planted(CELL, plan, tmp_path_factory.mktemp("planted"))


@pytest.fixture(scope="module")
def control(planted, tmp_path_factory):
    return run_planted(CELL, dict.fromkeys(planted.tests), tmp_path_factory.mktemp("control"))


def test_the_cell_is_red_with_the_faults_and_green_without(planted, control):
    assert (planted.exit_status, planted.status) == (1, "failed")
    assert (control.exit_status, control.status) == (0, "passed")


@pytest.mark.parametrize(("suite", "name"), CASES)
def test_verdict(suite, name, planted, control):
    _, cause = SUITES[suite][name]
    verdict = planted.tests[full_id(suite, name)]
    assert verdict.outcome == ("failed" if cause else "passed")
    assert not cause or re.search(cause, verdict.message)
    assert control.tests[full_id(suite, name)].outcome == "passed"


@needs_compiler
@pytest.mark.parametrize(
    ("fault", "outcome", "cause"),
    [
        ("header_is_missing", "error", "the compiler exited with status 1"),
        ("compiler_is_missing", "skipped", "CXX names no-such-compiler"),
    ],
)
def test_only_a_missing_compiler_is_a_skip(fault, outcome, cause, tmp_path):
    test = full_id("custom_ops", "relu_on_own_device[eager-float32]")
    verdict = run_planted(CELL, {test: f"heavy_faults:{fault}"}, tmp_path).tests[test]
    assert verdict.outcome == outcome
    assert cause in verdict.message
