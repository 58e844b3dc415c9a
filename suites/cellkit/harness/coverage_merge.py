"""Merges the coverage of a cell's workers, by the project's files and not their copies."""

from __future__ import annotations

import importlib
import json
import os
import sys
from pathlib import Path

from cellkit.harness.line_coverage import SETTINGS_FILE


def main() -> None:
    coverage = importlib.import_module("coverage")
    measured = Path(sys.argv[1])
    orders, settings = (
        json.loads((measured / name).read_bytes()) for name in ("orders.json", SETTINGS_FILE)
    )
    os.chdir(settings["folder"])
    data_file = Path(orders["data_file"])
    data_file.parent.mkdir(exist_ok=True)
    merged = coverage.Coverage(data_file=str(data_file), config_file=settings["config"])
    merged.set_option("run:parallel", False)
    merged.load()  # `--failed` adds to what the cell has
    is_relative = merged.get_option("run:relative_files")

    def in_project(file: str) -> str:
        source = orders["sources"].get(os.path.realpath(file))
        return file if source is None else os.path.relpath(source) if is_relative else str(source)

    for file in measured.glob("*/.coverage*"):
        if not file.name.endswith("-journal"):
            part = coverage.CoverageData(str(file))
            part.read()
            merged.get_data().update(part, map_path=in_project)
    merged.save()
    for kind in settings["reports"]:
        if kind == "html":
            merged.html_report(directory=str(data_file.with_name("htmlcov")))
        else:
            getattr(merged, f"{kind}_report")(outfile=str(data_file.with_name(f"coverage.{kind}")))
