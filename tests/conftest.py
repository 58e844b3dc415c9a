import contextlib
import functools
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import filelock
import pytest
from hypothesis import HealthCheck, settings

from paddle_matrix import resources, system
from paddle_matrix.config import known_issues
from paddle_matrix.envs import store
from paddle_matrix.running.monitor import WorkerMonitor
from shared_import.servers import Servers
from support import AST, OLD, ROOT, tool

collect_ignore = ["stored/version_1", "stored/version_2", "models", "shared_import", "windows"]

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Files that run Paddle go first, so that no worker ends alone on a slow one."""
    slow = {item.path for item in items if item.get_closest_marker("paddle")}
    items.sort(key=lambda item: item.path not in slow)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """CI installs every system program, so a skip there is a test that silently did not run."""
    report = yield
    if report.skipped and os.environ.get("PADDLE_MATRIX_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"skipped in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def private_folder(tmp_path_factory):
    """Keeps the red tests' exports out of the developer's own folders."""
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(scope="session", autouse=True)
def servers():
    with contextlib.closing(Servers()) as shared, mock.patch.object(system, "Child", shared.child):
        yield shared


@pytest.fixture(autouse=True)
def own_process(request, servers, monkeypatch):
    monkeypatch.setattr(servers, "is_on", not request.node.get_closest_marker("own_process"))


@pytest.fixture(scope="session", autouse=True)
def built_in_issues_read_once():
    """They take most of a command's own time, and the tests give a thousand commands."""
    read, read_once = known_issues.read_toml, functools.cache(known_issues.read_toml)

    def read_toml(path, *more):
        return (read_once if path in resources.BUILTIN_ISSUES else read)(path, *more)

    with mock.patch.object(known_issues, "read_toml", read_toml):
        yield


@pytest.fixture(scope="session", autouse=True)
def paddles_environments_checked_once():
    """No test damages those in the usual cache, and each has thousands of files."""
    usual, first_loss, whole = store.environments_folder(), store.first_loss, set()

    def remembered(venv, packages):
        loss = None if venv in whole else first_loss(venv, packages)
        if loss is None and venv.parent == usual:
            whole.add(venv)
        return loss

    with mock.patch.object(store, "first_loss", remembered):
        yield


@pytest.fixture
def hang_at(monkeypatch):
    """Has a test named `test_hang*` run out of time as it enters that stage, and no other test."""

    def at(stage):
        def on_step(monitor, event):
            real(monitor, event)
            if monitor.stage == stage and "::test_hang" in (monitor.test or ""):
                monitor.limit = 0

        real = WorkerMonitor.on_step
        monkeypatch.setattr(WorkerMonitor, "on_step", on_step)

    return at


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs the command in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: tool(".", *arguments)


def shared_folder(tmp_path_factory, worker_id):
    base = tmp_path_factory.getbasetemp()
    return base if worker_id == "master" else base.parent


@pytest.fixture(scope="session")
def exported(tmp_path_factory, worker_id):
    """Real exports of the oldest and the newest release, saved once for all workers."""
    folder = shared_folder(tmp_path_factory, worker_id) / "exported"
    with filelock.FileLock(f"{folder}.lock"):
        if not (folder / "done").exists():
            shutil.copytree(ROOT / "tests/models", folder, dirs_exist_ok=True)
            suites = [
                f"--suite={name}.py" for name in ("small", "outputs", "converting", "sources")
            ]
            ran = tool(folder, "run", OLD, AST, "-j", "2", *suites)
            assert ran.status == 0, ran
            (folder / "done").touch()
    return folder


@pytest.fixture
def models(exported, cli):
    """Copies of them, in `legacy` and `pir`. The large ones are only linked."""
    for name, source in (("legacy", "legacy-2.6.2"), ("pir", "pir-3.3.1")):
        shutil.copytree(exported / source, name, ignore=shutil.ignore_patterns("mobilenets"))
        Path(f"{name}-mobilenets").symlink_to(exported / source / "mobilenets")


@dataclass(frozen=True)
class Installed:
    wheel: object
    bin: object

    @property
    def env(self):
        kept = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        return kept | {"PATH": f"{self.bin}{os.pathsep}{os.environ['PATH']}"}


@pytest.fixture(scope="session")
def installed(tmp_path_factory, worker_id):
    """The project built as a wheel, and installed with nox under a path that needs quoting."""
    folder = shared_folder(tmp_path_factory, worker_id) / "mön répertoire"
    uv = [sys.executable, "-m", "uv", "--quiet"]
    with filelock.FileLock(f"{folder}.lock"):
        if not (folder / "venv/bin/nox").exists():
            venv = folder / "venv"
            subprocess.run([*uv, "build", "--wheel", "-o", folder, ROOT], check=True)
            subprocess.run([*uv, "venv", "--seed", "-p", sys.executable, venv], check=True)
            install = [*uv, "pip", "install", "-p", venv, *folder.glob("*.whl"), "nox"]
            subprocess.run(install, check=True)
    [wheel] = folder.glob("*.whl")
    return Installed(wheel, folder / "venv" / "bin")


@pytest.fixture
def sources(exported, cli):
    """`net.py`, with checkpoints of its sound model in `old` and `new`. Gives a line's place."""
    shutil.copyfile(ROOT / "tests/models/sources.py", "net.py")
    for name, release in (("old", "2.6.2"), ("new", "3.3.1")):
        shutil.copytree(exported / f"checkpoints-{release}", name)
    lines = Path("net.py").read_text().splitlines()
    return lambda text: f"net.py:{next(n for n, line in enumerate(lines, 1) if text in line)}"
