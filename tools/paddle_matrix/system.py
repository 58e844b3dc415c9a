"""The one seam to the operating system: process groups, signals, cores and venv layout."""

import contextlib
import os
import signal
import subprocess
import sys
import sysconfig
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO, Any, Self

from paddle_matrix import resources
from paddle_matrix.errors import doing

if sys.platform == "win32":
    from paddle_matrix import windows_jobs

POSIX = os.name == "posix"
WINDOWS = sys.platform == "win32"

# Makes a worker write its Python stack, even while it hangs in C++. 0 where there is none.
STACK_SIGNAL = int(signal.SIGUSR2) if POSIX else 0

# The guard leads the process group and kills all of it when its input closes. The kernel closes
# that pipe however this process ends, so not even `kill -9` leaves a child behind.
_GUARD = ["/bin/sh", "-c", "trap '' TERM INT HUP; read _; kill -s KILL 0"]

signal_name: Callable[..., str] = resources.cell_module("exit_codes").signal_name

_running: set["ProcessGroup"] = set()
_stopping = threading.Event()


class Stopped(BaseException):
    """The run is being interrupted, so this thread's work is void."""


class ProcessGroup:
    """Whatever joins it cannot outlive this object or this process."""

    def __init__(self) -> None:
        raise_if_stopping()
        self._guard = None
        self._stopped = False
        if sys.platform == "win32":
            self._job = windows_jobs.Job()
        else:
            self._guard = subprocess.Popen(
                _GUARD,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                process_group=0,
            )
        self.id = self._guard.pid if self._guard else None

    def __enter__(self) -> Self:
        _running.add(self)
        if _stopping.is_set():
            self.stop()
        return self

    def __exit__(self, *error: object) -> None:
        _running.discard(self)
        self.kill()
        self._reap()
        if self._stopped:  # even once the stop is over: its death is no result
            raise Stopped
        raise_if_stopping()

    def stop(self) -> None:
        self._stopped = True
        self.kill()

    def kill(self) -> None:
        """SIGKILL for the whole group. Paddle's SIGTERM handler cannot be relied on."""
        if sys.platform == "win32":
            self._job.kill()
        # Until the guard is reaped, the group's id stays ours.
        elif self._guard and self._guard.returncode is None:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._guard.pid, signal.SIGKILL)

    def _reap(self) -> None:
        if sys.platform == "win32":
            self._job.close()
        elif self._guard:
            self._guard.communicate()

    def _start(self, command: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
        if sys.platform == "win32":
            process = subprocess.Popen(command, creationflags=windows_jobs.START_FLAGS, **options)
            try:
                self._job.adopt(process.pid)
            except BaseException:
                process.kill()
                raise
            return process
        return subprocess.Popen(command, process_group=self.id, **options)


class Child(ProcessGroup):
    """A command that, with everything it starts, cannot outlive this object or this process."""

    def __init__(
        self,
        command: Sequence[str],
        *,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        stdin: int = subprocess.DEVNULL,
        stdout: int | IO[Any],
        stderr: int | IO[Any],
    ) -> None:
        super().__init__()
        try:
            with doing(f"starting {command[0]}"):
                self.process = self._start(
                    command, env=env, cwd=cwd, stdin=stdin, stdout=stdout, stderr=stderr
                )
        except BaseException:
            super()._reap()
            raise

    def ask_for_stack(self) -> None:
        self.process.send_signal(STACK_SIGNAL)

    def kill(self) -> None:
        super().kill()
        if POSIX:  # it may have left its group, as nothing can leave a job
            self.process.kill()

    def _reap(self) -> None:
        self.process.wait()
        super()._reap()


def signal_process(pid: int, number: int | None = None) -> None:
    """SIGKILL unless another is given. For a process that is no child of this one."""
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, number or signal.SIGKILL)


def run_captured(
    command: Sequence[str], *, env: Mapping[str, str] | None = None, timeout: float
) -> subprocess.CompletedProcess[str]:
    """Run a guarded command to its end. Outrunning `timeout` is a failure like any other."""
    with Child(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        try:
            out, err = child.process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            out, err = b"", f"no answer within {timeout:g} s".encode()
    return subprocess.CompletedProcess(
        command,
        child.process.returncode,
        out.decode(errors="replace"),
        err.decode(errors="replace"),
    )


def raise_if_stopping() -> None:
    if _stopping.is_set():
        raise Stopped


@contextlib.contextmanager
def stopping_children() -> Iterator[None]:
    """Kill every child, and let none start until the block ends."""
    _stopping.set()
    try:
        for child in list(_running):
            child.stop()
        yield
    finally:
        _stopping.clear()


@contextlib.contextmanager
def interrupting_once() -> Iterator[None]:
    """Ctrl-C, a CI service's SIGTERM and a closed terminal all raise KeyboardInterrupt.

    Only the first does, since a second would cut the clean-up short.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal interrupted
        if not interrupted:
            interrupted = True
            raise KeyboardInterrupt

    endings = [signal.SIGINT, signal.SIGTERM, *([signal.SIGHUP] if POSIX else [])]
    heeded = [each for each in endings if signal.getsignal(each) != signal.SIG_IGN]  # as by nohup
    before = {each: signal.signal(each, interrupt) for each in heeded}
    try:
        yield
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)


def threads(count: int) -> ThreadPoolExecutor:
    # Before Python 3.12, a thread sees this table half-filled while another fills it.
    sysconfig.get_config_vars()
    return ThreadPoolExecutor(count)


def usable_cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def venv_python(venv: Path) -> Path:
    return venv / "bin" / "python" if POSIX else venv / "Scripts" / "python.exe"


def pip_config_files() -> list[Path]:
    """Where pip looks for its settings, from the weakest file to the strongest."""
    import platformdirs

    name = "pip.conf" if POSIX else "pip.ini"
    sites = platformdirs.site_config_dir("pip", appauthor=False, multipath=True).split(os.pathsep)
    system_wide = [*(Path(site, name) for site in sites), Path("/etc", name)]
    user = [
        Path.home() / (".pip" if POSIX else "pip") / name,
        platformdirs.user_config_path("pip", appauthor=False, roaming=True) / name,
    ]
    if sys.platform == "darwin" and not user[-1].parent.is_dir():
        user[-1] = Path.home() / ".config/pip" / name
    chosen = os.environ.get("PIP_CONFIG_FILE")
    if chosen == os.devnull:
        return []
    if chosen and Path(chosen).exists():  # pip then leaves the user's files out
        return [*system_wide, Path(sys.prefix, name), Path(chosen)]
    return [*system_wide, *user, Path(sys.prefix, name)]


def uv_config_files() -> tuple[Path, list[Path]]:
    """The user's file, and those of which the first that exists is the system's."""
    if not POSIX:
        user, shared = (os.environ.get(name, "") for name in ("APPDATA", "PROGRAMDATA"))
        return Path(user, "uv/uv.toml"), [Path(shared, "uv/uv.toml")]
    home = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"  # on macOS too
    sites = [*(os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":"), "/etc"]
    return Path(home, "uv/uv.toml"), [Path(site, "uv/uv.toml") for site in sites]
