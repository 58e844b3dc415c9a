"""Stands where a cell's first process would, and ends as the server's fork does."""

import json
import os
import signal
import socket
import sys

address, orders, variables = sys.argv[1:]
with socket.socket(socket.AF_UNIX) as server:
    server.connect(address)
    socket.send_fds(server, [b"."], [0, 1, 2])
    request = {"group": os.getpgrp(), "folder": os.getcwd(), "orders": orders}  # noqa: PTH109
    server.sendall(json.dumps({**request, "variables": json.loads(variables)}).encode() + b"\n")
    signal.signal(signal.SIGUSR2, signal.SIG_IGN)
    status = int(server.recv(16) or -signal.SIGKILL)
if status < 0:
    os.kill(os.getpid(), -status)
os._exit(status)
