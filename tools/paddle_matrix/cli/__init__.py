"""The `paddle-matrix` command. Each subcommand's module is imported only when it runs."""

import importlib
import io
import os
import signal
import sys
import threading
from collections.abc import Callable, Sequence

from paddle_matrix.cli.parser import parse
from paddle_matrix.errors import INTERRUPTED, NOT_GREEN, MatrixError
from paddle_matrix.text import printable


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    options = parse(sys.argv[1:] if arguments is None else arguments)
    module, _, function = options.handler.partition(":")
    return guarded(
        lambda: getattr(importlib.import_module(f"{__name__}.{module}"), function)(options)
    )


def guarded(action: Callable[[], int]) -> int:
    """Turn what can go wrong into a message and an exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    if threading.current_thread() is threading.main_thread():
        # A CI service cancels with SIGTERM. It then ends the run as cleanly as Ctrl-C.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return action()
    except MatrixError as error:
        _complain(str(error))
        return error.exit_status
    except KeyboardInterrupt:
        _complain("interrupted. Cells that had not finished are `missing`.")
        return INTERRUPTED
    except BrokenPipeError:  # as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return NOT_GREEN
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        _complain(f"{where}{error.strerror or error}. Check the path, its rights and free space.")
        return NOT_GREEN


def _complain(message: str) -> None:
    print(f"paddle-matrix: error: {printable(message)}", file=sys.stderr)
