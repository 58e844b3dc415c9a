"""The results of `run`."""

from collections.abc import Iterator

from paddle_matrix.config.cells import Cell
from paddle_matrix.config.matrix import Matrix
from paddle_matrix.config.schema import Policy
from paddle_matrix.config.selectors import matches_test
from paddle_matrix.kinds.kind import Gap, Kind, wheel_options
from paddle_matrix.project.sources import sources_of
from paddle_matrix.results import model
from paddle_matrix.results.model import Outcome, Record, TestResults


def _skipped_files(
    matrix: Matrix, policy: Policy, cell: Cell, record: Record, cases: TestResults
) -> Iterator[Gap]:
    if record.filters:
        return  # refused on that ground already
    for pattern in policy.suites:
        by_file: dict[str, list[model.TestResult]] = {}
        for test, case in cases.items():
            if matches_test(pattern, test):
                by_file.setdefault(test.partition("::")[0], []).append(case)
        if not by_file and not record.quick:  # which may leave whole files out
            problem = f"no test of the required suite {pattern!r} ran"
            yield Gap("skipped", problem, "Correct the policy's `suites`.", pattern)
        for file, own in sorted(by_file.items()):
            # An off-label test has a refusal of its own.
            if all(case.outcome is Outcome.SKIPPED and not case.off_label for case in own):
                problem = f"a required suite was skipped: {own[0].message}"
                fix = "Provide what it needs, and run the cell again; or waive it."
                yield Gap("skipped", problem, fix, file)


def _settings(matrix: Matrix) -> object:
    file = matrix.file
    return [file.deselect, file.pytest_args] if file.pytest_args else file.deselect


SUITES = Kind(
    name=model.SUITES,
    subfolder="",
    sources=sources_of,
    cells=lambda matrix, cells: list(cells),
    settings=_settings,
    runs_one_test=True,
    required_by=lambda policy: True,
    gaps=_skipped_files,
    command="paddle-matrix run {}",
    has_quick_plan=True,
    command_for=lambda cell: f"paddle-matrix run {cell.id}{wheel_options(cell)}",
)
