"""The commands that a result gives for running it again."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from paddle_matrix.results.store import DEFAULT_RESULTS, REPEAT_FOLDER
from paddle_matrix.text import command_line, flag

_ONLY_TEST = "--only-test"
_SELECTING = (_ONLY_TEST, "-k", "-m", "--deselect", "--ignore", "--ignore-glob")
_NAMING_CELLS = ("--matrix", "--wheel", "--label")


@dataclass(frozen=True)
class Invocation:
    """How a run was asked for, apart from its cells and pytest's arguments."""

    front: Sequence[str] = ("paddle-matrix", "run")  # the words before the cell's id
    options: Sequence[str] = ()
    results: Path | None = DEFAULT_RESULTS  # None for a command that keeps none
    is_session: bool = False  # nox and tox want a `--` before the options

    def again(self, cell_id: str, pytest_arguments: Sequence[str]) -> str:
        """Runs the cell in place of this result."""
        elsewhere = self.results not in (None, DEFAULT_RESULTS)
        rest = ["--", *pytest_arguments] if pytest_arguments else []
        return self._line(
            cell_id, [*(("--results", str(self.results)) if elsewhere else ()), *rest]
        )

    def resuming(self, cell_id: str) -> str:
        elsewhere = flag("--results", None if self.results == DEFAULT_RESULTS else self.results)
        return self._line(cell_id, [*elsewhere, "--resume"])

    def aside(self, cell_id: str, pytest_arguments: Sequence[str] | None) -> str:
        """Runs it and leaves this result alone. With pytest's arguments, more can follow."""
        if self.results is None:
            return self._line(cell_id, [])
        is_aside = self.results.name == REPEAT_FOLDER
        folder = self.results if is_aside else self.results / REPEAT_FOLDER
        rest = [] if pytest_arguments is None else ["--", *_not_selecting(pytest_arguments)]
        return self._line(cell_id, ["--results", str(folder), *rest])

    def explaining(self, cell_id: str) -> str:
        """Explains a test whose export this result has kept."""
        pairs = itertools.pairwise(self.options)
        naming_cells = [word for pair in pairs if pair[0] in _NAMING_CELLS for word in pair]
        elsewhere = flag("--results", None if self.results == DEFAULT_RESULTS else self.results)
        return command_line(
            ["paddle-matrix", "explain", "--on", cell_id, *naming_cells, *elsewhere]
        )

    def _line(self, cell_id: str, more: Sequence[str]) -> str:
        options = [*self.options, *more]
        separator = ["--"] if self.is_session and options else []
        return command_line([*self.front, cell_id, *separator, *options])


def _not_selecting(arguments: Sequence[str]) -> list[str]:
    def selects(word: str) -> bool:
        return word.partition("=")[0] in _SELECTING or word[:2] in _SELECTING

    pairs = zip(["", *arguments], arguments, strict=False)
    return [word for before, word in pairs if before not in _SELECTING and not selects(word)]


def split_only_tests(arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """The ids that pytest's arguments give with --only-test, and the other arguments."""
    tests, others = [], []
    for before, word in zip(["", *arguments], arguments, strict=False):
        if before == _ONLY_TEST or word.startswith(f"{_ONLY_TEST}="):
            tests.append(word.removeprefix(f"{_ONLY_TEST}="))
        elif word != _ONLY_TEST:
            others.append(word)
    return tests, others
