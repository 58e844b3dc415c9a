"""Runs in a cell's Python: imports Paddle once, and runs each script that it is given in a fork."""

import json
import os
import runpy
import signal
import sys
import zlib  # noqa: F401  Paddle 2.6 needs it imported first
from pathlib import Path

import paddle  # noqa: F401

from cellkit.harness.crash_stacks import report_crashes_to
from cellkit.harness.raised import describe_raised


def run(script, arguments, report):
    sys.argv, sys.path[0] = [script, *arguments], str(Path(script).parent)
    log = os.open(f"{report}.log", os.O_WRONLY | os.O_CREAT)
    for stream in (1, 2):
        os.dup2(log, stream)
    # That call removes faulthandler's too, which the script could then not enable again.
    if "paddle.disable_signal_handler()" not in Path(script).read_text():
        report_crashes_to(log)
    signal.alarm(60)
    try:
        runpy.run_path(script, run_name="__main__")
    except Exception as error:
        Path(report).write_text(json.dumps(describe_raised(error, "call")))
        return 1
    return 0


for line in sys.stdin:
    if not (child := os.fork()):
        os._exit(run(*json.loads(line)))
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
