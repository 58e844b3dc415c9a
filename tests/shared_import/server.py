"""Runs in a cell's Python: imports Paddle once, and forks a worker for each client."""

import atexit
import gc
import importlib
import json
import os
import select
import signal
import socket
import sys
import threading

del sys.path[0]
import cellkit.harness.worker  # noqa: E402

# isort: split
import _pytest.config  # noqa: E402
import paddle.inference  # noqa: E402, F401

import cellkit.harness.ownership  # noqa: E402
import cellkit.harness.reporter  # noqa: E402


def next_request(listener):
    """Returns only in a fork, which then has the client's descriptors, folder and variables."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        client, _ = listener.accept()
        if os.fork():
            client.close()
            continue
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        listener.close()
        descriptors = socket.recv_fds(client, 1, 3)[1]
        request = json.loads(client.makefile("rb").readline())
        os.setpgid(0, request["group"])
        if worker := os.fork():
            status = os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])
            client.sendall(b"%d" % status)
            os._exit(0)
        client.close()
        for number, descriptor in enumerate(descriptors):
            os.dup2(descriptor, number)
            os.close(descriptor)
        os.chdir(request["folder"])
        os.environ.update(request["variables"])
        return request["orders"]
    os._exit(0)  # the tests have ended


for name in _pytest.config.default_plugins:
    importlib.import_module(f"_pytest.{name}")
if os.pathsep not in os.environ["PYTHONPATH"]:  # or a planted plug-in has to come before them
    importlib.import_module("cellkit.cases")
gc.freeze()
status = cellkit.harness.worker.main(next_request(socket.socket(fileno=int(sys.argv[1]))))
# As Python ends, but for unloading Paddle, which takes longer than most cells' tests.
threading._shutdown()
atexit._run_exitfuncs()
os._exit(status)
