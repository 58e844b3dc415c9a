"""Finds the suites and the default matrix: the packaged copy, else the checkout's."""

import runpy
from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).resolve().parent
_BUNDLED = _PACKAGE / "bundled"

FROM_CHECKOUT = not _BUNDLED.is_dir()
ROOT = _PACKAGE.parent.parent if FROM_CHECKOUT else _BUNDLED
SUITES = ROOT / "suites"
KNOWN_ISSUES = SUITES / "known_issues.toml"
CENSUS_DATA = SUITES / "census"
BUILTIN_ISSUES = (KNOWN_ISSUES, *sorted(CENSUS_DATA.glob("known_*.toml")))
BASELINE = SUITES / "baseline.json"
DEFAULT_MATRIX = ROOT / "matrix.toml"
TEMPLATES = _PACKAGE / "templates"


def find_matrix(given: Path | None) -> Path:
    """The given file, else `./matrix.toml` in any letter case, else the packaged one."""
    if given is not None:
        return given
    local = sorted(Path().glob("[mM][aA][tT][rR][iI][xX].[tT][oO][mM][lL]"))
    return local[-1] if local else DEFAULT_MATRIX  # the lower-case name sorts last


def shared_with_cells(module: str) -> dict[str, Any]:
    """The names in one of cellkit's modules that need no Paddle, so both worlds have one copy."""
    return runpy.run_path(str(SUITES / "cellkit" / f"{module}.py"))
