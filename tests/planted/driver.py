"""Runs chosen tests of the suites in a real cell, with faults planted in its Paddle."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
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
    matrix.write_text(f"{(ROOT / 'matrix.toml').read_text()}\n[env]\n{settings}")

    run = _tool("run", cell, "--matrix", matrix, "--results", results, "--", "-p", "planting")
    shown = _tool("grid", results, "--format", "json")
    assert shown.stdout, run.stderr + shown.stderr
    grid = json.loads(shown.stdout)
    tests = {
        test["id"]: Verdict(test["outcomes"][cell], test.get("messages", {}).get(cell, ""))
        for test in grid["tests"]
    }
    assert tests.keys() == faults.keys(), run.stdout + run.stderr
    (summary,) = grid["cells"]
    return Report(run.returncode, summary["status"], tests)


def _tool(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [sys.executable, "-m", "paddle_matrix", *map(str, arguments)],
        env={**os.environ, "PYTHONPATH": str(ROOT / "tools")},
        capture_output=True,
        text=True,
        check=False,
    )
