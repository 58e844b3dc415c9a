"""Gives tox an environment for each session of matrix.toml."""

import importlib.util
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent / "tools"))

# Without the tool's dependencies, tox first installs what tox.ini requires, and starts again.
if importlib.util.find_spec("msgspec"):
    from paddle_matrix.tox_plugin import *  # noqa: F403
