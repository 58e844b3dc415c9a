"""Call a function in a new process, where nothing that a test left in memory can help it."""

from __future__ import annotations

import contextlib
import os
import pickle
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from cellkit.exit_codes import signal_name

T = TypeVar("T")

# The line with which the child says that its answer is in the file.
ANSWERED = "cellkit.fresh: answered\n"

# The child must not search the working directory, where a user's files could shadow modules.
_START = "import sys; del sys.path[0]; from cellkit.harness.child import serve; serve(sys.argv[1])"


class FreshProcessError(Exception):
    """The child raised or died. The first line says how; its traceback or output follows."""


class FreshProcess:
    """Another process of this cell, for several calls. After a death, the next call starts anew.

    `env` adds variables. The child stays in this process group, so a time-out ends it.
    """

    def __init__(self, env: Mapping[str, str] | None = None) -> None:
        self._env = env or {}
        self._folder = tempfile.TemporaryDirectory()
        self._file = Path(self._folder.name, "message")
        self._child: subprocess.Popen[str] | None = None
        self.output = ""  # of its latest call

    def __enter__(self) -> FreshProcess:
        return self

    def __exit__(self, *error: object) -> None:
        with self._folder:
            if status := self._end():
                raise self._death(status)

    def call(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
        """All is pickled, so the function must be at the top of a cellkit module."""
        __tracebackhide__ = True
        self._file.write_bytes(pickle.dumps((function, args, kwargs)))
        if not self._ask():
            raise self._death(self._end())
        result: T
        result, failure = pickle.loads(self._file.read_bytes())
        if failure:
            raise failure
        return result

    def _ask(self) -> bool:
        """Whether the child answered."""
        self._child = child = self._child or subprocess.Popen(
            [sys.executable, "-c", _START, str(self._file)],
            env={**os.environ, **self._env},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        assert child.stdin and child.stdout
        self.output = ""
        with contextlib.suppress(BrokenPipeError):  # its output tells how it died
            os.write(child.stdin.fileno(), b"\n")
        for line in child.stdout:
            self._show(line.removesuffix(ANSWERED))
            if line.endswith(ANSWERED):
                return True
        return False

    def _end(self) -> int:
        child, self._child = self._child, None
        if child is None:
            return 0
        self._show(child.communicate()[0])
        return child.returncode

    def _show(self, output: str) -> None:
        self.output += output
        print(output, end="", flush=True)  # at once, as the log tells what fell back to the CPU

    def _death(self, status: int) -> FreshProcessError:
        if name := signal_name(status, self.output):
            ending = f"died on {name}"
        else:
            ending = f"exited with status {status}" + ("" if status else " before it answered")
        return FreshProcessError(f"the fresh process {ending}\n{self.output}")


def run_fresh(
    function: Callable[..., T], *args: Any, env: Mapping[str, str] | None = None, **kwargs: Any
) -> T:
    """Return `function(*args, **kwargs)`, computed in a `FreshProcess` of its own."""
    __tracebackhide__ = True
    with FreshProcess(env) as process:
        return process.call(function, *args, **kwargs)


def describe_failure(error: Exception) -> str:
    """The text of a `FreshProcessError`, for the error that the child is handling."""
    cause = f"{type(error).__name__}: {str(error).strip()}"
    return f"{cause}\n\nIn the fresh process:\n{traceback.format_exc()}"
