"""The verdict's logic, on arrays alone."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from paddle_matrix.check import rounding
from paddle_matrix.check.routes import ModelUnderTest, Route, RunOutput
from paddle_matrix.check.telling import strength
from paddle_matrix.check.ties import untied
from paddle_matrix.check.tolerance import Limit, Tolerance
from paddle_matrix.check.verdicts import Observations, verdict_of
from paddle_matrix.config.matrix import load_matrix
from paddle_matrix.exports.arrays import nudged, save_arrays
from paddle_matrix.exports.graph import PIR, Graph, Operator, Value
from paddle_matrix.exports.staging import Export
from paddle_matrix.results.fault import Fault
from support import AST

CELL = load_matrix().by_id[AST]
JIT, EXECUTOR, PREDICTOR = (Route(CELL, each) for each in ("jit", "executor", "predictor"))
RIGHT = np.float32([0.2, 0.7, 3])


def allowed_for(expected):
    return rounding.allowance(expected, expected, [nudged(expected, seed) for seed in range(1, 5)])


def test_one_score_among_many_coordinates_has_its_own_allowance():
    rows = np.random.RandomState(0).uniform(300, 900, (3, 60)).astype("float32")
    rows[:, 0] = 0.34
    allowed = allowed_for(rows).reshape(rows.shape)
    assert allowed[:, 0].max() < 0.002 < allowed[:, 1:].min()


@given(st.integers(0, 1000), st.floats(-20, 20))
def test_a_thousandth_of_the_scale_is_never_rounding_and_a_few_steps_always_are(seed, exponent):
    expected = np.float32(np.random.RandomState(seed).randn(200) * 10**exponent)
    allowed = allowed_for(expected)
    assert allowed.max() < 1e-3 * np.abs(expected).max()
    assert (allowed > 10 * np.spacing(np.abs(expected))).all()


@pytest.mark.parametrize("seed", range(5))
def test_where_the_nudge_moves_a_whole_output_far_no_value_is_held_to_the_usual_limit(seed):
    """As in a deep detector. The weights are nudged once, so a value may stay put by chance."""
    random = np.random.RandomState(seed)
    expected = np.float32(random.uniform(-4, 4, 6000))
    by_weights = random.normal(0, 2e-3, expected.size)
    draws = [np.float32(expected + by_weights + random.normal(0, 1e-4, 6000)) for _ in range(4)]
    allowed = rounding.allowance(expected, expected, draws)
    assert (allowed > np.abs(random.normal(0, 7e-4, expected.size))).all()
    assert allowed.max() <= 0.04


def test_a_few_sensitive_values_widen_no_others_allowance():
    expected = np.float32(np.random.RandomState(0).uniform(-4, 4, 600))
    draws = [nudged(expected, seed) for seed in range(1, 5)]
    for draw in draws:
        draw[:200] += np.float32(2e-3)
    assert rounding.allowance(expected, expected, draws)[200:].max() <= 0.002


def test_a_zero_below_a_relu_may_come_out_just_above_it():
    assert allowed_for(np.float32([0, 0, 1, 2]))[0] > 1e-6


def test_a_swap_is_no_measure_of_rounding():
    expected = np.float32([100, 200, 300])
    assert rounding.allowance(expected, expected, [expected[[1, 0, 2]]]).size == 0


@given(st.permutations(range(6)), st.sampled_from([0, 1]))
def test_indices_may_move_only_among_tied_scores(order, axis):
    scores, indices = np.float32([[9, 7, 7.000001, 7, 2, 1][::-1]]), np.arange(6)[None] + 10
    scores = np.sort(scores)
    expected, actual = [scores, indices], [scores, indices[:, order]]
    expected, actual = ([each if axis else each.T for each in own] for own in (expected, actual))
    found = untied(actual, expected, [Limit(0, 1e-4), Limit(0, 0)], [0, 1])
    is_among_ties = [order[at] for at in (0, 1, 5)] == [0, 1, 5]
    assert np.array_equal(found[1], expected[1]) == is_among_ties


@pytest.mark.parametrize(("order", "is_right"), [([1, 0, 2], True), ([0, 2, 1], False)])
def test_a_detectors_rows_may_swap_only_where_their_scores_tie(order, is_right):
    rows = np.float32([[0, 0.76125, 0, 1, 5, 5], [0, 0.76124, 0, 2, 9, 9], [0, 0.3, 0, 3, 7, 7]])
    [found] = untied([rows[order]], [rows], [Limit(0, 1e-4)], [0])
    assert np.array_equal(found, rows) == is_right


@pytest.mark.parametrize(
    ("runs", "weakness"),
    [
        ([np.zeros((0, 6), "float32")] * 2, "empty"),
        ([np.zeros(9, "float32")] * 2, "constant"),
        ([RIGHT, RIGHT], "constant"),  # a bias, with the signal dead
        ([np.float32([1, 0, 1]), np.float32([0, 0, 1])], "saturated"),
        ([np.int64([3]), np.int64([5])], "a few labels long"),
        ([np.arange(999) % 7] * 2, ""),
        ([RIGHT * 1e-9, RIGHT * 2e-9], ""),
    ],
)
def test_what_an_output_can_prove(runs, weakness):
    assert strength(runs, must_respond=True, has_scores=True).weakness == weakness


@pytest.fixture
def observed(tmp_path):
    """What routes gave, where jit also ran as a reference."""
    x, y = Value("x", (3,), "float32"), Value("y", (3,), "float32")
    graph = Graph(PIR, [x], [Operator("exp", (x,), (y,), {})], [y], [], None, None)

    def ran(route, outcome):
        if isinstance(outcome, Fault):
            return RunOutput([], outcome)
        return RunOutput([save_arrays(tmp_path / route.loader, [outcome])], None)

    def observe(outcomes):
        model = ModelUnderTest(Export(tmp_path, graph, {}), [tmp_path])
        runs = {route: ran(route, outcome) for route, outcome in outcomes.items()}
        candidates = {JIT: runs[JIT]} if runs[JIT].outputs else {}
        seen = Observations(model, Tolerance(), [CELL], runs, candidates)
        seen.strengths = {y: strength([RIGHT], must_respond=False, has_scores=True)}
        return seen

    return observe


def test_a_reference_that_nothing_confirms_is_unproved(observed):
    seen = observed({JIT: RIGHT, PREDICTOR: RIGHT * 2})
    assert verdict_of(seen, JIT).doubt.word == "unproved"
    assert verdict_of(seen, PREDICTOR).fault.mismatch == "values"


def test_a_route_is_not_green_before_its_rounding_is_measured(observed):
    seen = observed({JIT: RIGHT, EXECUTOR: RIGHT, PREDICTOR: RIGHT + np.float32(2e-5)})
    assert [verdict_of(seen, route).is_green for route in seen.runs] == [True, True, False]
    save_arrays(seen.whole.expected[0] / "allowed", [np.full(3, 1e-4)])
    assert verdict_of(seen, PREDICTOR).is_green


def test_nothing_is_green_without_a_reference(observed):
    seen = observed({JIT: Fault("crashed", "died", stage="load"), PREDICTOR: RIGHT})
    assert verdict_of(seen, JIT).fault.outcome == "crashed"
    assert "no reference outputs" in verdict_of(seen, PREDICTOR).doubt.text
