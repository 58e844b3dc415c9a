"""A formula as the source of a layer, which needs nothing but Paddle."""

from __future__ import annotations

import ast
import hashlib
import linecache
import re
import sys
import types
from typing import Any, NamedTuple

from cellkit.formula.inputs import is_input, takes_dtype
from cellkit.formula.naming import CONSTANT, POSITIVE_WEIGHT, WEIGHT

_LAYER = re.compile(r"(nn[\w.]*|sparse\.nn|audio\.features)\.[A-Z]\w*|nn\.utils\.\w+")
_IMPORTS = """\
import paddle
import paddle.nn.functional as F
from paddle import nn
"""
_CLASS = """\
class {name}(nn.Layer):
    def __init__(self):
        super().__init__(){members}

    def forward(self, {inputs}):
        {body}
"""

# The Predictor's arrays carry neither bfloat16 nor complex numbers, which would hide the operator.
_INTO = {
    "bfloat16": "{0} = {0}.astype('bfloat16')",
    "complex64": "{0} = paddle.as_complex({0})",
    "complex128": "{0} = paddle.as_complex({0})",
}
_BACK = """

@paddle.jit.not_to_static
def plain(value):
    if isinstance(value, (list, tuple)):
        return [plain(each) for each in value]
    if paddle.is_complex(value):
        return paddle.as_real(paddle.conj(value))  # of a view, eager mode in 2.6 gets it wrong
    if paddle.base.data_feeder.convert_dtype(value.dtype) in ('uint16', 'bfloat16'):
        return value.astype('float32')
    return value
"""


class Source(NamedTuple):
    inputs: list[str]
    members: list[str]
    steps: list[str]
    helper: str  # a function that the steps call

    @property
    def text(self) -> str:
        return f"{_IMPORTS}{self.helper}\n\n{self.layer('Net')}"

    def layer(self, name: str) -> str:
        members = "".join(f"\n        {member}" for member in self.members)
        body = "\n        ".join(self.steps)
        return _CLASS.format(name=name, members=members, inputs=", ".join(self.inputs), body=body)

    def layer_class(self) -> Any:
        """Paddle's translator asks `inspect` for the source, which looks in `linecache`."""
        name = f"formula_{hashlib.sha256(self.text.encode()).hexdigest()[:12]}"
        module = sys.modules[name] = types.ModuleType(name)
        module.__file__ = file = f"{name}.py"
        linecache.cache[file] = len(self.text), None, self.text.splitlines(keepends=True), file
        exec(compile(self.text, file, "exec"), vars(module))
        return module.Net


def is_member(node: ast.AST) -> bool:
    """Whether it makes a weight or a layer, which happens once and not in each run."""
    name = ast.unparse(node.func) if isinstance(node, ast.Call) else ""
    return name in (WEIGHT, POSITIVE_WEIGHT) or bool(_LAYER.fullmatch(name))


def source_of(line: str, dtype: str) -> Source:
    writer = _Writer()
    *steps, result = map(ast.unparse, writer.visit(ast.parse(line)).body)
    inputs = list(writer.inputs)
    if dtype in _INTO:
        steps[:0] = [_INTO[dtype].format(name) for name in inputs if takes_dtype(name)]
        result = f"plain({result})"
    helper = _BACK if dtype in _INTO else ""
    return Source(inputs, writer.members, [*steps, f"return {result}"], helper)


class _Writer(ast.NodeTransformer):
    """Moves weights and layers into `__init__`, and finds every other name in `paddle`."""

    def __init__(self) -> None:
        self.members: list[str] = []
        self.inputs: dict[str, None] = {}
        self._plain_names = {"F", "nn", "self"}

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if isinstance(node.ctx, ast.Store):
            self._plain_names.add(node.id)
        if node.id in self._plain_names:
            return node
        if is_input(node.id):
            self.inputs[node.id] = None
            return node
        return ast.Name(f"paddle.{'to_tensor' if node.id == CONSTANT else node.id}")

    def visit_arg(self, node: ast.arg) -> ast.arg:
        self._plain_names.add(node.arg)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        function = node.func
        if isinstance(function, ast.Name) and function.id in (WEIGHT, POSITIVE_WEIGHT):
            shape = ", ".join(map(ast.unparse, node.args))
            kind = "weight" if function.id == WEIGHT else "variance"
            return self._member(kind, f"self.create_parameter([{shape}])")
        if _LAYER.fullmatch(ast.unparse(function)):
            text = ast.unparse(node)
            return self._member("layer", ("" if text.startswith("nn.") else "paddle.") + text)
        return self.generic_visit(node)

    def _member(self, kind: str, value: str) -> ast.expr:
        name = f"self.{kind}{len(self.members)}"
        self.members.append(f"{name} = {value}")
        return ast.Name(name)
