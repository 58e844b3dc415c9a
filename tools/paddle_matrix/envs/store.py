"""The cache of environments: their keys, their locks, and what counts as complete."""

import contextlib
import os
import platform
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import platformdirs
from msgspec.structs import replace

from paddle_matrix import system
from paddle_matrix.addresses import hosts_only
from paddle_matrix.config.cells import WheelSet
from paddle_matrix.envs.failures import InstallError, NotForThisMachine, NoWheel
from paddle_matrix.envs.install import (
    LINK_TO_BASE,
    install,
    install_beside,
    is_current,
    is_current_beside,
)
from paddle_matrix.envs.integrity import first_loss, installed_in, origin_of
from paddle_matrix.envs.leases import build_lock, is_leased, lease, wait_until_unused
from paddle_matrix.envs.machine import Interpreter, interpreters, platform_name
from paddle_matrix.envs.ownership import MANIFEST_FILE, is_own_environment, is_own_overlay
from paddle_matrix.envs.resolving import resolve
from paddle_matrix.envs.uv import Log
from paddle_matrix.errors import UsageError
from paddle_matrix.files import digest_of, write_atomically
from paddle_matrix.locks import holding_lock, trying_lock
from paddle_matrix.project.under_test import UnderTest
from paddle_matrix.results.model import Wheel

CACHE_VARIABLE = "PADDLE_MATRIX_CACHE"

_OVERLAYS = "projects"
_ASKED_AT_ONCE = 8
_OWNER = "matrix-file"
_LABEL = "candidate-label"


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    schema: int = 1
    python: str
    wheel: Wheel
    packages: dict[str, str]


@dataclass(frozen=True)
class Environment:
    path: Path
    manifest: Manifest
    # The small environment of the project's own packages, inside this one, and their hashes.
    overlay: Path | None = None
    under_test: dict[str, str] = field(default_factory=dict)
    library: dict[str, str] = field(default_factory=dict)  # their versions, by name

    @property
    def python(self) -> Path:
        return system.venv_python(self.overlay or self.path)


def environments_folder() -> Path:
    chosen = os.environ.get(CACHE_VARIABLE)
    return Path(chosen or platformdirs.user_cache_path("paddle-matrix")).absolute() / "envs"


