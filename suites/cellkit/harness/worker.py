"""The test process. The runner calls `main` with a JSON file of settings, which names its orders.

Standard output carries one JSON event a line to the runner. Everything that Paddle, pytest and
the tests print goes to standard error, which is the cell's log. Standard input has its answers.
"""

from __future__ import annotations

import contextlib
import faulthandler
import importlib
import json
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cellkit import fallbacks
from cellkit.cell import Cell, current_cell
from cellkit.harness.channel import Channel
from cellkit.harness.crash_stacks import KeepCrashStacks, report_crashes_to
from cellkit.harness.forking import continue_in_forks
from cellkit.harness.hang_stacks import answer_requests

_FOR_TESTS = ("cellkit.harness.reporter", "cellkit.harness.ownership")


def main(settings_file: str) -> int:
    settings = json.loads(Path(settings_file).read_bytes())
    channel = Channel()
    stack = os.open(settings["stack_file"], os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    cell = current_cell()
    fallbacks.watch(cell, settings["log_file"])
    modules = _FOR_TESTS if settings["modules"] is None else settings["modules"]
    if settings["is_spare"]:
        _get_ready(modules)
        channel.wait_for("start")
    if settings["stack_signal"]:
        faulthandler.register(signal.Signals(settings["stack_signal"]), stack, all_threads=True)
    else:
        answer_requests(settings["stack_request_file"], settings["stack_answer_file"])
    orders_file = Path(settings["orders_file"])
    orders = json.loads(orders_file.read_bytes())

    from cellkit.harness import proof

    report_crashes_to(stack)
    observed = proof.observe(cell)
    observed["graph"] = proof.observe_graph_mode(cell)
    problems = proof.contradictions(cell, observed)
    if cell.place != "cpu" and not problems:
        from cellkit.harness import canary

        canary.keep_log_on()
        problems = canary.blind_spots(cell)
    channel.send("proof", observed=observed, problems=problems)
    if problems:
        return 0
    for module in modules:  # before any fork, so only once
        importlib.import_module(module)
    if orders["fork"] == "proved":
        if "call" not in orders:
            _import_anyio()
        continue_in_forks(channel)
        orders = json.loads(orders_file.read_bytes())  # each worker has its own
    if "call" in orders:
        from cellkit.harness.calling import answer

        answer(channel, orders)
    return _run_tests(channel, orders, cell, stack)


def _get_ready(modules: Sequence[str]) -> None:
    """The slow part of a start. It computes nothing, as the worker before it has the device."""
    # That worker has logged the same warnings, and these would land amid its test's output.
    show, warnings.showwarning = warnings.showwarning, lambda *_, **__: None
    for module in ("cellkit.harness.proof", *modules):
        importlib.import_module(module)
    warnings.showwarning = show


def _run_tests(channel: Channel, orders: dict[str, Any], cell: Cell, stack: int) -> int:
    from cellkit.harness.ending import SessionEnding
    from cellkit.harness.exchanging import Exchanging
    from cellkit.harness.file_uses import FileUses
    from cellkit.harness.installed import InstalledPackages
    from cellkit.harness.line_coverage import LineCoverage
    from cellkit.harness.reporter import Reporter
    from cellkit.harness.schedule import Schedule
    from cellkit.harness.selection import Selection
    from cellkit.harness.starting import run_pytest
    from cellkit.harness.withheld import WithheldWatch

    root, project = orders["root"], orders["project"]  # the built-in suites have no project
    installed = withheld = None
    if project:
        # Last, so that a project's own modules import, but never in place of Paddle or numpy.
        sys.path.append(root)
        FileUses(project, orders["journal"]).watch()
        installed = InstalledPackages(cell, Path(project))
        withheld = WithheldWatch(orders["withheld"], project, installed.names)
    selection, schedule = Selection(orders["deselect"]), Schedule(channel, orders)
    reporter = Reporter(channel, orders, cell, selection, schedule, installed, withheld)
    plugins = [selection, schedule, reporter, SessionEnding(channel), KeepCrashStacks(stack)]
    if project:
        half = orders["exchanging"]
        coverage = LineCoverage(Path(orders["coverage"]), is_wanted=not half)
        plugins += [Exchanging(half, selection), coverage]
    try:
        return run_pytest(
            root, orders["arguments"], [*plugins, *filter(None, (installed, withheld))]
        )
    finally:
        faulthandler.enable(stack, all_threads=True)  # for a crash on the way out


def _import_anyio() -> None:
    """It comes with Paddle and has a plug-in, so pytest would compile it anew in each worker."""
    with contextlib.suppress(ImportError):
        anyio = importlib.import_module("anyio")
        anyio.__doc__ = f"{anyio.__doc__ or ''} PYTEST_DONT_REWRITE"  # or pytest would warn
        importlib.import_module("anyio.pytest_plugin")
