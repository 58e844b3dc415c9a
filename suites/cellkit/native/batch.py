"""Run several checks in one fresh process, and still give each an outcome of its own."""

from __future__ import annotations

import dataclasses
import faulthandler
import pickle
import tempfile
from collections.abc import Callable, Hashable, Mapping
from pathlib import Path
from typing import Any

import paddle

from cellkit.cell import current_cell
from cellkit.fresh import FreshProcessError, describe_failure, run_fresh
from cellkit.native.operators import load_operators

# Called with the operators and the cell. It is pickled, so it is a `partial` and not a closure.
Check = Callable[..., Any]
_Outcome = tuple[Any, str]  # a result, and the failure if there was one

# A check takes under a second. One that hangs must not use up the limit of the test that waits.
_CHECK_LIMIT_SECONDS = 60


class Batch:
    """The checks run on `place`, in order, when a result is first asked for."""

    def __init__(
        self,
        checks: Mapping[Hashable, Check],
        library: Path,
        place: str,
        env: Mapping[str, str] | None = None,
    ) -> None:
        self._waiting = dict(checks)
        self._outcomes: dict[Hashable, _Outcome] = {}
        self._library, self._place, self._env = library, place, env

    def result(self, name: Hashable) -> Any:
        """What this check returned. Raises if it raised, or if the process died in it."""
        __tracebackhide__ = True
        if name not in self._outcomes and name not in self._waiting:
            raise KeyError(name)
        while name not in self._outcomes:
            self._run_waiting()
        result, failure = self._outcomes[name]
        if failure:
            raise FreshProcessError(failure)
        return result

    def _run_waiting(self) -> None:
        names, checks = list(self._waiting), list(self._waiting.values())
        with tempfile.TemporaryDirectory() as folder:
            death = ""
            try:
                run_fresh(_run, checks, self._library, self._place, Path(folder), env=self._env)
            except FreshProcessError as error:
                death = str(error)
            files = sorted(Path(folder).glob("*.outcome"), key=lambda file: int(file.stem))
            outcomes: list[_Outcome] = [pickle.loads(file.read_bytes()) for file in files]
        if death:
            # It belongs to the check that was running; on the way out, to the last one.
            outcomes = [*outcomes[: len(names) - 1], (None, death)]
        for name, outcome in zip(names, outcomes):
            self._outcomes[name] = outcome
            del self._waiting[name]


def _run(checks: list[Check], library: Path, place: str, folder: Path) -> None:
    cell = dataclasses.replace(current_cell(), place=place)
    for index, check in enumerate(checks):
        faulthandler.dump_traceback_later(_CHECK_LIMIT_SECONDS, exit=True)
        outcome: _Outcome
        try:
            paddle.set_device(place)
            outcome = check(load_operators(library), cell), ""
        except Exception as error:
            outcome = None, describe_failure(error)
        (folder / f"{index}.outcome").write_bytes(pickle.dumps(outcome))
