"""Running uv, and telling its failures apart."""

import re
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec

from paddle_matrix import system
from paddle_matrix.addresses import hosts_only
from paddle_matrix.envs.failures import InstallError, Unsolvable
from paddle_matrix.envs.indexes import UvSettings
from paddle_matrix.envs.machine import uv_command
from paddle_matrix.text import one_line

Log = Callable[[str], None]

_PAUSES_BEFORE_RETRY = (1, 3)
_COMMAND_SECONDS = 3600
_HASTY_SECONDS = 10


def run_uv(arguments: Sequence[str], settings: UvSettings, log: Log, *, hasty: bool = False) -> str:
    """Its output. A `hasty` command is tried once, and briefly."""
    command = [uv_command(), "--no-progress", "--color=never", "--no-python-downloads", *arguments]
    pauses = iter(() if hasty else _PAUSES_BEFORE_RETRY)
    seconds = _HASTY_SECONDS if hasty else _COMMAND_SECONDS
    with tempfile.TemporaryDirectory(prefix="paddle-matrix-") as folder:
        config = Path(folder, "uv.toml")
        config.write_bytes(msgspec.toml.encode(settings.config))
        # An address that was wrapped over two lines would not be recognised as one.
        env = settings.env | {"UV_CONFIG_FILE": str(config), "UV_NO_WRAP": "1"}
        env |= {"UV_HTTP_RETRIES": "0"} if hasty else {}
        while True:
            ran = system.run_captured(command, env=env, timeout=seconds)
            said = hosts_only(ran.stderr).replace(str(config), "your uv settings")
            log(f"$ uv {hosts_only(' '.join(arguments))}\n{said}")
            if ran.returncode == 0:
                return ran.stdout
            start = re.search(r"error:|No solution found", said)
            cause = one_line(said[start.start() if start else 0 :], 500)
            if "No solution found" in said:  # asking again would not help
                raise Unsolvable(cause)
            pause = next(pauses, None)
            if pause is None:
                raise InstallError(cause)
            log(f"Trying again in {pause} s.\n")
            time.sleep(pause)
