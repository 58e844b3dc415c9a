"""A fault that is planted in a way of saving turns its test red, with the right cause."""

import json
import re

import pytest

from paddle_matrix import resources
from planted.driver import PLUGINS, run_planted
from support import write_matrix

pytestmark = pytest.mark.paddle

CELL = "pir-cpu-ast-3.3.1"
WRONG_NUMBERS = r"output \d+ is off by up to"

# fault: (the test that has to catch it, the cause that it has to give)
FAULTS = {
    "scheduler_forgets_its_epoch": ("resume[AdamW+LinearWarmup]", WRONG_NUMBERS),
    "static_save_zeroes_the_optimizer": ("static_training_resumes", WRONG_NUMBERS),
    "momentum_is_ignored": ("model_resumes", "goes on alike without the state"),
    "model_export_shifts_a_bias": ("export[Model.save-predictor]", WRONG_NUMBERS),
    "method_gets_the_files_of_forward": ("two_methods[predict]", WRONG_NUMBERS),
    "protocol_is_ignored": ("format[protocol_2]", "another protocol"),
    "distributed_load_does_nothing": ("format[distributed]", WRONG_NUMBERS),
    "load_drops_the_imaginary_part": ("dtype[complex64-protocol_4]", "loads as FLOAT32"),
}
TESTS = {fault: f"suites/test_saving.py::test_{test}" for fault, (test, _) in FAULTS.items()}


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    plan = {test: f"saving_faults:{fault}" for fault, test in TESTS.items()}
    return run_planted(CELL, plan, tmp_path_factory.mktemp("planted"))


@pytest.mark.parametrize("fault", FAULTS)
def test_fault_is_caught(fault, planted):
    verdict = planted.tests[TESTS[fault]]
    assert verdict.outcome == "failed"
    assert re.search(FAULTS[fault][1], verdict.message)


def test_the_same_tests_pass_without_the_faults(tmp_path):
    control = run_planted(CELL, dict.fromkeys(TESTS.values()), tmp_path)
    assert {verdict.outcome for verdict in control.tests.values()} == {"passed"}


def set_variables(**variables):
    lines = [f"{name} = {json.dumps(str(value))}" for name, value in variables.items()]
    write_matrix(add="\n".join(["[env]", *lines, ""]))


def test_an_optimizer_that_is_new_in_the_wheel_is_tested(cli):
    set_variables(PYTHONPATH=PLUGINS)
    sweeps = resources.SUITES / "jobs" / "census_saving.py"
    cli("run", CELL, "--suite", sweeps, "--", "-p", "new_optimizer", "-k", "Forgetful or Adamax")
    assert cli("grid", "--format", "json").outcomes(CELL) == {
        "test_optimizer_resumes[Adamax]": "passed",
        "test_optimizer_resumes[Forgetful]": "failed",
    }


def test_exchange_catches_a_checkpoint_that_resumes_wrongly(cli, tmp_path):
    spoiled, intact = "Adam+ExponentialDecay", "Momentum+PiecewiseDecay"
    write = "suites/jobs/exchange_write.py::test_write_checkpoint[{}]".format
    read = f"suites/jobs/exchange_read.py::test_read[{{}}-set_state_dict@{CELL}]".format
    plan = dict.fromkeys([write(spoiled), write(intact), read(intact)])
    plan[read(spoiled)] = "saving_faults:scheduler_forgets_its_epoch"
    (tmp_path / "plan.json").write_text(json.dumps(plan))
    set_variables(
        PYTHONPATH=PLUGINS, PLANTED_FAULTS=tmp_path / "plan.json", PYTEST_ADDOPTS="-p planting"
    )
    assert cli("exchange", CELL, "--no-known-issues").status == 1
    tests = cli("grid", "--format", "json").json["tests"]
    outcomes = {test["id"]: test["outcomes"][CELL] for test in tests}
    assert (outcomes[read(spoiled)], outcomes[read(intact)]) == ("failed", "passed")
