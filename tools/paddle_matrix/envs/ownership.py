"""Which folders of the cache are ours. It may hold another program's, such as conda's `envs`.

An install can be interrupted before it has written any mark, so a folder is known by the digest in
its name, and by holding a virtual environment or a part of one.
"""

import re
from pathlib import Path

# Written last, so an interrupted install never has it.
MANIFEST_FILE = "paddle-matrix.json"

_ENVIRONMENT = re.compile(r".+-py3\.\d+\.[^-]+-[0-9a-f]{12}(-[0-9a-f]{8})?")
_OVERLAY = re.compile(r"[0-9a-f]{8}-[0-9a-f]{12}")
_PARTS = """
    bin lib lib64 Lib Scripts include Include share etc man .gitignore .lock CACHEDIR.TAG
    paddle-requirement.txt cell-cache projects matrix-file .DS_Store
"""


def is_own_environment(path: Path) -> bool:
    return bool(_ENVIRONMENT.fullmatch(path.name)) and _is_virtual_environment(path)


def is_own_overlay(path: Path) -> bool:
    return bool(_OVERLAY.fullmatch(path.name)) and _is_virtual_environment(path)


def _is_virtual_environment(path: Path) -> bool:
    if path.is_symlink():
        return False
    try:
        names = {each.name for each in path.iterdir()}
    except OSError:
        return False
    return MANIFEST_FILE in names or "pyvenv.cfg" in names or names <= set(_PARTS.split())
