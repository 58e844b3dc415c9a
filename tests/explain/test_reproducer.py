"""A script reproduces a fault only if it fails in that fault's way."""

from types import SimpleNamespace

import pytest

from paddle_matrix.explain import reproducer
from paddle_matrix.results.fault import Fault

START = 'Paddle 3.3.1\nTraceback (most recent call last):\n  File "reproduce.py", line 9, in main\n'
WAYS = {
    "wrong": (
        Fault(
            "failed", "output 0 is off", "", "AssertionError", stage="compare", mismatch="values"
        ),
        (1, f'{START}  File "/a/compare.py", line 54, in f\n    raise\nAssertionError: output 0\n'),
    ),
    "raises": (
        Fault("failed", "no kernel for axis 3", "", "NotImplementedError", stage="run"),
        (1, f"{START}    run()\nNotImplementedError: no kernel for axis 3\n"),
    ),
    "raises otherwise": (
        Fault("failed", "no such file", "", "NotImplementedError", stage="run"),
        (1, f"{START}    run()\nNotImplementedError: no such file\n"),
    ),
    "does not import": (
        Fault("failed", "No module named 'onnx'", "", "ModuleNotFoundError"),
        (1, f"{START}ModuleNotFoundError: No module named 'onnx'\n"),
    ),
    "segfaults": (Fault("crashed", "", "", signal="SIGSEGV", frames=("Run",)), (-11, "")),
    "aborts": (Fault("crashed", "", "", signal="SIGABRT", stage="load"), (-6, "")),
    "hangs": (Fault("timeout", "", "", stage="run"), (1, "Timeout (0:00:10)!\nThread 0x7f:\n")),
}


@pytest.mark.parametrize("found", WAYS)
def test_only_its_own_way_of_failing_counts(found, monkeypatch):
    def reproduces(status, output):
        fault = reproducer.fault_in(status, output)
        monkeypatch.setattr(reproducer, "fault_of_script", lambda calls, command: fault)
        failing, route = SimpleNamespace(fault=WAYS[found][0]), SimpleNamespace(cell=None)
        finding = SimpleNamespace(script="", failing=failing, route=route, workaround=None)
        reproducer.verify(finding, SimpleNamespace(calls=lambda cell: None))
        return finding.reproduces

    assert [name for name, (_, ending) in WAYS.items() if reproduces(*ending)] == [found]
