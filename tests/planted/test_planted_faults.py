"""The suites turn red, with the right cause, for each fault that is planted in a real Paddle."""

import re
from dataclasses import dataclass

import pytest

from planted.driver import run_planted

pytestmark = pytest.mark.paddle

CELL = "pir-cpu-ast-3.3.1"
LOADERS = ["state_dict", "jit", "executor", "predictor", "predictor-onednn"]
WRONG_NUMBERS = r"output \d+ is off by up to"


@dataclass(frozen=True)
class Planted:
    fault: str
    test: str
    cause: str = WRONG_NUMBERS
    outcome: str = "failed"
    without_fault: str = "passed"

    @property
    def test_id(self):
        file, _, name = self.test.partition("::")
        return f"suites/test_{file}.py::test_{name}"


def round_trip(fault, model, loader, cause=WRONG_NUMBERS):
    return Planted(fault, f"round_trip::round_trip[{model}-{loader}]", cause)


# Each of these is in place for all five loaders of its model.
ONE_LOADER = [
    round_trip("state_dict_ignored", "conv", "state_dict"),
    round_trip("jit_weight_off_by_a_thousandth", "mlp", "jit"),
    round_trip("executor_ignores_parameters", "branch", "executor"),
    round_trip("predictor_changes_dtype", "lstm", "predictor", "dtype float64, expected float32"),
    round_trip("onednn_gives_nan", "attention", "predictor-onednn", "output 0 holds NaN"),
]

ONE_TEST = [
    Planted("converted_gradient_dropped", "export::no_input_spec[pylayer]"),
    Planted("output_spec_ignored", "export::prediction_alone[by_directory]", "got 2 outputs"),
    Planted("save_keeps_old_files", "export::second_save_replaces_the_first"),
    Planted(
        "jit_weight_off_in_the_last_bits", "translated_layer::inference_is_bit_equal", "bit-equal"
    ),
    Planted(
        "loaded_gradient_dropped", "translated_layer::fine_tuning_is_bit_equal", "reached 3 of 4"
    ),
    Planted("output_spec_counts_from_one", "specs::output_spec_by_index[second]"),
    Planted("every_spec_is_compatible", "specs::incompatible_spec_at_save[size]", "DID NOT RAISE"),
    Planted("executor_swaps_two_outputs", "signatures::signature[twelve_outputs-executor]"),
    Planted("export_resets_running_mean", "layers::layer[BatchNorm2D-jit]"),
    Planted("exported_gelu_is_approximate", "layers::layer[GELU-predictor]"),
    Planted("adam_forgets_a_moment", "checkpoints::resume_in_a_fresh_process[adam]", "bit-equal"),
    Planted("load_narrows_to_float32", "checkpoints::dtype_is_kept[float64]", "dtype float32"),
    # A known issue covers one way of failing: not another value, another message or signal.
    Planted(
        "jit_weight_off_by_a_thousandth",
        "user_faults::write_survives_export[through_row]",
        without_fault="known",
    ),
    Planted(
        "predictor_adds_one",
        "layers::operator_faults[trapezoid(x_N,dx=0.3)-predictor]",
        "the known fault open-axis-taken-for-a-size has changed",
        without_fault="known",
    ),
    Planted(
        "predictor_raises_another_error",
        "predictor::setting[memory_optim]",
        "ValueError.*a planted fault",
        without_fault="known",
    ),
    Planted(
        "predictor_aborts",
        "predictor::model_from_memory",
        "SIGABRT",
        outcome="crashed",
        without_fault="known",
    ),
]


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: f"{case.fault}:{case.test}")


def other_loaders(case):
    up_to_loader = case.test_id.partition("-")[0]
    return {f"{up_to_loader}-{loader}]" for loader in LOADERS} - {case.test_id}


PLAN = {case.test_id: f"faults:{case.fault}" for case in ONE_LOADER + ONE_TEST} | {
    test: f"faults:{case.fault}" for case in ONE_LOADER for test in other_loaders(case)
}


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    return run_planted(CELL, PLAN, tmp_path_factory.mktemp("planted"))


@pytest.fixture(scope="module")
def control(tmp_path_factory):
    return run_planted(CELL, dict.fromkeys(PLAN), tmp_path_factory.mktemp("control"))


def test_the_cell_is_red_with_the_faults_and_green_without(planted, control):
    assert (planted.exit_status, planted.status) == (1, "failed")
    assert (control.exit_status, control.status) == (0, "passed")


@each(ONE_LOADER + ONE_TEST)
def test_fault_is_caught(case, planted, control):
    verdict = planted.tests[case.test_id]
    assert verdict.outcome == case.outcome
    assert re.search(case.cause, verdict.message)
    assert control.tests[case.test_id].outcome == case.without_fault


@each(ONE_LOADER)
def test_other_loaders_are_not_blamed(case, planted, control):
    for test in other_loaders(case):
        assert planted.tests[test].outcome == control.tests[test].outcome, test


def test_sot_that_falls_back_to_eager_mode_is_caught(tmp_path):
    spoiled = round_trip("sot_falls_back_to_eager", "mlp", "jit").test_id
    intact = spoiled.replace("mlp", "branch")
    plan = {spoiled: "faults:sot_falls_back_to_eager", intact: None}
    report = run_planted("pir-cpu-sot-3.3.1", plan, tmp_path)
    assert report.tests[spoiled].outcome == "failed"
    assert "SOT compiled no graph" in report.tests[spoiled].message
    assert report.tests[intact].outcome == "passed"
