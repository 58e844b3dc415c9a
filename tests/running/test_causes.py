"""The one-line cause of a failure, out of Paddle's long messages."""

import pytest

from paddle_matrix.results.fault import Fault

STACK = '\n\n    File "net.py", line 8, in forward\n      total: int = add(x)\n\n'


@pytest.mark.parametrize(
    ("exception", "text", "cause"),
    [
        ("KeyError", "'w_0'", "KeyError: 'w_0'"),
        ("AssertionError", "", "AssertionError"),
        ("AssertionError", "-1 != 1", "AssertionError: -1 != 1"),
        ("ValueError", "Error Message Summary:\n-----\n-1 is no axis", "ValueError: -1 is no axis"),
        (
            "ValueError",
            "C++ Traceback:\n0 run()\n-----\nError Message Summary:\n-----\nbad rank\n"
            "  [Hint: Expected rank == 2]",
            "ValueError: bad rank",
        ),
        (
            "RuntimeError",
            f"In user code:{STACK}    NotFoundError: no kernel\n\n    for add",
            "RuntimeError: NotFoundError: no kernel for add",
        ),
        ("TypeError", f"In transformed code:{STACK}    TypeError: no x\n", "TypeError: no x"),
        ("AssertionError", f"In transformed code:{STACK}    AssertionError\n", "AssertionError"),
        (
            "InnerError",
            f"In simulate execution:{STACK}paddle.jit.sot.InnerError: no such op",
            "InnerError: no such op",
        ),
        (
            "FreshProcessError",
            f"TypeError: In transformed code:{STACK}    TypeError: no x",
            "FreshProcessError: TypeError: no x",
        ),
    ],
)
def test_the_cause_comes_without_paddles_stacks(exception, text, cause):
    assert Fault("failed", text, "", exception).message == cause
