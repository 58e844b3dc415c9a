"""The Python stack of a worker that hangs, on a system that has no signal to ask for it."""

from __future__ import annotations

import _thread
import faulthandler
import os
from os import access, ftruncate  # these by name, as a test may mock them in their modules
from time import sleep

_POLL_SECONDS = 0.2
_STALLED_SECONDS = 1.0


def answer_requests(request_file: str, answer_file: str) -> None:
    """The stacks are in the second file soon after the runner has made the first."""
    answer = os.open(answer_file, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    _thread.start_new_thread(_serve, (request_file, answer))  # which `threading` does not list


def _serve(request_file: str, answer: int) -> None:
    while True:
        # Code that hangs with the interpreter's lock stops this loop, and then that timer answers.
        faulthandler.dump_traceback_later(_STALLED_SECONDS, file=answer)
        ftruncate(answer, 0)
        if access(request_file, os.F_OK):
            faulthandler.dump_traceback(answer)
            faulthandler.cancel_dump_traceback_later()
            while access(request_file, os.F_OK):
                sleep(_POLL_SECONDS)
        else:
            sleep(_POLL_SECONDS)
