"""The other end of the runner's `CellCalls`: one call of one function, and its answer."""

from __future__ import annotations

import os
import pkgutil
import sys
import traceback
from typing import Any, NoReturn

from cellkit import fallbacks, stages
from cellkit.harness.channel import Channel
from cellkit.harness.raised import describe_raised

_OUTSIDE_STAGES = "call"


def answer(channel: Channel, orders: dict[str, Any]) -> NoReturn:
    def announce(stage: str) -> None:
        if channel.is_ours:
            channel.send("stage", name=stage or _OUTSIDE_STAGES)

    stages.observers.append(announce)
    announce("")
    value, fault = None, None
    try:
        with fallbacks.recording() as on_cpu:
            value = pkgutil.resolve_name(orders["call"])(**orders["arguments"])
    except BaseException as error:
        described = describe_raised(error, _OUTSIDE_STAGES)
        fault = {"outcome": "failed", "trace": traceback.format_exc(), **described}
    sys.stdout.flush()
    channel.send("answer", value=value, fault=fault, off_label=fallbacks.in_words(on_cpu))
    os._exit(0)  # tearing Paddle down is slow, and tells nothing
