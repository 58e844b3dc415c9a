"""What the tool asks of a cell about random graphs. Graphs come and go as lines."""

from __future__ import annotations

import contextlib
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import paddle

from cellkit.cases import CASES
from cellkit.cases.formula import Formula, formula
from cellkit.cell import current_cell
from cellkit.exporting import Sample
from cellkit.formula.naming import name_of
from cellkit.jobs import load_samples, save_samples
from cellkit.loaders import ALL_LOADERS
from cellkit.random_graphs import growing, shrinking
from cellkit.random_graphs.graph import OPERATOR, graph_of
from cellkit.random_graphs.watching import GROWTH, Unusable, Watch
from cellkit.tolerances import assert_runs_alike

# The first call that Paddle converts makes it list numpy's functions, which takes ten times as
# long as an export. Here that happens once, before the forks.
with contextlib.suppress(AttributeError):
    paddle.jit.dy2static.Call(paddle.exp)


def grow(seeds: Sequence[str], listed: Sequence[str]) -> list[str]:
    return [growing.grow(seed, frozenset(listed)).line() for seed in seeds]


def simpler(line: str) -> list[str]:
    return [each.line() for each in shrinking.simpler(graph_of(line))]


def remainder(line: str, small: str) -> str:
    """The graph without the last operator of a smaller one. "" if that leaves no smaller graph."""
    graph = graph_of(line)
    last = [step for step in graph_of(small).steps if step.kind == OPERATOR][-1]
    rest = shrinking.without(graph, last.form)
    return rest.line() if rest.inputs and rest.size < graph.size else ""


def calls(line: str) -> str:
    return name_of(line)[0]


def cases_of_other_dtypes() -> list[str]:
    return [name for name, case in CASES.items() if case.dtype != "float32"]


def describe(line: str) -> tuple[int, list[str]]:
    """Its number of operators, and the float32 cases that differ from it only in their shapes."""
    graph, own = graph_of(line), sorted(calls(line).split("+"))
    twins = []
    for name, case in CASES.items():
        if isinstance(case, Formula) and sorted(case.calls.split("+")) == own:
            with contextlib.suppress(ValueError):
                is_twin = case.dtype == "float32" and graph_of(case.line).outline == graph.outline
                if is_twin:
                    twins.append(name)
    return graph.size, twins


def screen(lines: Sequence[str], loader: str, reached: str) -> None:
    """Try each until one fails. The file gets a byte for each that does not."""
    for line in lines:
        with tempfile.TemporaryDirectory(dir=Path(reached).parent) as folder:
            if export(line, folder):
                load(folder, loader)
        with Path(reached).open("ab") as file:
            file.write(b".")


def export(line: str, folder: str) -> bool:
    """False for a graph that proves nothing, as eager mode cannot run it or rounding moves it."""
    try:
        Watch(graph_of(line)).require_steady()
    except Unusable:
        return False
    save_samples(Path(folder), formula(line).export(current_cell(), Path(folder, "model")))
    return True


def load(folder: str, loader: str, without: Sequence[str] = ()) -> None:
    def delete_passes(config: Any) -> None:
        for name in without:
            config.delete_pass(name)

    options = {"configure": delete_passes} if without else {}
    assert_loads(Path(folder, "model"), load_samples(Path(folder)), loader, **options)


def assert_loads(prefix: Path, samples: Sequence[Sample], loader: str, **options: Any) -> None:
    __tracebackhide__ = True
    cell = current_cell()
    run = ALL_LOADERS[loader](prefix, cell, **options)
    assert_runs_alike(run, samples, "float32", (GROWTH * cell.rtol, GROWTH * cell.atol))
