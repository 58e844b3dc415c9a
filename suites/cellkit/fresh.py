"""Call a function in a new process, where nothing that a test left in memory can help it."""

from __future__ import annotations

import os
import pickle
import signal
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from cellkit.cell import current_cell

T = TypeVar("T")

# The child must not search the working directory, where a user's files could shadow modules.
_START_CHILD = "import sys; del sys.path[0]; from cellkit.fresh import _serve; _serve(sys.argv[1])"


class FreshProcessError(Exception):
    """The child raised or died. The first line says how; its traceback or output follows."""


def run_fresh(
    function: Callable[..., T], *args: Any, env: Mapping[str, str] | None = None, **kwargs: Any
) -> T:
    """Return `function(*args, **kwargs)`, computed in a new process of this cell.

    The function, its arguments and its result are pickled, so it must be at the top of a cellkit
    module. `env` adds variables. The child stays in this process group, so a time-out ends it.
    """
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "call").write_bytes(pickle.dumps((function, args, kwargs)))
        child = subprocess.run(
            [sys.executable, "-X", "faulthandler", "-c", _START_CHILD, folder],
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            check=False,
        )
        print(child.stdout, end="")
        answer = Path(folder, "answer")
        if child.returncode != 0 or not answer.exists():
            raise FreshProcessError(
                f"the fresh process {_ending(child.returncode)}\n{child.stdout}"
            )
        result: T
        result, failure = pickle.loads(answer.read_bytes())
    if failure:
        raise FreshProcessError(failure)
    return result


def describe_failure(error: Exception) -> str:
    """The text of a `FreshProcessError`, for the error that the child is handling."""
    cause = f"{type(error).__name__}: {str(error).strip()}"
    return f"{cause}\n\nIn the fresh process:\n{traceback.format_exc()}"


def _ending(status: int) -> str:
    if status < 0:
        return f"died on {signal.Signals(-status).name}"
    return f"exited with status {status}" + ("" if status else " before it answered")


def _serve(folder: str) -> None:
    from cellkit import proof

    try:
        proof.enter(current_cell())
        function, args, kwargs = pickle.loads(Path(folder, "call").read_bytes())
        answer = pickle.dumps((function(*args, **kwargs), None))
    except Exception as error:
        answer = pickle.dumps((None, describe_failure(error)))
    Path(folder, "answer").write_bytes(answer)
