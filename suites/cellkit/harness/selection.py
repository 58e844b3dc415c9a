"""Which tests were left out of a run, and whether the runner asked for that."""

from __future__ import annotations

import fnmatch
import glob
import os
import sys
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from types import FrameType
from typing import Any

import pytest

from cellkit.harness.decorators import is_imported_decorator

_SELECTING_OPTIONS = ("keyword", "markexpr", "deselect")


class Selection:
    """`deselect` are the matrix's patterns. pytest's own options come from it, or the command."""

    def __init__(self, deselect: Sequence[str]) -> None:
        patterns = ("*".join(map(glob.escape, each.split("*"))) for each in deselect)
        self._globs = [each + rest for each in patterns for rest in ("", "::*", "[[]*", "/*")]
        self.defined: dict[str, None] = {}
        self.elsewhere: set[str] = set()  # the ids that the suite has only under `exchange`
        self._unmade: dict[str, None] = {}  # files and functions that never became tests
        self._asked: set[str] = set()

    def left_out(self, kept: set[str], only_tests: Sequence[str]) -> dict[str, bool]:
        """Each test or file that will not run, and whether that was asked for."""
        return {
            each: each in self._asked
            or self._matches(each)
            or (bool(only_tests) and each not in only_tests)
            for each in (*self._unmade, *self.defined)
            if each not in kept
        }

    def pytest_configure(self, config: pytest.Config) -> None:
        if config.getoption("--only-test"):
            self._globs = []

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self.defined[item.nodeid] = None

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_pycollect_makeitem(
        self, collector: pytest.Module | pytest.Class, name: str, obj: object
    ) -> Generator[None, Any, Any]:
        made = yield
        is_test = made == [] and collector.istestfunction(obj, name)
        is_test = is_test and not is_imported_decorator(collector, obj)
        if is_test or (made == [] and collector.istestclass(obj, name)):
            self._unmade[f"{collector.nodeid}::{name}"] = None
        return made

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items[:] = [item for item in items if not self._matches(item.nodeid)]

    def pytest_deselected(self, items: Sequence[pytest.Item]) -> None:
        if items and _pytest_is_the_caller(sys._getframe(1)):
            config = items[0].config
            given, now = vars(config.known_args_namespace), vars(config.option)
            if all(given.get(name) == now.get(name) for name in _SELECTING_OPTIONS):
                self._asked.update(item.nodeid for item in items)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_ignore_collect(
        self, collection_path: Path, config: pytest.Config
    ) -> Generator[None, Any, Any]:
        def id_of(path: Path) -> str:
            return Path(os.path.relpath(path, config.rootpath)).as_posix()

        ignored = yield
        if not ignored and collection_path.is_file() and self._matches(id_of(collection_path)):
            ignored = True
        # pytest also asks about what lies beside its targets.
        targets = (config.invocation_params.dir / each for each in config.args)
        if ignored and any(map(collection_path.is_relative_to, targets)):
            files = list(map(id_of, _test_files(collection_path, config)))
            self._unmade.update(dict.fromkeys(files))
            if _is_ignored_by_option(collection_path, config):
                self._asked.update(files)
        return ignored

    def _matches(self, test: str) -> bool:
        return any(fnmatch.fnmatchcase(test, each) for each in self._globs)


def _test_files(path: Path, config: pytest.Config) -> Iterator[Path]:
    """Those that pytest would have found there."""
    if not path.is_dir():
        if any(map(path.match, config.getini("python_files"))):
            yield path
        return
    if not os.access(path, os.R_OK | os.X_OK):
        return
    is_environment = (path / "pyvenv.cfg").exists() or (path / "conda-meta").exists()
    if not is_environment and not any(map(path.match, config.getini("norecursedirs"))):
        for child in sorted(path.iterdir()):
            if not (child.is_symlink() and child.is_dir()):
                yield from _test_files(child, config)


def _is_ignored_by_option(path: Path, config: pytest.Config) -> bool:
    def given(name: str) -> list[str]:
        values = getattr(config.known_args_namespace, name, None) or ()
        return [os.path.abspath(each) for each in values]  # noqa: PTH100 (as pytest does)

    by_glob = any(fnmatch.fnmatch(str(path), each) for each in given("ignore_glob"))
    return by_glob or str(path) in given("ignore")


def _pytest_is_the_caller(frame: FrameType | None) -> bool:
    while frame is not None and frame.f_globals.get("__name__", "").startswith("pluggy"):
        frame = frame.f_back
    return frame is not None and frame.f_globals.get("__name__", "").startswith("_pytest.")