class EnvironmentStore:
    """Hands out environments. One store serves one run, so that its cells agree on what is new."""

    def __init__(self, matrix: Path = Path("matrix.toml"), *, refresh: bool = False) -> None:
        """With `refresh`, it builds anew what would now resolve to other packages."""
        self._matrix, self._refresh = matrix, refresh
        self._refreshed: set[Path] = set()
        self._folder = environments_folder()
        self._latest: dict[str, Wheel] = {}
        self._under_test: dict[Sequence[str], UnderTest] = {}
        self._failures: dict[Path, InstallError] = {}

    def ask_ahead(self, wanted: Iterable[WheelSet]) -> None:
        """A refresh mostly waits for the index, so it asks about all environments at once."""

        def ask(wheels: WheelSet) -> None:
            interpreter = _first_usable(wheels)
            path = interpreter and self._folder / _name(wheels, interpreter)
            if path and path not in self._refreshed and (manifest := _stored_manifest(path)):
                with contextlib.suppress(InstallError):  # its cell will ask again, and tell
                    if is_current(path, wheels, manifest.wheel, lambda text: None):
                        self._refreshed.add(path)

        if self._refresh:
            with system.threads(_ASKED_AT_ONCE) as pool:
                list(pool.map(ask, set(wanted)))

    @contextlib.contextmanager
    def use_any(
        self, wheels: WheelSet, log: Log, local: tuple[str, ...] = ()
    ) -> Iterator[Environment]:
        """Like `use`, on the first of the installed Pythons that has a wheel."""
        without: list[Interpreter] = []
        with contextlib.ExitStack() as in_use:
            for interpreter in interpreters(wheels.pythons):
                if not _was_passed_over(wheels, interpreter):
                    with contextlib.suppress(NoWheel):
                        found = in_use.enter_context(self.use(wheels, interpreter, log, local))
                        break
                without.append(interpreter)
            else:
                raise NotForThisMachine(_why_no_python(wheels, without))
            for each in without:
                write_atomically(_stand_in_note(wheels, each), os.fsencode(found.path.name))
            yield found

    @contextlib.contextmanager
    def use(
        self, wheels: WheelSet, interpreter: Interpreter, log: Log, local: tuple[str, ...] = ()
    ) -> Iterator[Environment]:
        """The environment, built if need be. It cannot be deleted until the block ends.

        `local` are the entries of `packages` that name the project's own files.
        """
        own = self._read(local) if local else None
        name = _name(wheels, interpreter)
        with contextlib.ExitStack() as in_use:
            with self._building(self._folder / name):
                environment = self._provide(name, wheels, interpreter, log)
                in_use.enter_context(lease(environment.path))
            if own:
                slot = digest_of([str(self._matrix.resolve()), local])[:8]
                with self._building(environment.path / _OVERLAYS / slot):
                    environment = self._overlay(environment, slot, wheels, own, interpreter, log)
                    in_use.enter_context(lease(environment.overlay or environment.path))
            yield environment

    @contextlib.contextmanager
    def _building(self, path: Path) -> Iterator[None]:
        with holding_lock(build_lock(path)):
            if path in self._failures:  # the other cells of a wheel do not each try again
                raise self._failures[path]
            try:
                yield
            except InstallError as error:
                self._failures[path] = error
                raise

    def _read(self, local: tuple[str, ...]) -> UnderTest:
        if local not in self._under_test:
            try:
                self._under_test.setdefault(local, UnderTest(local, self._matrix))
            except UsageError as error:
                raise InstallError(hosts_only(str(error))) from None
        return self._under_test[local]

    def _provide(
        self, name: str, wheels: WheelSet, interpreter: Interpreter, log: Log
    ) -> Environment:
        latest = None
        if wheels.floats:
            latest = self._resolve_latest(name, wheels, interpreter, log)
            name += "-" + digest_of([latest.version, latest.sha256])[:8]
        path = self._folder / name

        def build() -> Manifest:
            wheel = latest or resolve(wheels, interpreter, log)
            wheel, packages = install(path, wheels, wheel, interpreter, log, refresh=self._refresh)
            # An installed file is a link into uv's cache, so damage to one is damage to both.
            if first_loss(path, packages):
                _remove(path)
                wheel, packages = install(path, wheels, wheel, interpreter, log, afresh=True)
            return Manifest(python=interpreter.version, wheel=wheel, packages=packages)

        self._drop_if_behind(path, lambda old: is_current(path, wheels, old.wheel, log), log)
        return Environment(path, _complete(path, build))

    def _overlay(
        self,
        base: Environment,
        slot: str,
        wheels: WheelSet,
        own: UnderTest,
        interpreter: Interpreter,
        log: Log,
    ) -> Environment:
        """Each state of the project's packages has its own, so a run keeps what it began with."""
        path = base.path / _OVERLAYS / f"{slot}-{digest_of([own.hashes, LINK_TO_BASE])[:12]}"
        for other in filter(is_own_overlay, path.parent.glob("*")):
            superseded = other.name.startswith(slot) and other != path
            if (superseded or _is_orphan(other)) and not is_leased(other):
                shutil.rmtree(other, ignore_errors=True)  # another run may be doing the same

        def build() -> Manifest:
            packages = install_beside(path, base.path, wheels, own, interpreter, log, self._refresh)
            (path / _OWNER).write_bytes(os.fsencode(own.matrix.resolve()))
            return replace(base.manifest, packages=packages)

        self._drop_if_behind(
            path, lambda old: is_current_beside(path, base.path, wheels, own, log), log
        )
        packages = base.manifest.packages | _complete(path, build).packages
        origins = {name: origin_of(each) for name, each in installed_in(path).items()}
        library = {name: packages[name] for name in own.as_installed(origins)[1]}
        manifest = replace(base.manifest, packages=packages)
        return Environment(base.path, manifest, path, own.hashes, library)

    def _drop_if_behind(self, path: Path, is_as_new: Callable[[Manifest], bool], log: Log) -> None:
        if self._refresh and path not in self._refreshed:
            self._refreshed.add(path)
            if (manifest := _stored_manifest(path)) and not is_as_new(manifest):
                wait_until_unused(path, log)
                _remove(path)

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
                self._latest[name] = _by_host(msgspec.json.decode(last.read_bytes(), type=Wheel))
                log(f"The index did not answer; using {self._latest[name].version} again.\n")
        return self._latest[name]


def _stand_in_note(wheels: WheelSet, interpreter: Interpreter) -> Path:
    key = digest_of([_name(wheels, interpreter), wheels.pythons])[:16]
    return environments_folder() / ".stand-ins" / key


