"""`known-issues ID -o DIR`."""

from collections.abc import Sequence
from pathlib import Path

from paddle_matrix import resources
from paddle_matrix.commands.known_issues import find
from paddle_matrix.config.known_issues import Entry
from paddle_matrix.config.matrix import load_matrix
from paddle_matrix.errors import UsageError, suggest
from paddle_matrix.explain.output import REPORT_FILE
from paddle_matrix.explain.reproducer import fault_of_script
from paddle_matrix.faults import scripts
from paddle_matrix.faults.examples import setting_of
from paddle_matrix.files import write_atomically
from paddle_matrix.outputs import require_output_folder
from paddle_matrix.reports.known_issues import bug_report
from paddle_matrix.results.model import Verdict
from paddle_matrix.running.calls import CellPool
from paddle_matrix.shells import pasteable
from paddle_matrix.text import command_line, one_line, say, some_of


def write_reproducer(query: str, entries: Sequence[Entry], folder: Path) -> list[str]:
    """Gives the commands that run it."""
    ids = {entry.issue.id.lower(): entry for entry in entries}
    if (entry := ids.get(query.strip().lower())) is None:
        fitting = [issue.id for issue in find(query, entries)]
        hint = f"These fit it: {some_of(fitting)}." if fitting else suggest(query, ids)
        raise UsageError(
            f"-o needs one known issue's id, and {one_line(query, 60)!r} is none. {hint}"
        )
    if not entry.issue.example:
        raise UsageError(_without_example(entry))
    setting = setting_of(entry.issue)
    files = scripts.reproducer(entry, setting)
    files[REPORT_FILE] = bug_report(entry.issue, setting, files[scripts.SCRIPT].decode()).encode()

    def is_ours(file: Path) -> bool:
        if file.name == scripts.SAVED_FOLDER:
            return is_ours(folder / scripts.SCRIPT)
        return file.is_file() and file.read_bytes() == files[file.name]

    names = [*files, *([scripts.SAVED_FOLDER] if setting.writer else [])]
    require_output_folder("-o", folder, [folder / name for name in names], is_ours)
    for name, content in files.items():
        write_atomically(folder / name, content)
    if setting.writer:
        _save_with(setting.writer[0], folder / scripts.SCRIPT)
    say(f"Wrote to {folder}: {', '.join(names)}")
    say(f"With Paddle {setting.release}, run:")
    script = command_line(["python", str(folder / scripts.SCRIPT)])
    return [script, f"{script} --workaround"] if entry.issue.cure else [script]


def _without_example(entry: Entry) -> str:
    if not entry.is_builtin:
        return str(entry.mistake("example", "is missing. Add the line or script that shows it."))
    test = entry.issue.matchers[0].tests[0]
    return f"{entry.issue.id} needs C++ code to show, so no script can. Its tests are {test}"


def _save_with(release: str, script: Path) -> None:
    """The fault shows in what one release makes of another's export, so this needs that one."""
    matrix = load_matrix(resources.DEFAULT_MATRIX)
    cell = next(each for each in matrix.default_cells() if each.wheels.version == release)
    with CellPool(matrix, []) as pool:
        calls = pool.get(cell)
        if isinstance(calls, Verdict):
            problem = calls.reason
        else:
            fault = fault_of_script(calls, [str(script), "--save"])
            problem = fault.message if fault else ""
    if problem:
        saving = pasteable(command_line(["python", str(script), "--save"]))
        raise UsageError(
            f"Paddle {release} could not save the model: {problem}. "
            f"Where it is installed, run: {saving}"
        )
