"""Starting up, installing and running cells, against plain nox, pip and pytest."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import NOX, TOOL, Figure, best_of, disk_mib, environment, measure
from paddle_matrix import resources
from paddle_matrix.config.known_issues import known_issues_of
from paddle_matrix.config.matrix import load_matrix
from paddle_matrix.project.sources import builtin_source
from paddle_matrix.results.discovery import read_own_result

_CPU_CELLS = "*-cpu-*"
_PLAIN_NOXFILE = """
import json, pathlib, nox
CELLS = json.loads(pathlib.Path("cells.json").read_text())

@nox.session(venv_backend="virtualenv")
@nox.parametrize("cell", list(CELLS))
def cells(session, cell):
    session.install(*CELLS[cell])
"""


def startup(folder: Path) -> Iterator[Figure]:
    noxfile = resources.ROOT / "noxfile.py"
    header = noxfile.read_text("utf-8").partition('"""')[0]
    one_session = "import nox\n@nox.session\ndef only(session): pass\n"  # nox refuses none
    (folder / "empty.py").write_text(header + one_session, "utf-8")
    default = resources.DEFAULT_MATRIX.read_text("utf-8")
    without_xpu = default[: default.index("[device.xpu]")] + default[default.index("[[exclude]]") :]
    for count in (100, 1000):  # 5 releases, 2 IR modes, 2 graph modes, and this many devices
        devices = "".join(
            f'[device.d{n}]\ndistribution = "paddlepaddle"\nplace = "cpu"\n'
            'rtol = 0\natol = 0\nrunner = "any"\n'
            for n in range(count // 20 - 2)
        )
        text = without_xpu.replace(', "xpu"]', "]") + devices
        (folder / f"{count}.toml").write_text(text, "utf-8")
        assert len(load_matrix(folder / f"{count}.toml").cells) == count
    ours, empty, large, small = best_of(
        10,
        [
            [*NOX, "-l", "-f", noxfile],
            [*NOX, "-l", "-f", "empty.py"],
            [*TOOL, "list", "--matrix", "1000.toml"],
            [*TOOL, "list", "--matrix", "100.toml"],
        ],
        folder,
    )
    yield Figure("`nox -l` against an empty noxfile", ours.wall, empty.wall, "s", 2)
    yield Figure("`list` on 1,000 cells against 100", large.wall, small.wall, "s", 10)


def cold_setup(folder: Path) -> Iterator[Figure]:
    """Both start with empty caches, and each one's cache counts towards its disk."""
    cells = {
        cell.id: [f"{cell.wheels.distribution}=={cell.wheels.version}", *cell.wheels.packages]
        for cell in load_matrix(resources.DEFAULT_MATRIX).select([_CPU_CELLS])
        if cell.supported
    }
    own, plain = folder / "ours", folder / "plain"
    own.mkdir()
    plain.mkdir()
    (plain / "cells.json").write_text(json.dumps(cells), "utf-8")
    (plain / "noxfile.py").write_text(_PLAIN_NOXFILE, "utf-8")
    caches = environment(PADDLE_MATRIX_CACHE=str(own / "tool"), UV_CACHE_DIR=str(own / "uv"))
    ours = measure([*TOOL, "envs", "build", _CPU_CELLS], own, caches)
    theirs = measure(NOX, plain, environment(PIP_CACHE_DIR=str(plain / "pip")))
    name = f"Cold set-up of {len(cells)} CPU cells against nox with pip"
    yield Figure(f"{name}, time", ours.wall, theirs.wall, "s", 1 / 4)
    yield Figure(f"{name}, disk", disk_mib(own), disk_mib(plain), "MiB", 0.4)


def warm_cell(folder: Path) -> Iterator[Figure]:
    matrix = load_matrix(resources.DEFAULT_MATRIX)
    cell = matrix.groups["pir-cpu"][0].id
    whole = measure([*TOOL, "run", cell], folder)
    result = read_own_result(folder / "results" / cell)
    assert result is not None and result.record.python is not None
    # A memory error can end bare pytest some tests later.
    corrupting = {each.issue.id for each in known_issues_of(matrix) if each.issue.intermittent}
    fatal = [
        f"--deselect={test}"
        for test, case in result.cases.items()
        if case.ended_process or case.issue in corrupting
    ]
    bare = [result.record.python, "-m", "pytest", "-p", "cellkit.plugin", "-p", "no:cacheprovider"]
    bare += ["--tb=short", *builtin_source().pytest_arguments(), *fatal]
    # The record has no value of a variable that may be a secret.
    variables = {n: os.environ[n] if v == "***" else v for n, v in result.record.variables.items()}
    ours, theirs = [], []
    for _ in range(2):
        ours.append(measure([*TOOL, "run", cell, "--", *fatal], folder).wall)
        # Bare pytest exits 1, as it does not know the known issues.
        theirs.append(measure(bare, resources.ROOT, variables, allowed=(0, 1)).wall)
    yield Figure("One warm cell against bare pytest", min(ours), min(theirs), "s", 1.1)
    yield Figure("One cell against its limit, peak memory", whole.mib, 2048, "MiB", 1)


def parallel(folder: Path) -> Iterator[Figure]:
    two, one = _against_one_at_a_time("matrix", ["-j", "2"], folder)
    yield Figure("The warm CPU matrix with `-j 2` against `-j 1`", two, one, "s", 1 / 1.6)


def first_run(folder: Path) -> Iterator[Figure]:
    default, one = _against_one_at_a_time("pir-cpu", [], folder)
    yield Figure("A warm `nox -s pir-cpu` against the same with `-j 1`", default, one, "s", 0.65)


def _against_one_at_a_time(session: str, options: list[str], folder: Path) -> tuple[float, float]:
    def seconds(name: str, *more: str) -> float:
        command = [*NOX, "-s", session, "--", "--results", str(folder / name), *more]
        return measure(command, resources.ROOT).wall

    def outcomes(name: str) -> list[object]:
        measure([*TOOL, "grid", name, "-o", f"{name}.json"], folder)
        tests = json.loads((folder / f"{name}.json").read_bytes())["tests"]
        return [test["outcomes"] for test in tests]

    # Installs, and the compiled operators, are paid for before the clock starts.
    seconds("warm", *options, "-k", "test_relu_on_plugin and eager")
    ours, one = seconds("ours", *options), seconds("one", "-j", "1")
    if outcomes("ours") != outcomes("one"):
        raise SystemExit("The two runs gave different outcomes, so their times do not compare.")
    return ours, one
