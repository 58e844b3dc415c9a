"""Branches and loops that depend on a tensor, which an export has to keep as such."""

import pytest

from cellkit.cases.case import each_case
from cellkit.cases.control_flow import CONTROL_FLOW, STEPS
from cellkit.marks import each_loader


@each_loader()
@each_case(CONTROL_FLOW)
def test_control_flow(case, loader, check_case):
    check_case(case, loader)


@each_loader("jit", "executor")
@each_case(STEPS)
def test_loop_over_time(case, loader, check_case):
    check_case(case, loader)


@pytest.mark.about(case="LSTMCell", loader="predictor")
def test_loop_over_time_in_the_predictor(check_case):
    """One case only, as each that hangs costs a time-out."""
    check_case("LSTMCell", "predictor")
