"""Runs chosen tests of the suites in a real cell, with faults planted in its Paddle."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from support import tool, write_matrix

PLUGINS = Path(__file__).with_name("plugins")


@dataclass(frozen=True)
class Verdict:
    outcome: str
    message: str


@dataclass(frozen=True)
class Report:
    """What a user would see: the exit status, the cell's status, and a verdict for each test."""

    exit_status: int
    status: str
    tests: dict[str, Verdict]


def run_planted(cell: str, faults: Mapping[str, str | None], folder: Path) -> Report:
    """Run just the tests whose ids are the keys, each with its own fault or with None.

    A fault is `module:function`, in `plugins/`. It gets a `pytest.MonkeyPatch`, which holds from
    the test's set-up to its teardown.
    """
    plan, matrix, results = folder / "plan.json", folder / "matrix.toml", folder / "results"
    plan.write_text(json.dumps(dict(faults)))
    variables = {"PYTHONPATH": PLUGINS, "PLANTED_FAULTS": plan}
    settings = "".join(f"{name} = {json.dumps(str(path))}\n" for name, path in variables.items())
    write_matrix(matrix, add=f"[env]\n{settings}")

    run = tool(
        folder, "run", cell, "--matrix", matrix, "--results", results, "--", "-p", "planting"
    )
    shown = tool(folder, "grid", results, "--format", "json")
    assert shown.out, run.err + shown.err
    grid = shown.json
    tests = {
        test["id"]: Verdict(test["outcomes"][cell], test.get("messages", {}).get(cell, ""))
        for test in grid["tests"]
    }
    assert tests.keys() == faults.keys(), run.out + run.err
    (summary,) = grid["cells"]
    return Report(run.status, summary["status"], tests)
