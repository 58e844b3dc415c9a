"""Importing Paddle costs more than most checks do, so tests share their cells."""

import contextlib
import importlib

import pytest

from paddle_matrix.check import routes
from paddle_matrix.config.known_issues import known_issues_of
from paddle_matrix.running.calls import CellPool


@contextlib.contextmanager
def kept_running():
    """Each route still has a fork of its own."""
    opened, entries = {}, {}

    class WarmPool(CellPool):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            self.arguments = arguments

        def get(self, cell):
            if cell.digest not in opened:
                opened[cell.digest] = stack.enter_context(CellPool(*self.arguments)).get(cell)
            return opened[cell.digest]

    def known_issues_once(matrix):
        if matrix.file.known_issues:  # a test's own files
            return known_issues_of(matrix)
        settings = repr(matrix.file)
        if settings not in entries:
            entries[settings] = known_issues_of(matrix)
        return entries[settings]

    with contextlib.ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        patch.setattr(routes, "CellPool", WarmPool)
        for name in ("check", "explain", "convert"):
            command = importlib.import_module(f"paddle_matrix.commands.{name}")
            patch.setattr(command, "known_issues_of", known_issues_once)
        yield
