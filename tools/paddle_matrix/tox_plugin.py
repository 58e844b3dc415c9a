"""A tox plug-in with an environment for each session. A `toxfile.py` imports its hooks."""

import functools
import os
import sys
from pathlib import Path

from tox.config.loader.memory import MemoryLoader
from tox.config.sets import ConfigSet
from tox.config.types import Command
from tox.plugin import impl
from tox.session.state import State
from tox.tox_env.api import ToxEnv
from tox.tox_env.errors import Skip

from paddle_matrix.sessions import NOTHING_RAN, describe_sessions, load_or_exit

__all__ = ["tox_add_core_config", "tox_after_run_commands", "tox_extend_envs"]


@impl
def tox_extend_envs() -> list[str]:
    return list(_sessions())


@impl
def tox_add_core_config(core_conf: ConfigSet, state: State) -> None:
    passed_on = list(state.conf.pos_args(None) or ())
    # tox's own Python runs the tool. The cells' environments are the tool's, shared with nox.
    for name, description in _sessions().items():
        command = [sys.executable, "-m", "paddle_matrix.sessions", name, str(_matrix_file())]
        settings = MemoryLoader(
            description=description,
            package="skip",
            commands=[Command([*command, *passed_on])],
            allowlist_externals=[sys.executable],
            pass_env=["*"],  # the tool decides what reaches a cell
            set_env={"PYTHONPATH": os.fspath(Path(__file__).parent.parent)},
        )
        state.conf.memory_seed_loaders[name].append(settings)


@impl
def tox_after_run_commands(tox_env: ToxEnv, exit_code: int) -> None:
    if exit_code == NOTHING_RAN and tox_env.name in _sessions():
        raise Skip("none of its cells can run on this machine")


def _matrix_file() -> Path:
    """`tox_extend_envs` gets no configuration, so the file is found beside `toxfile.py`."""
    toxfile = getattr(sys.modules.get("toxfile"), "__file__", None)
    return (Path(toxfile).parent if toxfile else Path()).absolute() / "matrix.toml"


@functools.cache
def _sessions() -> dict[str, str]:
    return describe_sessions(load_or_exit(_matrix_file()))
