"""A fault of the export: in sentences, as JSON, and as a script. Backticks mark code."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from paddle_matrix import resources
from paddle_matrix.check.causes import kind_of, symptom
from paddle_matrix.check.eager import EagerRuns
from paddle_matrix.check.model import SourceModel
from paddle_matrix.check.routes import ExportRunner
from paddle_matrix.explain.locating import ExportFinding
from paddle_matrix.explain.reproducer import flags_of
from paddle_matrix.exports.arrays import load_arrays
from paddle_matrix.faults import scripts
from paddle_matrix.faults.signature import PARTICULARS
from paddle_matrix.files import write_atomically
from paddle_matrix.text import one_line, relative, some_of

_ALONE = resources.SUITES / "cellkit" / "source" / "alone.py"


def title(finding: ExportFinding) -> str:
    """Without numbers, which are computed from the user's weights."""
    fault = finding.fault
    said = "the export differs from eager mode" if fault.mismatch else symptom(fault)
    return f"{kind_of(fault)}: {said if fault.ended_process else PARTICULARS.sub('#', said)}"


def paragraphs(finding: ExportFinding) -> Iterator[tuple[str, str]]:
    """Each with its heading."""
    where = f"In {finding.place}, and in none of its sublayers."
    first, *body = finding.statement.splitlines() or [""]
    if body:
        where += f" It is inside the block that starts at {finding.source}: `{one_line(first)}`."
    elif first:
        where += f" The statement is at {finding.source}: `{one_line(first)}`."
    elif finding.source:
        where += f" No single statement could be blamed. Its `forward` is at {finding.source}."
    if finding.other_routes:
        where += f" It also fails on {some_of([*map(str, finding.other_routes)], 12)}."
    yield "Where", where
    start = "It is" if finding.is_issue_sure else "It may be"
    for issue in finding.issues[:2]:
        yield "Why", f"{start} the known issue {issue.id}: {issue.summary}"
        yield "What to do", issue.workaround
    if not finding.issues:
        yield "What to do", "No known issue fits. Write that part in another way, and check again."
    if finding.script:
        yield "To see it", " ".join(_about_script(finding))


def _about_script(finding: ExportFinding) -> Iterator[str]:
    assert finding.script is not None
    if finding.reproduces is None:
        yield "The budget ran out before this script was run."
    elif finding.reproduces:
        yield "This script exports that layer alone. It was run, and shows the fault."
    else:
        yield "Warning: this script did not fail in that way. The fault may need other weights."
    if not finding.is_self_contained:
        yield "The script imports your source, so attach that to a bug report too."
    if finding.is_private:
        folder = relative(finding.script.parent)
        yield f"Its folder, `{folder}`, has your inputs and is PRIVATE. Do not post it."


def as_json(finding: ExportFinding) -> dict[str, object]:
    return {
        "cell": finding.route.cell.id,
        "loader": finding.route.loader,
        "symptom": title(finding),
        "operators": [each.name for each in finding.graph.operators] if finding.graph else [],
        "passes": [],
        "workaround": finding.issues[0].workaround if finding.issues else None,
        "reproducer": finding.script and str(finding.script),
        "layer": finding.layer,
        "source": finding.source,
        "statement": finding.statement or None,
        "other_routes": [*map(str, finding.other_routes)],
        "known_issues": [issue.id for issue in finding.issues],
        "reproduces": finding.reproduces,
    }


def write_script(
    finding: ExportFinding, model: SourceModel, eager: EagerRuns, runner: ExportRunner, folder: Path
) -> None:
    cell, weights = finding.route.cell, model.request.weights
    files = [each.absolute() if each else None for each in (model.found.file, weights)]
    if finding.is_self_contained:
        files = [Path(Path(shutil.copy(each, folder)).name) if each else None for each in files]
    for number, file in enumerate(eager.samples.files):
        np.savez(folder / f"inputs-{number}.npz", *load_arrays(file))
    (folder / scripts.COMPARISON).write_bytes(scripts.comparison())
    shutil.copyfile(_ALONE, folder / _ALONE.name)
    script = scripts.render(
        "export_fault",
        flags=flags_of(cell),
        place=cell.device.place,
        source=str(files[0]),
        weights=str(files[1] or ""),
        folder="." if finding.is_self_contained else str(Path.cwd()),
        function=model.found.name,
        layer=finding.layer,
        runs=len(eager.samples.files),
        limits=finding.limits,
    )
    finding.script = folder / scripts.SCRIPT
    finding.python = str(runner.calls(cell).environment.python)
    write_atomically(finding.script, script)
