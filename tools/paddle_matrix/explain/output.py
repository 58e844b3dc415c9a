"""All that `explain` writes: the folder to send, and the private one. It deletes nothing."""

import contextlib
import itertools
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from paddle_matrix.check.routes import ExportRunner, OutOfTime
from paddle_matrix.check.source import SourceExamination
from paddle_matrix.explain import export_report, report, reproducer
from paddle_matrix.explain.finding import Explanation
from paddle_matrix.explain.locating import ExportFinding
from paddle_matrix.explain.upstream import bug_report, drafted_entry
from paddle_matrix.files import write_atomically
from paddle_matrix.text import say

PAGE, REPORT_FILE, DRAFT_FILE = "explanation", "bug-report.md", "known-issue.toml"

_MAX_NAME = 60


def private_folder(output: Path, results: Path) -> Path:
    """Beside the output; or beside the results, which get uploaded, if the output is in them."""
    output, results = (Path(os.path.abspath(e)) for e in (output, results))  # noqa: PTH100 (links stay)
    is_uploaded = output.is_relative_to(results) and not Path.cwd().is_relative_to(results)
    sent = results if is_uploaded else output
    return sent.parent / f"{sent.name}-private"


def write_reproducers_of_export(
    source: SourceExamination,
    findings: Sequence[ExportFinding],
    runner: ExportRunner,
    output: Path,
    private: Path,
) -> None:
    for finding in findings:
        name = f"export-{finding.kind}"
        finding.is_private = bool(source.model.request.input) and not finding.is_self_contained
        folder = (
            _new_private_folder(private, name) if finding.is_private else _new_folder(output, name)
        )
        export_report.write_script(finding, source.model, source.eager, runner, folder)
        with contextlib.suppress(OutOfTime):
            runner.require_time()
            say(f"Running the script for {finding.place}.")
            calls = runner.calls(finding.route.cell)
            finding.reproduces = reproducer.shows_fault(finding.script, calls, finding.fault)


def write_explanation(
    explanation: Explanation, runner: ExportRunner, output: Path, private: Path
) -> None:
    for finding in explanation.findings:
        folder = finding.folder = _new_folder(output, finding.name)
        home = _new_private_folder(private, folder.name) if finding.own_values else folder
        reproducer.write(finding, runner, home)
        observed = runner.calls(finding.route.cell).observed
        write_atomically(folder / REPORT_FILE, bug_report(finding, observed))
        write_atomically(folder / DRAFT_FILE, drafted_entry(finding))
    with contextlib.suppress(OutOfTime):
        for finding in explanation.findings:
            runner.require_time()
            say(f"Running the script for {finding.name}.")
            reproducer.verify(finding, runner)
    if explanation.status == "explained":
        explanation.page = _claim(output, PAGE, ".html", lambda path: path.touch(exist_ok=False))
        write_atomically(explanation.page, report.as_html(explanation))


def _new_folder(parent: Path, name: str) -> Path:
    plain = re.sub(r"[^\w+-]", "_", name, flags=re.ASCII)[:_MAX_NAME]
    return _claim(parent, plain, "", Path.mkdir).absolute()


def _claim(parent: Path, name: str, suffix: str, create: Callable[[Path], None]) -> Path:
    """Never what is there already, nor what another run makes at the same moment."""
    parent.mkdir(parents=True, exist_ok=True)
    for number in itertools.count(1):
        path = parent / (f"{name}-{number}{suffix}" if number > 1 else name + suffix)
        with contextlib.suppress(FileExistsError):
            create(path)
            break
    return path


def _new_private_folder(parent: Path, name: str) -> Path:
    """Only its owner can read it, and git ignores it. A parent that is there stays as it is."""
    is_new = not parent.exists()
    folder = _new_folder(parent, name)
    for each in (parent, folder) if is_new else (folder,):
        each.chmod(0o700)
        write_atomically(each / ".gitignore", "*\n")
    return folder
