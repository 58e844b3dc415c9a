"""`signoff`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from paddle_matrix.commands.grid import ResultOptions
from paddle_matrix.commands.options import MatrixOptions
from paddle_matrix.config.candidate import read_wheel
from paddle_matrix.config.matrix import Matrix, load_matrix
from paddle_matrix.grid.anew import Rejudger
from paddle_matrix.grid.compare import compare_with_baseline
from paddle_matrix.grid.merge import merge
from paddle_matrix.results.store import DEFAULT_RESULTS, RECORD_FILE
from paddle_matrix.signoff.decision import Decision, sign_off
from paddle_matrix.signoff.folder import require_record_folder, write_record
from paddle_matrix.signoff.refusals import Reruns
from paddle_matrix.signoff.requirements import requirements_of
from paddle_matrix.signoff.scope import in_scope, is_test_in_scope
from paddle_matrix.text import flag, say


@dataclass(frozen=True, kw_only=True)
class SignoffOptions(ResultOptions):
    policy: str | None = None
    quick: bool = False
    release: str | None = None
    wheel: Sequence[Path] = ()
    output: Path | None = None

    def reruns(self, matrix: Matrix) -> Reruns:
        """A new result goes beside the others, in the first path that is a folder of results."""
        folders = (Path(path) for path in self.paths)
        of_cells = (each for each in folders if each.is_dir() and not (each / RECORD_FILE).exists())
        folder = next(of_cells, self.results)
        elsewhere = flag("--results", None if folder == DEFAULT_RESULTS else folder)
        return Reruns([*MatrixOptions.words(self), *elsewhere], matrix.is_quick)


def signoff(options: SignoffOptions) -> Decision:
    matrix = load_matrix(options.matrix)
    known_issues = options.entries(matrix)
    wheels = [read_wheel(path) for path in options.wheel]
    rejudger = Rejudger(matrix.path, options.known_issues, options.no_known_issues)
    found = in_scope(options.find(rejudger))
    known_issues = list(
        {(e.path, e.issue.id): e for e in (*known_issues, *rejudger.entries)}.values()
    )
    if options.output:
        require_record_folder(options.output, [options.baseline, *map(Path, options.paths)])
    matrix = matrix.quick_plan() if options.quick else matrix
    required = requirements_of(matrix, options.policy, found, options.release)
    grid = merge(found, required.plan)
    if options.baseline:
        grid.comparison = compare_with_baseline(grid, options.baseline, is_test_in_scope)
    decision = sign_off(grid, required, known_issues, wheels, options.reruns(matrix))
    if options.output:
        write_record(decision, options.output)
        say(f"The record is in {options.output}")
    return decision
