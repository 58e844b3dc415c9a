"""Starts pytest on a source's tests, in the same way under the runner and on a terminal."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

import pytest


class _WorkingFolder:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @pytest.hookimpl(tryfirst=True)
    def pytest_load_initial_conftests(self) -> None:
        os.chdir(self._folder)


def run_pytest(root: str, arguments: Sequence[str], plugins: Sequence[object]) -> int:
    """The arguments' paths start at `root`, since pytest refuses a path that has a `[` in it.

    The tests run in the folder that this process is in.
    """
    going_back = _WorkingFolder(Path.cwd())
    os.chdir(root)
    return int(pytest.main(["-p", "cellkit.plugin", *arguments], plugins=[*plugins, going_back]))
