"""Registers the matrix's sessions with nox."""

import os
from collections.abc import Callable
from pathlib import Path

import nox
import nox.registry

from paddle_matrix.errors import INTERRUPTED, WRONG_USAGE
from paddle_matrix.sessions import (
    NOTHING_RAN,
    describe_sessions,
    how_to_choose_python,
    install_session,
    load_or_exit,
    run_session,
)
from paddle_matrix.text import relative, say


def register_sessions(matrix: str | os.PathLike[str] | None = None) -> None:
    """Add a session for each cell and group, `matrix`, and one for each command that has one.

    Call it once, from a noxfile. `matrix` is the matrix file; without one it is `./matrix.toml`,
    else the packaged one. A mistake in that file ends nox with exit status 2. Bare `nox` runs
    only `list`. Each cell's session is tagged with the cell's axis values. A cell that has only
    one Python declares it, so `nox --python` selects it; any other Python is refused.
    """
    loaded = load_or_exit(matrix)
    path = loaded.path.absolute()
    for name, description in describe_sessions(loaded).items():
        is_optional = name == "zoo" or (name == "check" and not loaded.file.check)
        if is_optional and name in nox.registry.get():
            continue  # a project's own session of that common name
        cell = loaded.by_id.get(name)
        python = cell.wheels.pythons[0] if cell and len(cell.wheels.pythons) == 1 else None
        register = nox.session(
            name=name,
            python=python,
            venv_backend="none",  # the cells of one wheel share an environment, which nox cannot do
            default=name == "list",
            tags=list(cell.axes.values()) if cell else [],
            allow_parallel=cell is not None,
        )
        register(_session_function(name, description, path, python))


def _session_function(
    name: str, description: str, matrix: Path, python: str | None
) -> Callable[[nox.Session], None]:
    def run(session: nox.Session) -> None:
        options = session._runner.global_config  # nox has no public way to its options
        for asked in [session.python] if session.python else options.extra_pythons or ():
            if asked != python:
                advice = how_to_choose_python(str(asked), relative(matrix))
                say(f"paddle-matrix: error: nox cannot set the Python of {name}. {advice}")
                raise SystemExit(WRONG_USAGE)
        if options.install_only:
            status = install_session(name, matrix, session.posargs)
        else:
            status = run_session(name, matrix, session.posargs, ["nox", "-s"])
        if status == NOTHING_RAN:
            session.skip("none of its cells can run on this machine")
        if status in (WRONG_USAGE, INTERRUPTED):
            raise SystemExit(status)
        if status:
            session.error("not green")

    run.__doc__ = description
    return run
