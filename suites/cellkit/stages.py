"""The stage that a test is in, so that a failure, even a crash, can say where it happened."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator

EXPORT, LOAD, RUN, COMPARE = "export", "load", "run", "compare"
# Of a model that is given as its source.
IMPORT, WEIGHTS, EAGER, TRAIN = "import", "weights", "eager", "train"

# Each is told the stage that begins, or "" for none.
observers: list[Callable[[str], None]] = []

_entered = [""]


@contextlib.contextmanager
def stage(name: str) -> Iterator[None]:
    """Run the block, or the decorated function, as that stage."""
    if name not in (EXPORT, LOAD, RUN, COMPARE, IMPORT, WEIGHTS, EAGER, TRAIN):
        raise ValueError(f"there is no stage {name!r}: use export, load, run or compare")
    _entered.append(name)
    _announce()
    try:
        yield
    except Exception as error:
        vars(error).setdefault("cellkit_stage", name)
        raise
    finally:
        _entered.pop()
        _announce()


def stage_of(error: BaseException) -> str:
    """The innermost stage that the error came out of, or "" for none."""
    return str(vars(error).get("cellkit_stage", ""))


def _announce() -> None:
    for observer in observers:
        observer(_entered[-1])
