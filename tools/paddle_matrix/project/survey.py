"""What `init` can tell of an existing project: its package, its tests and pytest's settings."""

import configparser
import os
import shlex
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from paddle_matrix.errors import UsageError
from paddle_matrix.files import MIB, read_text

# In the order in which pytest looks, with the section that it reads.
PYTEST_FILES = {
    **dict.fromkeys(("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini"), "pytest"),
    **{"pyproject.toml": "", "tox.ini": "pytest", "setup.cfg": "tool:pytest"},
}
_TEST_EXTRAS = ("test", "tests", "testing")
_NO_TESTS_IN = ("build", "dist", "node_modules", "venv", "results", "site-packages")
# Of `addopts`, those that say what the tests are. The rest are about output, or need plug-ins.
_WITH_VALUE = ("-m", "-k", "-W", "--deselect", "--ignore", "--ignore-glob", "--import-mode")
_SWITCHES = ("--strict-markers", "--doctest-modules")


@dataclass(frozen=True)
class Survey:
    packages: list[str]
    suites: list[str]
    pytest_args: list[str]
    other_addopts: list[str]


def survey(folder: Path, own_suite: str) -> Survey:
    settings = pytest_settings(folder)
    named = (
        path for each in words_of(settings.get("testpaths")) for path in _matching(folder, each)
    )
    suites = list(named) or _with_tests(folder)
    addopts = words_of(settings.get("addopts"))
    taken = list(_selecting(addopts))
    return Survey(
        _packages(folder),
        [each for each in dict.fromkeys(suites) if each != own_suite],
        taken,
        [word for word in addopts if word not in taken],
    )


def _packages(folder: Path) -> list[str]:
    pyproject = _read(folder / "pyproject.toml")
    project = pyproject.get("project", {})
    is_package = "name" in project or "poetry" in pyproject.get("tool", {})
    is_package |= (folder / "setup.py").is_file() or "metadata" in _read(folder / "setup.cfg")
    groups = pyproject.get("dependency-groups", {})
    grouped = [e for name in _TEST_EXTRAS for e in groups.get(name, ()) if isinstance(e, str)]
    if not is_package:
        return (
            ["-r requirements.txt"] if (folder / "requirements.txt").is_file() else []
        ) + grouped
    extras = [name for name in _TEST_EXTRAS if name in project.get("optional-dependencies", {})]
    return [f".[{','.join(extras)}]" if extras else ".", *grouped]


def pytest_settings(folder: Path) -> Mapping[str, Any]:
    for name, section in PYTEST_FILES.items():
        content = _read(folder / name)
        table = content.get(section) if section else content.get("tool", {}).get("pytest")
        if table is not None:
            return dict(table.get("ini_options", table))
    return {}


def _read(path: Path) -> dict[str, Any]:
    if not path.is_file():
        return {}
    text, ini = (
        read_text(path, limit=MIB),
        configparser.ConfigParser(interpolation=None, strict=False),
    )
    try:
        if path.suffix == ".toml":
            return tomllib.loads(text)
        ini.read_string(text)
    except (ValueError, RecursionError, configparser.Error) as error:
        raise UsageError(f"{path}: cannot be read ({error}). Correct it first.") from None
    return {name: dict(ini[name]) for name in ini.sections()}


def words_of(value: object) -> list[str]:
    if not isinstance(value, str):
        return [str(each) for each in value] if isinstance(value, list) else []
    try:
        return shlex.split(value)
    except ValueError as error:
        raise UsageError(f"pytest's setting {value!r}: {error}. Correct it first.") from None


def _matching(folder: Path, pattern: str) -> list[str]:
    if (folder / pattern).exists():
        return [pattern]
    found = [] if Path(pattern).is_absolute() else sorted(folder.glob(pattern))
    return [each.relative_to(folder).as_posix() for each in found]


def _with_tests(top: Path) -> list[str]:
    """The test files at the top, and the topmost folders that hold some."""
    found = []
    for name, subfolders, files in os.walk(top):
        folder = Path(name)
        tests = [f for f in sorted(files) if Path(f).match("test_*.py") or f.endswith("_test.py")]
        is_suite = folder != top and (tests or folder.name in _TEST_EXTRAS)
        if is_suite and any(folder.rglob("*test*.py")):
            found.append(folder.relative_to(top).as_posix())
            subfolders.clear()
        elif folder == top:
            found += tests
        subfolders[:] = sorted(each for each in subfolders if not _is_foreign(folder / each))
    return found


def own_folders(top: Path) -> Iterator[Path]:
    """Not those of environments, builds and results."""
    for name, subfolders, _ in os.walk(top):
        subfolders[:] = sorted(each for each in subfolders if not _is_foreign(Path(name, each)))
        yield Path(name)


def _is_foreign(folder: Path) -> bool:
    is_environment = (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists()
    return folder.name.startswith(".") or folder.name in _NO_TESTS_IN or is_environment


def _selecting(words: Sequence[str]) -> Iterator[str]:
    for before, word in zip(["", *words], words, strict=False):
        is_joined = word.partition("=")[0] in _WITH_VALUE or word[:2] in _WITH_VALUE
        if before in _WITH_VALUE or is_joined or word in _SWITCHES:
            yield word
