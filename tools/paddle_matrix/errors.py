"""Errors that reach the user as a message, and the exit statuses."""

import contextlib
from collections.abc import Iterable, Iterator

GREEN = 0
NOT_GREEN = 1
WRONG_USAGE = 2
INTERRUPTED = 130


class MatrixError(Exception):
    """Something went wrong that the message explains; no traceback is shown."""

    exit_status = NOT_GREEN


class UsageError(MatrixError):
    """Wrong usage or configuration. The message names the file, the key and the fix."""

    exit_status = WRONG_USAGE


@contextlib.contextmanager
def doing(what: str) -> Iterator[None]:
    """Tells a system error in the block what it has interrupted, as "starting python"."""
    try:
        yield
    except OSError as error:
        error.add_note(what)
        raise


def suggest(wrong: str, choices: Iterable[str], *, cutoff: float = 0.6) -> str:
    """A sentence that points at the nearest choice, or else lists the first few."""
    import difflib

    names = list(choices)
    if nearest := difflib.get_close_matches(wrong.lower(), names, n=1, cutoff=cutoff):
        return f"Did you mean {nearest[0]!r}?"
    if not names:
        return "There are none to choose from."
    return f"Choose from: {', '.join(names[:12])}{', ...' if len(names) > 12 else ''}."
