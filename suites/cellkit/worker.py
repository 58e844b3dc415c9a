"""The test process. The runner calls `main` with a JSON file of orders.

Standard output carries one JSON event a line to the runner. Everything that Paddle, pytest and
the tests print goes to standard error, which is the cell's log.
"""

from __future__ import annotations

import faulthandler
import json
import os
import signal
import sys
from pathlib import Path
from typing import Any


class Channel:
    """The line to the runner. Each event leaves at once, since the process may die next."""

    def __init__(self) -> None:
        self._events = os.fdopen(os.dup(1), "w", encoding="ascii")
        os.dup2(2, 1)
        self._log = os.dup(2)  # `capfd` moves descriptor 2
        self._pid = os.getpid()

    def send(self, event: str, **fields: Any) -> None:
        if os.getpid() != self._pid:  # a fork of a test that ran on into pytest
            os._exit(0)
        position = os.fstat(self._log).st_size
        self._events.write(json.dumps({"event": event, "log": position, **fields}) + "\n")
        self._events.flush()


def main(orders_file: str) -> int:
    orders = json.loads(Path(orders_file).read_text(encoding="utf-8"))
    channel = Channel()
    stack = os.open(orders["stack_file"], os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    if orders["stack_signal"]:
        faulthandler.register(signal.Signals(orders["stack_signal"]), stack, all_threads=True)

    import pytest

    from cellkit import proof
    from cellkit.cell import current_cell
    from cellkit.reporter import Reporter

    # After Paddle's import, so that our handler runs first and then hands over to Paddle's.
    faulthandler.enable(stack, all_threads=True)
    cell = current_cell()
    observed = proof.observe(cell)
    observed["graph"] = proof.observe_graph_mode(cell)
    problems = proof.contradictions(cell, observed)
    channel.send("proof", observed=observed, problems=problems)
    if problems:
        return 0
    # Last, so that a project's own modules import, but never in place of Paddle or numpy.
    sys.path.extend(orders["import_paths"])
    reporter = Reporter(channel, orders, cell)
    return int(pytest.main(["-p", "cellkit.plugin", *orders["arguments"]], plugins=[reporter]))
