"""A tox plug-in with an environment for each session. A `toxfile.py` imports its hooks."""

import functools
import os
import re
import sys
from pathlib import Path

from tox.config.loader.memory import MemoryLoader
from tox.config.sets import ConfigSet
from tox.config.types import Command
from tox.execute.request import StdinSource
from tox.plugin import impl
from tox.session.state import State
from tox.tox_env.api import ToxEnv
from tox.tox_env.errors import Fail, Skip
from tox.tox_env.runner import RunToxEnv

from paddle_matrix.sessions import (
    NOTHING_RAN,
    describe_sessions,
    how_to_choose_python,
    load_or_exit,
)

__all__ = [
    "tox_add_core_config",
    "tox_after_run_commands",
    "tox_before_run_commands",
    "tox_extend_envs",
    "tox_on_install",
]

_PASSED_ON = "paddle_matrix_arguments"


@impl
def tox_extend_envs() -> list[str]:
    return list(_sessions())


@impl
def tox_add_core_config(core_conf: ConfigSet, state: State) -> None:
    passed_on = list(state.conf.pos_args(None) or ())
    core_conf.add_constant([_PASSED_ON], "The arguments after `--`.", passed_on)
    # tox's own Python runs the tool. The cells' environments are the tool's, shared with nox.
    for name, description in _sessions().items():
        settings = MemoryLoader(
            description=description,
            package="skip",
            commands=[Command([*_command("run", name), *passed_on])],
            allowlist_externals=[sys.executable],
            # In CI tox lists what it installed, with a pip that may not be there. It is nothing.
            list_dependencies_command=Command([sys.executable, "-c", ""]),
            pass_env=["*"],  # the tool decides what reaches a cell
            set_env={"PYTHONPATH": os.fspath(Path(__file__).parent.parent)},
        )
        state.conf.memory_seed_loaders[name].append(settings)


@impl
def tox_on_install(tox_env: ToxEnv, of_type: str) -> None:
    """`--notest` runs no command, so the cells' environments are built at this step."""
    _refuse_made_up_name(tox_env)
    if of_type == "deps" and tox_env.name in _sessions() and tox_env.options.no_test:
        command = [*_command("install", tox_env.name), *tox_env.core[_PASSED_ON]]
        folder = tox_env.conf["change_dir"]
        if tox_env.execute(command, StdinSource.OFF, show=True, cwd=folder).exit_code:
            raise Fail("the environments of its cells could not be built")


@impl
def tox_before_run_commands(tox_env: ToxEnv) -> None:
    _refuse_made_up_name(tox_env)  # `--skip-env-install` passes the step above


@impl
def tox_after_run_commands(tox_env: ToxEnv, exit_code: int) -> None:
    if exit_code == NOTHING_RAN and tox_env.name in _sessions():
        raise Skip("none of its cells can run on this machine")


def _refuse_made_up_name(tox_env: ToxEnv) -> None:
    """tox takes any mix of known words and a Python for a name, runs nothing, and says OK."""
    name = tox_env.name
    if name in _sessions() or not isinstance(tox_env, RunToxEnv):
        return
    if tox_env.conf["commands"] or tox_env.options.no_test:  # the project's own, or `tox devenv`
        return
    if {word for each in _sessions() for word in each.split("-")}.isdisjoint(name.split("-")):
        return
    problem = f"{name} is no session of the matrix. `tox list` shows them."
    if python := re.search(r"\b(?:py3\.?|3\.)(\d+)(?![.\d])", name):
        problem += " " + how_to_choose_python(f"3.{python[1]}", _matrix_file())
    raise Fail(problem)


def _command(action: str, name: str) -> list[str]:
    return [sys.executable, "-m", "paddle_matrix.sessions", action, name, str(_matrix_file())]


def _matrix_file() -> Path:
    """`tox_extend_envs` gets no configuration, so the file is found beside `toxfile.py`."""
    toxfile = getattr(sys.modules.get("toxfile"), "__file__", None)
    return (Path(toxfile).parent if toxfile else Path()).absolute() / "matrix.toml"


@functools.cache
def _sessions() -> dict[str, str]:
    return describe_sessions(load_or_exit(_matrix_file()))
