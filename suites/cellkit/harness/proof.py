"""Find out what this process really runs on, and compare that with the cell's label."""

from __future__ import annotations

import os
import platform
import re
from pathlib import Path
from typing import Any

import numpy as np
import paddle

from cellkit import compat
from cellkit.cell import Cell

# What the well-known device names mean, whatever place the matrix gives them.
_PLACE_KINDS = {"cpu": "cpu", "cuda": "gpu", "xpu": "xpu"}
_BACKENDS = {"cinn": "cinn", "nocinn": "phi"}  # by the value of any axis
GRAPH_MODES = {"ASTStaticFunction": "ast", "SymbolicStaticFunction": "sot"}


class WrongCellError(RuntimeError):
    """The process is not what the cell's id says."""


def enter(cell: Cell) -> dict[str, Any]:
    """Move to the cell's place and return what was observed there. Raises on a mismatch."""
    observed = observe(cell)
    problems = contradictions(cell, observed)
    if problems:
        raise WrongCellError("; ".join(problems))
    return observed


def observe(cell: Cell) -> dict[str, Any]:
    """Ask for the cell's place, compute there, and report what Paddle did."""
    observed: dict[str, Any] = {
        "paddle": paddle.__version__,
        "commit": paddle.version.commit,
        "module": str(Path(paddle.__file__).parent),
        "python": platform.python_version(),
        "numpy": np.__version__,
        "platform": f"{platform.system()} {platform.machine()}",
        "isa": compat.instruction_sets(),
        "avx512f": compat.has_avx512(),
        **compat.features(),
        "pir": pir_is_on(),
        "flags": _flags_named_in_environment(),
    }
    if refusal := _move_to(cell.place):
        observed["device_error"] = refusal
    product = paddle.matmul(paddle.full([2, 2], 3.0), paddle.full([2, 2], 0.5))
    observed["device"] = re.sub(r"^Place\((.*)\)$", r"\1", str(product.place))
    observed["backend"] = compat.to_static_backend()
    observed["computes"] = bool((product.numpy() == 3.0).all())
    return observed


def observe_graph_mode(cell: Cell) -> str:
    """The kind of function that the cell's `to_static` makes."""
    kind = type(cell.to_static(_doubled)).__name__
    return GRAPH_MODES.get(kind, kind)


def contradictions(cell: Cell, observed: dict[str, Any]) -> list[str]:
    """Each way in which the observations differ from the label."""
    problems = []
    if cell.version and _release(observed["paddle"]) != _release(cell.version):
        problems.append(f"Paddle is {observed['paddle']}, not {cell.version}")
    # A project's packages have an environment of their own, inside the one that has Paddle.
    if cell.cache_dir.parent.resolve() not in Path(observed["module"]).resolve().parents:
        problems.append(f"Paddle came from {observed['module']}, outside the cell's environment")
    if observed["pir"] != (cell.ir == "pir"):
        problems.append(f"PIR is {'on' if observed['pir'] else 'off'} in a {cell.ir} cell")
    if observed.get("graph", cell.graph) != cell.graph:
        problems.append(f"to_static runs in {observed['graph']} mode, not {cell.graph}")
    for name in _BACKENDS.keys() & cell.axes.values():
        if observed["backend"] != _BACKENDS[name]:
            problems.append(f"to_static's backend is {observed['backend']} in a {name} cell")
    if not _is_cell_place(cell, observed["device"]):
        cause = f": {observed['device_error']}" if "device_error" in observed else ""
        fallback = "silent fallback to the CPU: " if observed["device"] == "cpu" else ""
        problems.append(
            f"{fallback}a tensor was computed on {observed['device']}, "
            f"not on {cell.place} ({cell.device}){cause}"
        )
    if not observed["computes"]:
        problems.append("a 2x2 matrix product came out wrong")
    return problems


def pir_is_on() -> bool:
    return bool(paddle.base.core.globals()["FLAGS_enable_pir_api"])


def _move_to(place: str) -> str | None:
    """Why Paddle cannot go there, if it cannot."""
    # Paddle starts on any device that it finds. Asked for a GPU that it did not, it exits.
    if place != "cpu" and paddle.get_device() == "cpu":
        return "Paddle found no such device"
    try:
        paddle.set_device(place)
    except Exception as error:  # each build refuses with another type
        return " ".join(str(error).split())[:300]
    return None


def _doubled(x: Any) -> Any:
    return x * 2


def _release(version: str) -> list[str]:
    """The version without the suffix that names a CUDA build, as in 2.6.2.post120."""
    return re.sub(r"(\.post\d+)?(\+.*)?$", "", version).split(".")


def _is_cell_place(cell: Cell, place: str) -> bool:
    kind = place.partition(":")[0]
    return cell.place in (place, kind) and kind == _PLACE_KINDS.get(cell.device, kind)


def _flags_named_in_environment() -> dict[str, Any]:
    known = paddle.base.core.globals()
    names = sorted(name for name in os.environ if name.startswith("FLAGS_"))
    return {name: known[name] for name in names if name in known and known.is_public(name)}
