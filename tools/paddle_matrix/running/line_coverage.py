"""Keeps what pytest-cov measured in a cell's workers, as one data file in the cell's results."""

import json
from collections.abc import Mapping
from pathlib import Path

from paddle_matrix import system
from paddle_matrix.project.source_map import SourceMap
from paddle_matrix.results.store import COVERAGE_FOLDER

MEASURED_FOLDER = "coverage"  # in the cell's scratch folder

_MERGE = "import sys; del sys.path[0]; from cellkit.harness.coverage_merge import main; main()"
_SECONDS = 600


def keep_coverage(
    scratch: Path, folder: Path, python: Path, variables: Mapping[str, str], sources: SourceMap
) -> str:
    """What went wrong, for the log. The tool has no coverage.py, so the cell's Python does it."""
    measured = scratch / MEASURED_FOLDER
    if not measured.is_dir():
        return ""
    orders = {
        "data_file": str((folder / COVERAGE_FOLDER / f".coverage.{folder.name}").absolute()),
        "sources": {str(copy): str(source) for copy, source in sources.installed.items()},
    }
    (measured / "orders.json").write_text(json.dumps(orders), "utf-8")
    command = [str(python), "-c", _MERGE, str(measured)]
    ran = system.run_captured(command, env=variables, timeout=_SECONDS)
    return f"The coverage could not be kept:\n{ran.stderr}\n" if ran.returncode else ""
