"""Finds the suites and the default matrix: the packaged copy, else the checkout's."""

import importlib
import importlib.machinery
import sys
from pathlib import Path
from types import ModuleType

_PACKAGE = Path(__file__).resolve().parent
_BUNDLED = _PACKAGE / "bundled"

FROM_CHECKOUT = not _BUNDLED.is_dir()
ROOT = _PACKAGE.parent.parent if FROM_CHECKOUT else _BUNDLED
SUITES = ROOT / "suites"
KNOWN_ISSUES = SUITES / "known_issues.toml"
CENSUS_DATA = SUITES / "census"
BUILTIN_ISSUES = (KNOWN_ISSUES, *sorted(CENSUS_DATA.glob("known_*.toml")))
BASELINE = SUITES / "baseline.json"
BUILTIN_FILES = (*BUILTIN_ISSUES, BASELINE)
REPRODUCERS = SUITES / "reproducers"
DEFAULT_MATRIX = ROOT / "matrix.toml"
TEMPLATES = _PACKAGE / "templates"


def find_matrix(given: Path | None) -> Path:
    """The given file, else `./matrix.toml` in any letter case, else the packaged one."""
    if given is not None:
        return given
    local = sorted(Path().glob("[mM][aA][tT][rR][iI][xX].[tT][oO][mM][lL]"))
    return local[-1] if local else DEFAULT_MATRIX  # the lower-case name sorts last


class _CellkitFinder:
    """Only that package: the folder that it lies in has names such as `conftest` too."""

    @staticmethod
    def find_spec(name: str, *_: object) -> importlib.machinery.ModuleSpec | None:
        find = importlib.machinery.PathFinder.find_spec
        return find(name, [str(SUITES)]) if name == "cellkit" else None


def let_cellkit_import() -> None:
    if _CellkitFinder not in sys.meta_path:
        sys.meta_path.append(_CellkitFinder)


def cell_module(name: str) -> ModuleType:
    """One of cellkit's modules that need no Paddle, so that both worlds have one copy."""
    let_cellkit_import()
    return importlib.import_module(f"cellkit.{name}")
