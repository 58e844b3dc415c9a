"""Shrinks a failing graph, one confirmed move at a time."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from paddle_matrix.census.generating import PROBES
from paddle_matrix.exports.finding import find_exports
from paddle_matrix.exports.graph import Graph
from paddle_matrix.exports.staging import read_graph
from paddle_matrix.faults.signature import signature_of
from paddle_matrix.results.fault import Fault
from paddle_matrix.running.calls import Answer, CellCalls


class Shrinker:
    """An export or a load that decides anything has a process of its own, and happens once."""

    def __init__(self, calls: CellCalls, scratch: Path, limit: float) -> None:
        self._calls, self._scratch, self._limit = calls, scratch, limit
        self._folders: dict[str, Path] = {}
        self._harmless: set[tuple[str, str]] = set()  # a line, and a loader
        self.fault_of = functools.cache(self._fault_of)
        self.ask = functools.cache(self._ask)
        self._export = functools.cache(self._call_export)

    def shrink(
        self,
        line: str,
        loader: str,
        witness: str | None,
        hints: Sequence[str] = (),
        *,
        screened: bool = True,
    ) -> str:
        """`hints` are what the line shrank to for other loaders.

        `witness` is a loader that ran it right. Where that fails too, it is another fault.
        Screening is quicker, but in a used process a memory error may not show.
        """
        fault = self.fault_of(line, loader)
        assert fault is not None

        def fails_alike(other: str) -> bool:
            own = self.fault_of(other, loader)
            is_same = own is not None and signature_of(own) == signature_of(fault)
            return is_same and not (witness and self.fault_of(other, witness))

        line = next(filter(fails_alike, hints), line)
        while True:
            simpler = self.ask("simpler", line=line) or ()
            suspects = self._suspects(simpler, loader) if screened else simpler
            smaller = next(filter(fails_alike, suspects), None)
            if smaller is None:
                return line
            line = smaller

    def exported_graph(self, line: str) -> Graph | None:
        if self._export(line) is not True:
            return None
        [found] = find_exports(self._folder(line), self._scratch)
        return read_graph(found)

    def _suspects(self, lines: Sequence[str], loader: str) -> Iterator[str]:
        """Those that fail at all. Most do not, so many share one process."""
        left = [each for each in lines if (each, loader) not in self._harmless]
        reached = self._scratch / "reached"
        while left:
            reached.write_text("")
            answer = self._call("screen", lines=left, loader=loader, reached=str(reached))
            passed = reached.stat().st_size
            self._harmless.update((each, loader) for each in left[:passed])
            yield from left[passed : passed + 1] if answer.fault else ()
            left = left[passed + 1 :]

    def _ask(self, function: str, **arguments: str) -> Any:
        """None if it raises or dies, as eager mode may in a release that did not draw the graph."""
        return self._call(function, **arguments).value

    def _fault_of(self, line: str, loader: str, without: tuple[str, ...] = ()) -> Fault | None:
        """`without` are passes of the Predictor. None, too, for a graph that proves nothing."""
        exported = self._export(line)
        if isinstance(exported, Fault):
            return exported
        if not exported:
            return None
        folder = str(self._folder(line))
        return self._call("load", folder=folder, loader=loader, without=without).fault

    def _call_export(self, line: str) -> Fault | bool:
        answer = self._call("export", line=line, folder=str(self._folder(line)))
        is_of_export = answer.fault and answer.fault.stage == "export"
        return answer.fault if answer.fault and is_of_export else bool(answer.value)

    def _folder(self, line: str) -> Path:
        return self._folders.setdefault(line, self._scratch / str(len(self._folders)))

    def _call(self, function: str, **arguments: object) -> Answer:
        return self._calls.call(f"{PROBES}:{function}", self._limit, **arguments)
