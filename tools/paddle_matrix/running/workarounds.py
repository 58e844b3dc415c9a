"""What a cell needs for the tests of workarounds."""

from pathlib import Path
from typing import Any

import msgspec

from paddle_matrix.config.cells import Cell
from paddle_matrix.envs.machine import platform_name
from paddle_matrix.envs.store import Environment
from paddle_matrix.faults import scripts
from paddle_matrix.faults.examples import setting_of
from paddle_matrix.faults.matching import observed_facts
from paddle_matrix.faults.workarounds import WorkaroundTest, workaround_tests
from paddle_matrix.running.job import Job


def prepare_workarounds(
    job: Job, cell: Cell, environment: Environment, scratch: Path
) -> list[dict[str, Any]]:
    """For `suites/jobs/census_workarounds.py`. The scripts among them go into `scratch`."""
    manifest = environment.manifest
    release, numpy = manifest.wheel.version, manifest.packages.get("numpy", "")
    installed = {"paddle": release, "python": manifest.python, "numpy": numpy}
    facts = observed_facts(cell.axes, installed | {"platform": platform_name()})
    tests = workaround_tests(job.known_issues, facts, cell.device.place)
    return [
        {
            "name": test.name,
            "about": msgspec.to_builtins(test.subject),
            "example": test.entry.issue.example,
            "cure": msgspec.to_builtins(test.entry.issue.cure),
            "script": "" if test.loader else str(_script(test, release, scratch / f"script-{at}")),
        }
        for at, test in enumerate(tests)
    ]


def _script(test: WorkaroundTest, release: str, folder: Path) -> Path:
    setting = setting_of(test.entry.issue, release)
    folder.mkdir()
    for name, content in scripts.reproducer(test.entry, setting).items():
        (folder / name).write_bytes(content)
    return folder / scripts.SCRIPT
