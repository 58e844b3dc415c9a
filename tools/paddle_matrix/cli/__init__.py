"""The `paddle-matrix` command. What a subcommand needs is imported only when it runs."""

import contextlib
import errno
import io
import os
import sys
from collections.abc import Callable, Sequence

from paddle_matrix import system
from paddle_matrix.cli.parser import parse
from paddle_matrix.errors import INTERRUPTED, NOT_GREEN, MatrixError, doing
from paddle_matrix.text import say

# The system's own words say enough of these, which the user can mend.
_OF_A_PATH = (
    *(errno.ENOENT, errno.EACCES, errno.EPERM, errno.EEXIST, errno.EISDIR, errno.ENOTDIR),
    *(errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.ENAMETOOLONG, errno.ELOOP),
)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""

    def command() -> int:
        options = parse(sys.argv[1:] if arguments is None else arguments)
        with doing(f"running `paddle-matrix {options.command_name}`"):
            return int(options.handler(options))

    return guarded(command)


def guarded(action: Callable[[], int]) -> int:
    """Turn what can go wrong into a message and an exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        with system.interrupting_once():
            return action()
    except MatrixError as error:
        _complain(str(error))
        return error.exit_status
    except KeyboardInterrupt:
        _complain("interrupted. Cells that had not finished are `missing`.")
        return INTERRUPTED
    except MemoryError:
        _complain("this machine ran out of memory. Give smaller inputs, or fewer at a time.")
        return NOT_GREEN
    except BrokenPipeError:  # as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return NOT_GREEN
    except OSError as error:
        _complain(_explained(error))
        return NOT_GREEN


def _explained(error: OSError) -> str:
    where = f"{error.filename}: " if error.filename else ""
    during = ", ".join(f"while {note}" for note in getattr(error, "__notes__", ()))
    said = ", ".join(filter(None, [f"{where}{error.strerror or error}".rstrip("."), during]))
    if error.errno in _OF_A_PATH:
        return f"{said}. Check the path, its rights and free space."
    with contextlib.suppress(OSError):
        return f"{said}. Try it again. The traceback is in {_logged(error)}"
    return f"{said}. Try it again."


def _logged(error: OSError) -> str:
    """Always, as such an error may not come a second time."""
    import tempfile
    import traceback

    descriptor, name = tempfile.mkstemp(prefix="paddle-matrix-error-", suffix=".log")
    with os.fdopen(descriptor, "w", encoding="utf-8", errors="backslashreplace") as log:
        traceback.print_exception(error, file=log)
    return name


def _complain(message: str) -> None:
    with contextlib.suppress(OSError):  # the terminal may be gone
        say(f"paddle-matrix: error: {message}")
