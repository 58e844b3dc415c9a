"""Puts a function of the harness around one of Paddle's or Python's."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any


def hook(owner: Any, name: str, around: Callable[..., Any]) -> None:
    """Call `around(real, ...)` in place of `owner.name(...)`."""
    real = getattr(owner, name)

    @functools.wraps(real)
    def hooked(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        return around(real, *args, **kwargs)

    setattr(owner, name, hooked)
