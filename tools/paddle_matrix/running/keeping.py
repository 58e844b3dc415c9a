"""Keeps the export of a red test, with its inputs, for `explain`."""

import contextlib
import json
import shutil
import threading
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from paddle_matrix.files import MIB
from paddle_matrix.results.model import FAILING, TestResult
from paddle_matrix.results.private import make_private_folder
from paddle_matrix.results.store import ABOUT_EXPORT_FILE, export_folder
from paddle_matrix.text import printable_name

KEPT_SCHEMA = 1
MAX_SIZE_OF_ONE, MAX_SIZE_OF_ALL = 16 * MIB, 64 * MIB  # for each cell
MAX_KEPT, MAX_KEPT_ALIKE = 200, 8

_SUFFIXES = (".json", ".pdmodel", ".pdiparams", ".pdiparams.info")


@dataclass(frozen=True)
class Load:
    """The last one of a test."""

    loader: str
    prefix: str
    inputs: str
    is_seeded: bool  # as the built-in tests' are. A user's stays out of the results.


class Keeper:
    """A run of chosen tests keeps the exports of known failures too."""

    def __init__(self, folder: Path, *, is_filtered: bool) -> None:
        self._folder, self._is_filtered = folder, is_filtered
        self._room = MAX_SIZE_OF_ALL
        self._alike: Counter[object] = Counter()
        self._lock = threading.Lock()
        self.kept: list[str] = []

    def offer(self, test: str, case: TestResult, load: Load) -> None:
        if case.failure is None or not (case.outcome in FAILING or self._is_filtered):
            return
        # One fault of many tests must leave room for the others.
        kind = case.failure, case.issue, case.subject.case
        test = printable_name(test)
        with self._lock, contextlib.suppress(OSError):  # the test may have removed its files
            files = {s: path for s in _SUFFIXES if (path := Path(load.prefix + s)).is_file()}
            size = sum(e.stat().st_size for e in (*files.values(), Path(load.inputs)) if e.exists())
            has_room = size <= min(MAX_SIZE_OF_ONE, self._room) and len(self.kept) < MAX_KEPT
            if files and has_room and self._alike[kind] < MAX_KEPT_ALIKE and test not in self.kept:
                self._copy(test, files, load)
                self._room -= size
                self._alike[kind] += 1
                self.kept.append(test)

    def _copy(self, test: str, files: dict[str, Path], load: Load) -> None:
        import numpy as np

        place = self._folder if load.is_seeded else make_private_folder(self._folder)
        folder = export_folder(place, test)
        folder.mkdir(parents=True, exist_ok=True)
        for suffix, path in files.items():
            shutil.copyfile(path, folder / f"model{suffix}")
        for number, arrays in enumerate(_runs_in(Path(load.inputs))):
            np.savez(folder / f"inputs-{number}.npz", *arrays)
        about = {"schema": KEPT_SCHEMA, "test": test, "loader": load.loader}
        (folder / ABOUT_EXPORT_FILE).write_text(json.dumps(about), "utf-8")


def _runs_in(notes: Path) -> Iterator[list[Any]]:
    import numpy as np

    with contextlib.suppress(FileNotFoundError, EOFError, ValueError), notes.open("rb") as file:
        while True:
            yield [np.load(file) for _ in range(int(np.load(file)))]
