"""One export for all the tests that load it."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any

import pytest

from cellkit.cell import Cell
from cellkit.exporting import Sample, assert_reproduces
from cellkit.loaders import FILE_LOADERS
from cellkit.stages import EXPORT, stage


def shared_export(write: Callable[[Any, Cell, Path], list[Sample]]) -> Any:
    """Make `write(case, cell, prefix)` a fixture, whose value is `check(case, loader)`.

    `check` exports a case the first time that it is asked for, and requires the loader to
    reproduce its samples. As that happens inside the test, a broken export is a failure of the
    test, not of its set-up.
    """

    def fixture(cell: Cell, tmp_path_factory: pytest.TempPathFactory) -> Any:
        @functools.cache
        def exported(case: Hashable) -> tuple[Path, list[Sample]]:
            prefix = tmp_path_factory.mktemp("export") / "model.v1"
            with stage(EXPORT):
                return prefix, write(case, cell, prefix)

        def check(case: Hashable, loader: str) -> None:
            __tracebackhide__ = True
            prefix, samples = exported(case)
            assert_reproduces(FILE_LOADERS[loader](prefix, cell), samples, cell)

        return check

    return pytest.fixture(fixture, scope="module", name=write.__name__)
