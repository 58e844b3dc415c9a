"""The results of `check`: the user's exports, through each loader."""

from paddle_matrix.config.check_requests import checked_cells
from paddle_matrix.kinds.kind import Kind

CHECK = Kind(
    name="check",
    subfolder="check",
    sources=lambda matrix: [],
    cells=lambda matrix, cells: checked_cells(matrix),
    settings=lambda matrix: None,  # a result names the entries that it ran
    runs_one_test=False,
    resumes=False,
    is_judged_anew=False,  # a known issue leaves a model red
    required_by=lambda policy: policy.check,
    gaps=lambda matrix, policy, cell, record, cases: [],
    command="paddle-matrix check",
    command_for=lambda cell: "paddle-matrix check",
)
