"""Notes which files of the project the tests write, to tell that from a person's edit."""

from __future__ import annotations

import contextlib
import os
import sys
from typing import Any


def note_writes(project: str, journal: str) -> None:
    """Append each such path to the journal at once, as the process may die next."""
    descriptor = os.open(journal, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    noted = set()

    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
            path = arguments[0]
        elif event == "os.rename":
            path = arguments[1]
        else:
            return
        with contextlib.suppress(OSError, TypeError, ValueError):  # a descriptor has no path
            path = os.path.realpath(os.fsdecode(path))
            if path.startswith(project) and path not in noted:
                noted.add(path)
                os.write(descriptor, os.fsencode(path) + b"\0")

    sys.addaudithook(on_event)
