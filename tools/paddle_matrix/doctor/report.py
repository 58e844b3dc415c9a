"""The doctor's text. It is meant to be pasted, so it names settings and gives no values."""

import os
import platform
import re
import textwrap
from collections import Counter
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

from paddle_matrix import __version__, system
from paddle_matrix.addresses import hosts_only
from paddle_matrix.config.matrix import Matrix
from paddle_matrix.doctor.findings import READY, Diagnosis
from paddle_matrix.doctor.host import free_gib
from paddle_matrix.envs.failures import InstallError
from paddle_matrix.envs.machine import interpreters
from paddle_matrix.envs.store import environments_folder
from paddle_matrix.envs.uv_config import user_config, user_variables
from paddle_matrix.results.model import Status
from paddle_matrix.text import natural, printable, relative

_WIDTH = 100
_OF_INSTALLS = re.compile(r"(UV|PIP|SSL_CERT)_|.*_(PROXY|CA_BUNDLE)$", re.IGNORECASE)
_ORDER = (READY, Status.BROKEN, Status.UNAVAILABLE, Status.UNSUPPORTED)


def render(matrix: Matrix, diagnoses: Sequence[Diagnosis]) -> str:
    alike: dict[tuple[str, ...], list[str]] = {}
    for each in sorted(diagnoses, key=lambda each: _ORDER.index(each.state)):
        alike.setdefault(_lines_of(each), []).append(each.cell.id)
    blocks = [_machine(matrix, diagnoses)]
    for (title, *lines), ids in alike.items():
        listed = textwrap.wrap(" ".join(ids), _WIDTH - 2, break_on_hyphens=False)
        blocks.append("\n  ".join([title, *listed, *lines]))
    counts = Counter(each.state for each in diagnoses)
    blocks.append(", ".join(f"{counts[state]} {state}" for state in _ORDER if counts[state]))
    text = hosts_only("\n\n".join(blocks) + "\n")
    return printable(re.sub(rf"(?<!\S){re.escape(str(Path.home()))}(?=[/\\])", "~", text))


def _lines_of(diagnosis: Diagnosis) -> tuple[str, ...]:
    state = diagnosis.state
    if diagnosis.cell.reason:
        return (f"{state}: {diagnosis.cell.reason}",)
    lacks = (f"- {e.topic}: {e.problem}\n    fix: {e.remedy}" for e in diagnosis.lacks)
    return (f"{state}, on Python {diagnosis.python}" if state == READY else state, *lacks)


def _machine(matrix: Matrix, diagnoses: Sequence[Diagnosis]) -> str:
    listed = {python for each in diagnoses for python in each.cell.wheels.pythons}
    pythons = [each.version for each in interpreters(tuple(sorted(listed, key=natural)))]
    versions = f"uv {metadata.version('uv')}, Python {platform.python_version()}"
    facts = {
        "tool": f"paddle-matrix {__version__}, {versions}",
        "system": f"{platform.platform()}, {system.usable_cores()} cores",
        "pythons": ", ".join(pythons) or "none that the matrix lists",
        "matrix": str(relative(matrix.path)),
        "cache": f"{environments_folder()}, {free_gib():.1f} GiB free",
        "settings": ", ".join(_settings()) or "none",
    }
    return "\n".join(f"{name:9}{value}" for name, value in facts.items())


def _settings() -> list[str]:
    reaching = user_variables()
    variables = sorted(filter(_OF_INSTALLS.match, os.environ))
    try:
        keys = [f"uv's {key}" for key, value in user_config().items() if value != {}]
    except InstallError as error:
        keys = [str(error)]
    files = [str(path) for path in system.pip_config_files() if os.access(path, os.R_OK)]
    return [
        *(name + (" (ignored)" if name not in reaching else "") for name in variables),
        *keys,
        *files,
    ]
