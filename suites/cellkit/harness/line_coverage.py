"""Gives pytest-cov a data file for each worker, and has it save after each test."""

from __future__ import annotations

import json
import os
import tempfile
from pathlib import Path
from typing import Any

import pytest

SETTINGS_FILE = "settings.json"


class LineCoverage:
    """Without `is_wanted` nothing is measured: a few of the tests would miss every threshold."""

    def __init__(self, folder: Path, *, is_wanted: bool) -> None:
        self._folder, self._is_wanted = folder, is_wanted
        self._controller: Any = None

    @pytest.hookimpl(wrapper=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Any:
        """pytest-cov starts in this hook."""
        options = early_config.known_args_namespace
        if not getattr(options, "cov_source", None) or options.no_cov:
            return (yield)
        if not self._is_wanted:
            options.cov_source = []
            return (yield)
        self._folder.mkdir(exist_ok=True)
        # A folder of its own, as pytest-cov erases and combines all that it finds beside its file.
        os.environ["COVERAGE_FILE"] = str(Path(tempfile.mkdtemp(dir=self._folder), ".coverage"))
        asked = dict(options.cov_report or {})
        in_files = [kind for kind in asked if kind in ("xml", "json", "lcov", "html")]
        if in_files:  # each cell would write over the last one's
            options.cov_report = {k: v for k, v in asked.items() if k not in in_files} or {"": None}
        try:
            return (yield)
        finally:
            settings = {"folder": str(Path.cwd()), "config": options.cov_config}
            text = json.dumps({**settings, "reports": in_files})
            (self._folder / SETTINGS_FILE).write_text(text, "utf-8")
            plugin = early_config.pluginmanager.get_plugin("_cov")
            self._controller = getattr(plugin, "cov_controller", None)

    def pytest_collection_finish(self) -> None:
        self._save()

    def pytest_runtest_logfinish(self) -> None:
        self._save()

    def _save(self) -> None:
        if self._controller:
            self._controller.cov.get_data()  # which writes what was collected
