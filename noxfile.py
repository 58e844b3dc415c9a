# /// script
# requires-python = ">=3.11"
# dependencies = [
#     "nox>=2026.10.20",
#     "filelock>=3.16",
#     "jinja2>=3.1",
#     "junitparser>=5.0",
#     "msgspec>=0.19",
#     "numpy>=1.26",
#     "packaging>=24.2",
#     "pathspec>=0.12",
#     "platformdirs>=4.3",
#     "protobuf>=6.32",
#     "psutil>=7",
#     "pyyaml>=6.0",
#     "rich>=13.9",
#     "shtab>=1.7",
#     "tomli-w>=1.0",
#     "uv>=0.9",
# ]
# ///
"""Try `nox -s pir-cpu`. The cells' sessions come from matrix.toml; bare `nox` lists the cells."""

import os
import sys
from pathlib import Path

import nox

ROOT = Path(__file__).parent
sys.path.insert(0, str(ROOT / "tools"))

from paddle_matrix.nox_sessions import register_sessions  # noqa: E402

register_sessions(ROOT / "matrix.toml")


def install(session: nox.Session, group: str) -> None:
    project = nox.project.load_toml("pyproject.toml")
    extra = nox.project.dependency_groups(project, group)
    session.install(*project["project"]["dependencies"], *extra)


@nox.session(default=False, venv_backend="uv|virtualenv")
def tests(session: nox.Session) -> None:
    """Test the tool, and that the suites catch planted faults."""
    install(session, "test")
    session.run(
        "pytest",
        "-n",
        "auto",
        "--maxprocesses=4",
        "--dist=loadfile",
        "--no-loadscope-reorder",
        *session.posargs,
        # The tests start the tool hundreds of times, and it would be compiled each time.
        env={"PYTEST_ADDOPTS": None, "PYTHONDONTWRITEBYTECODE": None},
    )


@nox.session(default=False, venv_backend="uv|virtualenv")
def lint(session: nox.Session) -> None:
    """Run ruff on all code, and strict mypy and the order of imports on the source."""
    install(session, "lint")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("mypy")
    session.run("lint-imports", "--no-cache", env={"PYTHONPATH": f"tools{os.pathsep}suites"})


@nox.session(default=False, venv_backend="uv|virtualenv")
def windows(session: nox.Session) -> None:
    """Run the end-to-end tests for Windows; on Linux, under Wine. Or the command after `--`."""
    command = session.posargs or ["pytest", "tests/windows", "--confcutdir=tests/windows"]
    requirements = ["--editable", ".", "nox", "pytest"]
    if sys.platform == "win32":
        session.install(*requirements)
        session.run(*command)
    else:
        wine = ["python", "-m", "wine", str(session.cache_dir / "wine")]
        session.run(*wine, *requirements, "--", *command, env={"PYTHONPATH": "tools"})


@nox.session(default=False, venv_backend="uv|virtualenv")
def benchmark(session: nox.Session) -> None:
    """Measure against baselines in the same run. Name parts after `--`, or get all."""
    install(session, "benchmark")
    session.run("python", "-m", "benchmarks", *session.posargs, env={"PYTHONPATH": "tools"})
