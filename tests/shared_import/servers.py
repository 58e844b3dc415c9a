"""Lets the cells of many tests share one import of Paddle, which is most of a small cell's time.

The cell is real all the same: its wheel, its flags, its proof and its pytest. Only its first
process is a fork. Tests of processes themselves have the mark `own_process`, and start anew.
"""

import json
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from cellkit import fallbacks
from paddle_matrix import resources, system

HERE = Path(__file__).parent
_MAX_SERVERS = 10
_READ_AFTER_IMPORT = ("PADDLE_MATRIX_CELL", "PADDLE_MATRIX_PARAMETERS")


class Servers:
    def __init__(self):
        self.is_on = True
        self._folder = tempfile.TemporaryDirectory()
        self._running = {}  # by interpreter and variables, from the one used longest ago
        self._lock = threading.Lock()
        self._start_child = system.Child

    def child(self, command, *, env=None, **options):
        """In place of `system.Child`."""
        if self.is_on and _can_share(command, env):
            own = {name: env[name] for name in _READ_AFTER_IMPORT if name in env}
            shared = {name: value for name, value in env.items() if name not in own}
            if json.loads(env["PADDLE_MATRIX_CELL"])["place"] != "cpu":
                shared[fallbacks.VERBOSITY] = fallbacks._TELLING_SOURCES  # Paddle reads it once
            address = self._address(command[0], shared)
            client = [sys.executable, "-I", "-S", HERE / "client.py"]
            command = [*map(str, client), address, command[-1], json.dumps(own)]
        return self._start_child(command, env=env, **options)

    def close(self):
        for server, _ in self._running.values():
            server.communicate()
        self._folder.cleanup()

    def _address(self, python, variables):
        # An environment that was built again has another interpreter under the same name.
        key = python, Path(python).lstat().st_mtime_ns, json.dumps(variables, sort_keys=True)
        with self._lock:
            self._running[key] = self._running.pop(key, None) or self._start(python, variables)
            if len(self._running) > _MAX_SERVERS:
                self._running.pop(next(iter(self._running)))[0].communicate()
            return self._running[key][1]

    def _start(self, python, variables):
        address = f"{tempfile.mkdtemp(dir=self._folder.name)}/socket"
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(address)
            listener.listen()
            server = subprocess.Popen(
                [python, HERE / "server.py", str(listener.fileno())],
                env=variables,
                cwd=self._folder.name,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[listener.fileno()],
            )
        return server, address


def _can_share(command, env):
    """Not where a plug-in or a sitecustomize has to come before Paddle's import."""
    return (
        sys.platform == "linux"
        and "cellkit.harness.worker" in " ".join(command)
        and "CUSTOM_DEVICE_ROOT" not in env
        and env["PYTHONPATH"].split(":")[0] == str(resources.SUITES)
        and not any(
            Path(each, "sitecustomize.py").exists() for each in env["PYTHONPATH"].split(":")
        )
    )
