"""`check --train`."""

import re

import numpy as np
import pytest

from paddle_matrix.check.routes import RunOutput
from paddle_matrix.check.training import Steps, verdict_on
from paddle_matrix.exports.arrays import save_arrays
from support import AST, OLD

JSON = ("--format", "json")
TRAIN = ("--train", "--loader", "jit")
real = pytest.mark.paddle


def training(ran, cell=AST):
    return [ran.outcomes(cell)[name] for name in ("resume", "fine-tune")]


@real
def test_an_upgrade_resumes_what_the_old_release_wrote(cli, sources):
    ran = cli("check", "net.py:sound", "--from", "2.6", "--to", "3.3", *TRAIN, *JSON)
    assert (ran.status, training(ran)) == (0, ["passed", "passed"]), ran
    assert training(ran, OLD) == ["passed", "incompatible"]  # there no gradient arrives


@real
def test_a_release_on_which_long_training_crashes_is_named(cli, sources):
    ran = cli("check", "net.py:sound", "--on", "pir-cpu-ast-3.0.0", "--on", AST, *TRAIN)
    assert (ran.status, "In pir-cpu-ast-3.0.0, `fine-tune` collected" in ran.words) == (0, True), (
        ran
    )
    (cited,) = re.findall(r"known issue ([\w-]+)\)", ran.words)
    assert "gc.collect()" in cli("known-issues", cited).words


@real
def test_batch_norm_is_named_as_the_cause(cli, sources):
    ran = cli("check", "net.py:batch_norm", "--on", AST, *TRAIN)
    assert (ran.status, "through eager, jit, resume." in ran.words) == (1, True)
    assert "leaves BatchNorm in eval mode" in ran.words
    assert "Known issue loaded-layer-stays-in-eval-mode" in ran.words


@real
def test_an_optimizer_that_loses_its_state_is_red(cli, sources):
    ran = cli("check", "net.py:sound", "--on", AST, *TRAIN, "--optimizer", "net.py:lbfgs", *JSON)
    assert training(ran) == ["failed", "passed"]
    assert "lbfgs-ignores-its-state" in ran.out


@real
def test_the_users_optimizer_loss_and_state(cli, sources):
    own = ["net.py:sound", "--weights", "old/best.pdparams", "--from", "2.6", "--to", "3.3", *TRAIN]
    own += ["--optimizer", "net.py:momentum", "--loss", "net.py:cubes", "--optimizer-state"]
    ran = cli("check", *own, "old/best.pdopt")
    assert (ran.status, "with Momentum, and net.py:cubes" in ran.words) == (0, True), ran
    ran = cli("check", *own, "old/spare.pdopt")
    assert (ran.status, "no use for this state: spare_0" in ran.words) == (1, True), ran


@pytest.fixture
def steps(tmp_path):
    def made(loss=1.0, moved=1.0, **state):
        state = {"weight": 1.0, "mean": 5.0, **state}
        state = {key: np.float32([each, 2]) for key, each in state.items() if each is not None}
        (folder := tmp_path / str(len([*tmp_path.iterdir()]))).mkdir()
        save_arrays(folder / "state", state.values())
        moves = dict.fromkeys(state, moved)
        return Steps(RunOutput([], None), folder, {0: loss}, [*state], moved=moves)

    return made


@pytest.mark.parametrize(
    "change", [{"loss": 1.001}, {"weight": 1.01}, {"mean": 5.01}, {"mean": None}, {"mean": np.nan}]
)
def test_each_loss_parameter_and_buffer_counts(steps, change):
    assert verdict_on(steps(), steps()).is_green
    assert verdict_on(steps(**change), steps()).fault.mismatch == "values"


def test_rounding_excuses_only_while_a_fault_could_still_show(steps):
    assert verdict_on(steps(weight=1.01), steps(), [steps(weight=1.001)]).is_green
    assert verdict_on(steps(weight=1.2), steps(), [steps(weight=1.001)]).fault
    assert verdict_on(steps(weight=1.2), steps(), [steps(weight=1.1, mean=5.1)]).doubt


def test_steps_that_change_nothing_prove_nothing(steps):
    assert verdict_on(steps(), steps(moved=0)).doubt.word == "unproved"
