"""pytest in the cell, on the user's terminal: no channel, no forks and no time limit."""

from __future__ import annotations

import sys
from pathlib import Path

from cellkit.cell import current_cell
from cellkit.harness import proof
from cellkit.harness.installed import InstalledPackages
from cellkit.harness.starting import run_pytest


def main() -> int:
    root, project, *arguments = sys.argv[1:]  # the built-in suites have no project
    try:
        proof.enter(current_cell())
    except proof.WrongCellError as error:
        print(f"This is not what the cell's id says: {error}", file=sys.stderr)
        return 1
    if not project:
        return run_pytest(root, arguments, [])
    sys.path.append(root)
    return run_pytest(root, arguments, [InstalledPackages(current_cell(), Path(project))])
