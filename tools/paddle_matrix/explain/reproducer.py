"""A small model with the script that shows its fault."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from paddle_matrix import system
from paddle_matrix.check.judging import limits_of
from paddle_matrix.check.routes import ExportRunner, Route, needs_tensors
from paddle_matrix.config.cells import Cell
from paddle_matrix.config.loaders import ALL_LOADERS
from paddle_matrix.explain.finding import Finding
from paddle_matrix.explain.probing import is_alike
from paddle_matrix.exports.arrays import load_arrays
from paddle_matrix.exports.graph import PIR, Graph
from paddle_matrix.faults import scripts
from paddle_matrix.faults.scripts import COMPARISON, SCRIPT
from paddle_matrix.files import write_atomically
from paddle_matrix.results.fault import Fault
from paddle_matrix.running.calls import CellCalls

_HANG, _TRACEBACK = "Timeout (0:", "\nTraceback (most recent call last):\n"
_RAISED = re.compile(r".*\n(?P<frames>( .*\n)+)(\w+\.)*(?P<name>\w+):? ?(?P<text>(?s:.*))")

_SECONDS_TO_VERIFY = 120


def write(finding: Finding, runner: ExportRunner, folder: Path) -> None:
    finding.script = folder / SCRIPT
    under_test, route = finding.failing.under_test, finding.route
    finding.python = str(runner.calls(route.cell).environment.python)
    for file in under_test.export.folder.glob("model.*"):
        shutil.copyfile(file, folder / file.name)
    (folder / COMPARISON).write_bytes(scripts.comparison())
    for kind, files in (("inputs", under_test.inputs), ("expected", under_test.expected or ())):
        for run, file in enumerate(files):
            np.savez(folder / f"{kind}-{run}.npz", *load_arrays(file))
    for run in range(len(under_test.expected or ())):
        limits = limits_of(under_test, finding.tolerance, run)
        np.savez(folder / f"limits-{run}.npz", *(part for each in limits for part in each))
    cured = finding.workaround.applied_to(route) if finding.workaround else None
    ways = {"as_it_fails": route, **({"with_workaround": cured} if cured else {})}
    for name, way in ways.items():
        if way.script:
            write_atomically(folder / f"settings_{name}.py", way.script.text)
    script = scripts.render(
        "explained",
        flags=flags_of(route.cell),
        place=route.cell.device.place,
        graph=f"model{finding.graph.suffix}",
        input_names=[each.name for each in finding.graph.inputs],
        has_params=bool(finding.graph.parameters),
        needs_tensors=needs_tensors(finding.graph),
        runs=len(under_test.inputs),
        has_expected=bool(under_test.expected),
        hang=scripts.SECONDS_OF_A_HANG if finding.failing.fault.outcome == "timeout" else 0,
        ways={name: _way(way, finding.graph) for name, way in ways.items()},
        release=cured.cell.wheels.version if cured and cured.cell is not route.cell else "",
    )
    write_atomically(folder / SCRIPT, script)


def flags_of(cell: Cell) -> dict[str, str]:
    return {name: value for name, value in cell.variables.items() if name.startswith("FLAGS_")}


def shows_fault(script: Path | None, calls: CellCalls, found: Fault) -> bool:
    """A script tells neither its stage nor its native frame."""
    fault = fault_of_script(calls, [str(script)])
    return fault is not None and is_alike(
        *(replace(e, stage="", frames=()) for e in (fault, found))
    )


def verify(finding: Finding, runner: ExportRunner) -> None:
    script = str(finding.script)
    calls = runner.calls(finding.route.cell)
    finding.reproduces = shows_fault(finding.script, calls, finding.failing.fault)
    if finding.workaround:
        cured = finding.workaround.applied_to(finding.route)
        finding.is_cured = not fault_of_script(runner.calls(cured.cell), [script, "--workaround"])


def fault_of_script(calls: CellCalls, command: Sequence[str]) -> Fault | None:
    """Run a script as its reader will: in the cell's Python, with nothing of ours on the path."""
    variables = {n: v for n, v in calls.launcher.variables.items() if n != "PYTHONPATH"}
    whole = [str(calls.environment.python), *command]
    ran = system.run_captured(whole, env=variables, timeout=_SECONDS_TO_VERIFY)
    return fault_in(ran.returncode, ran.stderr) if ran.returncode else None


def fault_in(status: int, output: str) -> Fault:
    """How a script failed, by its exit status and its standard error."""
    if _HANG in output:
        return Fault("timeout", "", output)
    start = f"\n{output}".rfind(_TRACEBACK)
    raised = _RAISED.match(output, start) if start >= 0 else None
    if raised is None or system.signal_name(status):
        return Fault("crashed", "", output, signal=system.signal_name(status))
    is_of_outputs = COMPARISON in raised["frames"] and raised["name"] == "AssertionError"
    mismatch = "values" if is_of_outputs else ""
    return Fault("failed", raised["text"], output, raised["name"], mismatch=mismatch)


def _way(route: Route, graph: Graph) -> dict[str, object]:
    settings = ALL_LOADERS[route.loader].settings
    lines = [*(settings(route.model_name, graph.suffix == PIR) if settings else ()), *route.lines]
    return scripts.way(route.loader, lines, script=bool(route.script), fresh=route.fresh)
