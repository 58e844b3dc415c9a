"""Runs pytest in a cell's environment with the terminal attached, as for a debugger."""

import contextlib
import signal
import subprocess
import tempfile
from pathlib import Path

from paddle_matrix import system
from paddle_matrix.config.cells import Cell
from paddle_matrix.envs.store import EnvironmentStore
from paddle_matrix.errors import MatrixError
from paddle_matrix.results.model import Verdict
from paddle_matrix.running.cell import prepare
from paddle_matrix.running.job import Job
from paddle_matrix.running.variables import cell_variables
from paddle_matrix.text import say

_PYTEST_OK, _PYTEST_NO_TESTS = 0, 5
_START = (
    "import sys; del sys.path[0]; from cellkit.harness.foreground import main; sys.exit(main())"
)


def run_in_foreground(job: Job, cell: Cell, *, refresh: bool = False) -> bool:
    """Whether some test ran and none failed. Nothing supervises it, so it leaves no result."""
    with contextlib.ExitStack() as resources:
        store = EnvironmentStore(job.matrix.path, refresh=refresh)
        environment = prepare(cell, store, resources, say)
        if isinstance(environment, Verdict):
            raise MatrixError(f"{cell.id} is {environment.status}: {environment.reason}")
        scratch = Path(
            resources.enter_context(tempfile.TemporaryDirectory(prefix="paddle-matrix-"))
        )
        variables = cell_variables(
            cell,
            environment,
            [*job.matrix.file.pass_env, "TERM", "COLORTERM"],
            system.usable_cores(),
        )
        # Ctrl-C is for the debugger. A handler, since "ignore" would be inherited.
        resources.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, lambda *_: 0))
        statuses = set()
        for source in job.sources:
            places = [str(source.root), "" if source.builtin else str(job.evidence.folder)]
            arguments = ["-o", f"cache_dir={scratch / 'cache'}", *job.arguments_for(source)]
            command = [str(environment.python), "-c", _START, *places, *arguments]
            cwd = scratch if source.builtin else source.root
            statuses.add(subprocess.run(command, env=variables, cwd=cwd, check=False).returncode)
    return statuses - {_PYTEST_NO_TESTS} == {_PYTEST_OK}
