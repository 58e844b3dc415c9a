"""The forward operators that the installed wheel has, and those that an export holds."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from pathlib import Path

import paddle

from cellkit import compat
from cellkit.cell import Cell

_HEADERS = "include/paddle/fluid/pir/dialect/operator/ir"
_DECLARED = re.compile(r'return "pd_op\.(\w+)"')
# Dialect 1 is Paddle's operators. An operator has attributes or inputs next, unlike its types.
_SAVED = re.compile(r'"#":\s*"1\.(\w+)",\s*"[AI]"')
_EPSILON = re.compile(r'"D":\s*([-+.\de]+)\s*},\s*"N":\s*"epsilon"')


def operators_of_wheel(cell: Cell) -> list[str]:
    """Under PIR, those that its headers declare or Python can build; else those it registers."""
    if not cell.pir:
        return _forward(each.type for each in paddle.base.framework.get_all_op_protos())
    headers = Path(paddle.__file__).parent.joinpath(_HEADERS).glob("*.h")
    declared = [name for file in headers for name in _DECLARED.findall(file.read_text("utf-8"))]
    # Python's sparse functions choose among operators that have other names.
    built = (name for name in dir(paddle.base.core.pir.ops) if not name.startswith("sparse_"))
    return _forward([*declared, *built])


def operators_in(prefix: Path, cell: Cell) -> list[str]:
    """Of every block of the saved graph."""
    file = compat.graph_file(prefix, cell)
    if file.suffix == compat.PIR_SUFFIX:
        return _forward(_SAVED.findall(file.read_text("utf-8")))
    program = paddle.base.core.ProgramDesc(file.read_bytes())
    blocks = map(program.block, range(program.num_blocks()))
    return _forward(block.op(at).type() for block in blocks for at in range(block.op_size()))


def epsilons_in(prefix: Path, cell: Cell) -> list[float]:
    """Of a .json graph's norms."""
    file = compat.graph_file(prefix, cell)
    text = file.read_text("utf-8") if file.suffix == compat.PIR_SUFFIX else ""
    return [float(each) for each in _EPSILON.findall(text)]


def input_names(prefix: Path, cell: Cell) -> list[str]:
    """In the order in which the saved graph takes them."""
    file = compat.graph_file(prefix, cell)
    if file.suffix == compat.PIR_SUFFIX:
        operators = json.loads(file.read_bytes())["program"]["regions"][0]["blocks"][0]["ops"]
        attributes = (each for op in operators if op["#"] == "1.data" for each in op["A"])
        return [each["AT"]["D"] for each in attributes if each["N"] == "name"]
    return list(paddle.base.core.ProgramDesc(file.read_bytes()).get_feed_target_names())


def legacy_output_names(file: Path) -> list[str]:
    return list(paddle.base.core.ProgramDesc(file.read_bytes()).get_fetch_target_names())


def _forward(names: Iterable[str]) -> list[str]:
    """An operator and its in-place twin are one."""
    kept = (name for name in names if "_grad" not in name and not name.startswith("_"))
    return sorted({name.rstrip("_") for name in kept})
