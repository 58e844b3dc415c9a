"""Tells the user's code from Paddle's, Python's and ours."""

from __future__ import annotations

import functools
import sysconfig
import traceback
from pathlib import Path
from types import FrameType

import numpy as np
import paddle

_NOT_THE_USERS = [Path(paddle.__file__).parent, Path(np.__file__).parent, Path(__file__).parent]


@functools.cache
def is_users(file: str) -> bool:
    """A library of models, such as ppdet, counts as the user's."""
    path = Path(file)
    is_pythons = path.is_relative_to(sysconfig.get_path("stdlib"))
    is_pythons = is_pythons and "site-packages" not in path.parts
    return path.is_file() and not is_pythons and not any(map(path.is_relative_to, _NOT_THE_USERS))


def users_line(frame: FrameType) -> str:
    """The innermost one on that stack, as in `net.py:13`."""
    own = (each for each in traceback.walk_stack(frame) if is_users(each[0].f_code.co_filename))
    found, line = next(own, (frame, frame.f_lineno))
    return f"{Path(found.f_code.co_filename).name}:{line}"