def _was_passed_over(wheels: WheelSet, interpreter: Interpreter) -> bool:
    """While the environment that stood in for it lasts, no index is asked, so it works offline."""
    note = _stand_in_note(wheels, interpreter)
    return note.exists() and (environments_folder() / os.fsdecode(note.read_bytes())).exists()


def _why_no_python(wheels: WheelSet, without_wheel: Sequence[Interpreter]) -> str:
    tried = [each.python for each in without_wheel]
    reasons = []
    if tried:
        wheel = f"{wheels.distribution} {wheels.version}"
        reasons.append(f"{wheel} has no wheel for Python {' or '.join(tried)} on {platform_name()}")
    if absent := [each for each in wheels.pythons if each not in tried]:
        reasons.append(f"Python {' or '.join(absent)} is not installed")
    return "; ".join(reasons)


def _first_usable(wheels: WheelSet) -> Interpreter | None:
    usable = (each for each in interpreters(wheels.pythons) if not _was_passed_over(wheels, each))
    return next(usable, None)


def built_on(wheels: WheelSet) -> Interpreter | None:
    """The interpreter of the environment that a run would take with no install, if there is one."""
    first = _first_usable(wheels)
    return first if first and read_manifest(environments_folder() / _name(wheels, first)) else None


def _is_orphan(overlay: Path) -> bool:
    """Its checkout is gone, as a CI job's soon is."""
    try:
        return not Path(os.fsdecode((overlay / _OWNER).read_bytes())).exists()
    except OSError:
        return False


def _complete(path: Path, build: Callable[[], Manifest]) -> Manifest:
    if manifest := read_manifest(path):
        return manifest
    _remove(path)
    try:
        manifest = build()
    except InstallError:
        _remove(path)
        raise
    write_atomically(path / MANIFEST_FILE, msgspec.json.encode(manifest))
    return manifest


def note_label(path: Path, label: str) -> None:
    """Builds from source all call themselves 0.0.0, so people know them by their labels."""
    if label_of(path) != label:
        write_atomically(path / _LABEL, label)


def label_of(path: Path) -> str:
    """The one under which a candidate wheel last ran; "" for a release."""
    return (path / _LABEL).read_text("utf-8") if (path / _LABEL).is_file() else ""


def read_manifest(path: Path) -> Manifest | None:
    """None unless the environment was completed, and still has its interpreter and its files."""
    manifest = _stored_manifest(path)
    if manifest is None or first_loss(path, manifest.packages):
        return None
    return replace(manifest, wheel=_by_host(manifest.wheel))


def _stored_manifest(path: Path) -> Manifest | None:
    try:
        manifest = msgspec.json.decode((path / MANIFEST_FILE).read_bytes(), type=Manifest)
    except (OSError, msgspec.DecodeError):
        return None
    return manifest if system.venv_python(path).exists() else None


def _by_host(wheel: Wheel) -> Wheel:
    """Earlier releases stored the index's whole address."""
    return replace(wheel, source=hosts_only(wheel.source))


def list_environments() -> list[Path]:
    return sorted(filter(is_own_environment, environments_folder().glob("*")))


def delete_environment(path: Path) -> bool:
    """False if a run is building or using it."""
    # A nightly's builds share the lock of the name that they extend.
    is_nightly = "-latest-py3" in path.name
    lock = build_lock(path.with_name(path.name.rpartition("-")[0]) if is_nightly else path)
    with trying_lock(lock) as locked:
        if not locked or is_leased(path):
            return False
        _remove(path)
    return True


def _name(wheels: WheelSet, interpreter: Interpreter) -> str:
    machine = [sys.platform, platform.machine(), str(interpreter.path), interpreter.version]
    key = digest_of([wheels.digest, machine])[:12]
    return f"{wheels.distribution}-{wheels.version}-py{interpreter.version}-{key}"


def _remove(path: Path) -> None:
    if not os.path.lexists(path):
        return
    if not is_own_environment(path) and not is_own_overlay(path):
        raise InstallError(
            f"{path} is in the place of an environment, and paddle-matrix did not make it. "
            f"Move it, or set {CACHE_VARIABLE} to another folder."
        )
    (path / MANIFEST_FILE).unlink(missing_ok=True)  # first, in case the rest is interrupted
    shutil.rmtree(path)
