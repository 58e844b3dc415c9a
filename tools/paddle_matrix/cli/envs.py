"""`paddle-matrix envs`."""

import json
from argparse import Namespace
from collections.abc import Iterable
from typing import TYPE_CHECKING

from paddle_matrix.cli import flags
from paddle_matrix.errors import GREEN, NOT_GREEN, UsageError
from paddle_matrix.text import printable, say

if TYPE_CHECKING:
    from paddle_matrix.config.cells import Cell
    from paddle_matrix.envs.store import Environment
    from paddle_matrix.results.model import Verdict


def define(command: flags.Command) -> None:
    sub = command("envs", _envs, "list, build or delete environments", "", 'delete "*-2.6.2-*"')
    sub.add_argument("action", nargs="?", choices=("list", "build", "delete"), default="list")
    sub.add_argument(
        "patterns", nargs="*", metavar="NAME", help="names or globs; for `build`, cell patterns"
    )
    sub.add_argument("--all", action="store_true", help="delete every environment")
    sub.add_argument("--json", action="store_true", help="list as JSON")


def _envs(given: Namespace) -> int:
    return {"list": _list, "build": _build, "delete": _delete}[given.action](given)


def _list(given: Namespace) -> int:
    from paddle_matrix.commands.envs import list_environments
    from paddle_matrix.envs.store import environments_folder

    listed = list_environments(given.patterns)
    if given.json:
        print(json.dumps([vars(each) for each in listed], indent=1))
        return GREEN
    for each in listed:
        shared = f", and {each.mib - each.own_mib} MiB shared" if each.mib > each.own_mib else ""
        label = f"  labelled {printable(each.label)}" if each.label else ""
        state = "" if each.complete else "  incomplete"
        print(f"{each.name}  {each.own_mib} MiB{shared}{label}{state}")
    say(f"{len(listed)} in {environments_folder()}")
    return GREEN


def _build(given: Namespace) -> int:
    from paddle_matrix.commands.envs import build

    return show_builds(build(given.patterns, given.matrix))


def show_builds(builds: "Iterable[tuple[Cell, Environment | Verdict]]") -> int:
    from paddle_matrix.results.model import Status, Verdict

    status = GREEN
    for cell, ready in builds:
        if isinstance(ready, Verdict):
            say(f"{cell.id}: {ready.status}: {ready.reason}")
            status = NOT_GREEN if ready.status is Status.BROKEN else status
        else:
            say(f"{ready.path.name}: ready")
    return status


def _delete(given: Namespace) -> int:
    from paddle_matrix.commands.envs import delete

    if not given.patterns and not given.all:
        raise UsageError("envs delete: name the environments, or give --all.")
    deleted = delete(given.patterns)
    for name, is_gone in deleted.items():
        say(f"deleted {name}" if is_gone else f"kept {name}: a run is using it")
    return GREEN if all(deleted.values()) else NOT_GREEN
