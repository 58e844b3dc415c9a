"""`paddle-matrix envs`."""

import contextlib
import fnmatch
import json
import os
from argparse import Namespace
from pathlib import Path

from paddle_matrix.cli.output import say
from paddle_matrix.config.matrix import load_matrix
from paddle_matrix.envs import store
from paddle_matrix.errors import GREEN, NOT_GREEN, UsageError, suggest
from paddle_matrix.files import MIB
from paddle_matrix.results.model import Status, Verdict
from paddle_matrix.running.cell import prepare


def envs(options: Namespace) -> int:
    return {"list": _list, "build": _build, "delete": _delete}[options.action](options)


def _list(options: Namespace) -> int:
    rows = [
        {
            "name": path.name,
            "path": str(path),
            "complete": store.read_manifest(path) is not None,
            "mib": _size(path) // MIB,
        }
        for path in _named(options.patterns)
    ]
    if options.json:
        print(json.dumps(rows, indent=1))
        return GREEN
    for row in rows:
        print(f"{row['name']}  {row['mib']} MiB{'' if row['complete'] else '  incomplete'}")
    say(f"{len(rows)} in {store.environments_folder()}")
    return GREEN


def _build(options: Namespace) -> int:
    """Install ahead of time, so that later runs work offline."""
    cells = [
        cell for cell in load_matrix(options.matrix).select(options.patterns) if cell.supported
    ]
    environments, status = store.EnvironmentStore(), GREEN
    for cell in {cell.wheels: cell for cell in cells}.values():
        with contextlib.ExitStack() as resources:
            ready = prepare(cell, environments, resources, log=lambda text: None)
        if isinstance(ready, Verdict):
            say(f"{cell.id}: {ready.status}: {ready.reason}")
            status = NOT_GREEN if ready.status is Status.BROKEN else status
        else:
            say(f"{ready.path.name}: ready")
    return status


def _delete(options: Namespace) -> int:
    if not options.patterns and not options.all:
        raise UsageError("envs delete: name the environments, or give --all.")
    status = GREEN
    for path in _named(options.patterns):
        if store.delete_environment(path):
            say(f"deleted {path.name}")
        else:
            say(f"kept {path.name}: a run is using it")
            status = NOT_GREEN
    return status


def _named(patterns: list[str]) -> list[Path]:
    paths = {path.name: path for path in store.list_environments()}
    for pattern in patterns:
        if not fnmatch.filter(paths, pattern):
            raise UsageError(f"{pattern!r} matches no environment. {suggest(pattern, paths)}")
    return [p for n, p in paths.items() if any(fnmatch.fnmatch(n, w) for w in patterns or "*")]


def _size(path: Path) -> int:
    total = 0
    for folder, _, names in os.walk(path):
        with contextlib.suppress(OSError):  # an install may be moving files
            total += sum(Path(folder, name).lstat().st_size for name in names)
    return total
