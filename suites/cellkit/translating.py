"""What `convert` has a cell do with a graph. No weights are loaded."""

from __future__ import annotations

from pathlib import Path

import paddle
from paddle.base import core

from cellkit import compat


def to_pir(source: str, target: str) -> None:
    legacy = core.ProgramDesc(Path(source).read_bytes())
    with paddle.pir_utils.OldIrGuard():
        program = paddle.pir.translate_to_pir(legacy)
    compat.serialize_pir_program(program, target)


def complete(file: str) -> None:
    """Gives a .pdmodel the defaults of its attributes, and this release's versions."""
    program = core.ProgramDesc(Path(file).read_bytes())
    block = program.block(0)
    for operator in map(block.op, range(block.op_size())):
        if operator.type() not in ("feed", "fetch"):
            compat.fill_in_attributes(operator)
    program._set_version()
    core.save_op_version_info(program)
    Path(file).write_bytes(program.serialize_to_string())
