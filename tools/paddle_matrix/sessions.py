"""The sessions that nox and tox offer. Both run them through `run_session`."""

import os
import re
import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from paddle_matrix.config.cells import Cell
from paddle_matrix.config.loaders import GRADIENT, require_loaders
from paddle_matrix.config.matrix import EVERYTHING, Matrix, load_matrix
from paddle_matrix.errors import GREEN, NOT_GREEN, UsageError

# Nothing could run on this machine, and nothing is wrong. nox and tox each turn it into a skip.
NOTHING_RAN = 77

_RUNNING_NO_CELLS = ("list", "grid", "signoff")
_COMMANDS = {
    "list": "Show the cells.",
    "grid": "Merge the results into a grid.",
    "signoff": "Decide from the results whether the release may ship.",
    "check": "Try the matrix's own models on each release and loader.",
    "exchange": "Have every cell load the models that every cell saved.",
    "census": "Run some 400 operators, their fusions and the ways of saving through every loader.",
    "zoo": "Take one small model of each family from its source to training.",
}


def load_or_exit(path: str | os.PathLike[str] | None) -> Matrix:
    try:
        return load_matrix(None if path is None else Path(path))
    except UsageError as error:
        print(f"paddle-matrix: error: {error}", file=sys.stderr)
        raise SystemExit(error.exit_status) from None


def describe_sessions(matrix: Matrix) -> dict[str, str]:
    """Each session's name and description."""
    groups = {
        name: f"Run {' and '.join(cell.id for cell in cells[:2])}{'...' * (len(cells) > 2)}, "
        "then the grid."
        for name, cells in matrix.groups.items()
    }
    cells = {c.id: f"Unsupported: {c.reason}" if c.reason else "One cell." for c in matrix.cells}
    return {**groups, EVERYTHING: "Run every cell, then the grid.", **_COMMANDS, **cells}


def how_to_choose_python(python: str, matrix: Path) -> str:
    version = python if re.fullmatch(r"3\.\d+", python) else "3.12"
    return (
        f"The matrix chooses each cell's Python. For {version}, add this to {matrix}, and name "
        f"the cells whose ids end in -py{version}:\n\n"
        f'[axis.python]\n"py{version}" = {{ python = "{version}" }}\n'
    )


def run_session(name: str, matrix: Path, arguments: Sequence[str], front: Sequence[str]) -> int:
    """The session's exit status, or `NOTHING_RAN`."""
    from paddle_matrix import cli
    from paddle_matrix.cli.flags import options_of
    from paddle_matrix.cli.output import show_grid
    from paddle_matrix.commands.census import CensusOptions, census
    from paddle_matrix.commands.run import RunOptions, debug, run
    from paddle_matrix.results.model import NEUTRAL

    if name in _COMMANDS and name != "census":
        return cli.main([name, "--matrix", str(matrix), *arguments])

    def run_cells() -> int:
        options = _parse(name, matrix, arguments)
        if name == "census":
            grid = census(options_of(CensusOptions, options, front=front))
        elif (asked := options_of(RunOptions, options, front=front)).is_in_foreground:
            return GREEN if debug(asked) else NOT_GREEN
        else:
            grid = run(asked)
        if grid is None:
            return GREEN
        status = show_grid(grid)
        if grid.status_counts.keys() <= set(NEUTRAL):
            # On a CI runner, a skipped session would pass for a green one.
            return NOT_GREEN if os.environ.get("CI") else NOTHING_RAN
        return status

    return cli.guarded(run_cells)


def install_session(name: str, matrix: Path, arguments: Sequence[str]) -> int:
    """Build the environments that the session would use, and run nothing. The exit status."""
    from paddle_matrix import cli
    from paddle_matrix.cli.envs import show_builds
    from paddle_matrix.commands.envs import build_cells

    if name in _RUNNING_NO_CELLS:
        return GREEN
    options = _parse(name, matrix, arguments)
    return cli.guarded(lambda: show_builds(build_cells(*_cells_of(name, options))))


def _parse(name: str, matrix: Path, arguments: Sequence[str]) -> Namespace:
    from paddle_matrix.cli.parser import parse

    if name in _COMMANDS and name != "census":
        return parse([name, "--matrix", str(matrix), *arguments])
    # A first pattern, even an empty one, keeps the values of pytest's options from being taken
    # for patterns.
    words = [name, ""] if name == "census" else ["run", name]
    options = parse(["--matrix", str(matrix), *words, *arguments], rest_to_pytest=True)
    options.patterns = list(filter(None, options.patterns))
    return options


def _cells_of(name: str, options: Namespace) -> tuple[Matrix, list[Cell]]:
    from paddle_matrix.cli.flags import options_of
    from paddle_matrix.commands.run import BatchOptions
    from paddle_matrix.commands.zoo import ZooOptions

    if name == "check":
        return _cells_of_check(options)
    if name == "zoo":
        return options_of(ZooOptions, options).cells()
    asked = options_of(BatchOptions, options)
    matrix, cells, _ = asked.choose()
    if name not in _COMMANDS:
        return matrix, asked.share_of(cells)
    cells = matrix.exchange_cells(cells)
    writers = matrix.exchange_cells(matrix.select(options.writer)) if options.writer else []
    if name == "exchange":
        return matrix, [*cells, *writers]
    if not asked.patterns:
        cells = [cell for cell in matrix.default_cells() if cell in cells] or cells
    return matrix, [*(_with_loaders(c, options.loader) for c in asked.share_of(cells)), *writers]


def _cells_of_check(options: Namespace) -> tuple[Matrix, list[Cell]]:
    from paddle_matrix.cli.flags import options_of
    from paddle_matrix.commands.check import CheckOptions, with_flags

    asked = options_of(CheckOptions, options)
    matrix = asked.load_matrix()
    requests = [asked] if asked.models else with_flags(matrix, asked)
    cells = [cell for each in requests for cell in each.cells(matrix)]
    loaders = [name for each in requests for name in each.loader]
    loaders += (each.reference.rpartition(":")[2] for each in requests if each.reference)
    return matrix, [_with_loaders(cell, loaders) for cell in cells]


def _with_loaders(cell: Cell, names: Sequence[str]) -> Cell:
    return cell.with_loaders(require_loaders([e for e in names if e != GRADIENT], "--loader"))


if __name__ == "__main__":  # as a tox environment's command
    action, name, matrix_file, *passed_on = sys.argv[1:]
    if action == "install":
        sys.exit(install_session(name, Path(matrix_file), passed_on))
    sys.exit(run_session(name, Path(matrix_file), passed_on, ["tox", "-e"]))
