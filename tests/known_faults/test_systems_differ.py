"""One cause may show in another way on each system."""

import pytest

from known_faults.stored import store
from paddle_matrix.results.discovery import read_own_result
from paddle_matrix.results.fault import Fault
from paddle_matrix.results.model import Subject
from support import AST

CASE = "conv2d+leaky_relu(img,4x4x3x3,4,padding=1,0.1)"
TEST = f"suites/test_layers.py::test_operator_faults[{CASE}-predictor-onednn]"
NO_NATIVE_STACK = Fault("crashed", "died on SIGSEGV", signal="SIGSEGV", stage="load")
LINUX, WINDOWS = "Linux x86_64", "Windows AMD64"


@pytest.mark.parametrize(("platform", "outcome"), [(WINDOWS, "known"), (LINUX, "crashed")])
def test_only_windows_excuses_a_crash_without_its_frame(cli, platform, outcome):
    subjects = {TEST: Subject(CASE, "predictor-onednn")}
    folder = store({TEST: [NO_NATIVE_STACK]}, subjects=subjects, platform=platform)
    assert read_own_result(folder).cases[TEST].outcome == outcome


@pytest.mark.parametrize("platform", [WINDOWS, LINUX])
def test_a_draft_from_windows_is_for_windows_alone(cli, platform):
    store({"a.py::t": [NO_NATIVE_STACK]}, AST, platform=platform)
    drafts = cli("known-issues", "--propose", "results").out
    assert "SIGSEGV" in drafts and ('system = "windows"' in drafts) == (platform == WINDOWS)


def test_the_operator_behind_windows_bare_exception_is_its_frame():
    log = "W1229 pir_interpreter.cc:2045] onednn_op.slice raises an exception struct dnnl::error"
    assert Fault("failed", "Unknown exception").with_operator_from(log).frames == (
        "onednn_op.slice",
    )
