"""The cache of environments: their keys, their locks, and what counts as complete."""

import contextlib
import os
import platform
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import filelock
import msgspec
import platformdirs

from paddle_matrix import system
from paddle_matrix.config.cells import WheelSet
from paddle_matrix.envs.install import InstallError, Log, install, resolve
from paddle_matrix.envs.machine import Interpreter
from paddle_matrix.files import digest_of, write_atomically
from paddle_matrix.locks import holding_lock
from paddle_matrix.results.model import Wheel

CACHE_VARIABLE = "PADDLE_MATRIX_CACHE"

# Written last, so an interrupted install never has it.
_MANIFEST = "paddle-matrix.json"


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    schema: int = 1
    python: str
    wheel: Wheel
    packages: dict[str, str]


@dataclass(frozen=True)
class Environment:
    path: Path
    manifest: Manifest

    @property
    def python(self) -> Path:
        return system.venv_python(self.path)


def environments_folder() -> Path:
    chosen = os.environ.get(CACHE_VARIABLE)
    return Path(chosen or platformdirs.user_cache_path("paddle-matrix")).absolute() / "envs"


class EnvironmentStore:
    """Hands out environments. One store serves one run, so that its cells agree on a nightly."""

    def __init__(self) -> None:
        self._folder = environments_folder()
        self._latest: dict[str, Wheel] = {}
        self._failures: dict[str, InstallError] = {}

    @contextlib.contextmanager
    def use(self, wheels: WheelSet, interpreter: Interpreter, log: Log) -> Iterator[Environment]:
        """The environment, built if need be. It cannot be deleted until the block ends."""
        name = _name(wheels, interpreter)
        with contextlib.ExitStack() as in_use:
            with holding_lock(_lock_file(self._folder / name)):
                if name in self._failures:  # the other cells of a wheel do not each try again
                    raise self._failures[name]
                try:
                    environment = self._provide(name, wheels, interpreter, log)
                except InstallError as error:
                    self._failures[name] = error
                    raise
                in_use.enter_context(_lease(environment.path))
            yield environment

    def _provide(
        self, name: str, wheels: WheelSet, interpreter: Interpreter, log: Log
    ) -> Environment:
        wheel = None
        if wheels.floats:
            wheel = self._resolve_latest(name, wheels, interpreter, log)
            name += "-" + digest_of([wheel.version, wheel.sha256])[:8]
        path = self._folder / name
        manifest = read_manifest(path)
        if manifest is None:
            _remove(path)
            wheel = wheel or resolve(wheels, interpreter, log)
            try:
                wheel, packages = install(path, wheels, wheel, interpreter, log)
            except InstallError:
                _remove(path)
                raise
            manifest = Manifest(python=interpreter.version, wheel=wheel, packages=packages)
            write_atomically(path / _MANIFEST, msgspec.json.encode(manifest))
        return Environment(path, manifest)

    def _resolve_latest(
        self, name: str, wheels: WheelSet, interpreter: Interpreter, log: Log
    ) -> Wheel:
        """Today's nightly or, where its index cannot be reached, the last one resolved."""
        if name not in self._latest:
            last = self._folder / ".latest" / f"{name}.json"
            try:
                self._latest[name] = resolve(wheels, interpreter, log)
                write_atomically(last, msgspec.json.encode(self._latest[name]))
            except InstallError:
                if not last.exists():
                    raise
                self._latest[name] = msgspec.json.decode(last.read_bytes(), type=Wheel)
                log(f"The index did not answer; using {self._latest[name].version} again.\n")
        return self._latest[name]


def read_manifest(path: Path) -> Manifest | None:
    """None unless the environment is complete, and its interpreter is still there."""
    try:
        manifest = msgspec.json.decode((path / _MANIFEST).read_bytes(), type=Manifest)
    except (OSError, msgspec.DecodeError):
        return None
    return manifest if system.venv_python(path).exists() else None


def list_environments() -> list[Path]:
    return sorted(path for path in environments_folder().glob("[!.]*-py3*") if path.is_dir())


def delete_environment(path: Path) -> bool:
    """False if a run is building or using it."""
    # A nightly's builds share the lock of the name that they extend.
    is_nightly = "-latest-py3" in path.name
    build_lock = _lock_file(path.with_name(path.name.rpartition("-")[0]) if is_nightly else path)
    try:
        with filelock.FileLock(build_lock, timeout=0):
            for lease in _leases(path).glob("*"):
                with filelock.FileLock(lease, timeout=0):  # free if its holder was killed
                    pass
                lease.unlink(missing_ok=True)
            _remove(path)
    except filelock.Timeout:
        return False
    return True


def _name(wheels: WheelSet, interpreter: Interpreter) -> str:
    machine = [sys.platform, platform.machine(), str(interpreter.path), interpreter.version]
    key = digest_of([wheels.digest, machine])[:12]
    return f"{wheels.distribution}-{wheels.version}-py{interpreter.version}-{key}"


def _remove(path: Path) -> None:
    if path.exists():
        (path / _MANIFEST).unlink(missing_ok=True)  # first, in case the rest is interrupted
        shutil.rmtree(path)


def _lock_file(path: Path) -> Path:
    return path.parent / ".locks" / f"{path.name}.lock"


def _leases(path: Path) -> Path:
    return path.parent / ".locks" / f"{path.name}.users"


@contextlib.contextmanager
def _lease(path: Path) -> Iterator[None]:
    lease = _leases(path) / os.urandom(8).hex()
    try:
        with filelock.FileLock(lease):
            yield
    finally:
        lease.unlink(missing_ok=True)
