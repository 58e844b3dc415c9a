"""Rewrites the user's files as they are imported, so that each statement shows its tensors."""

from __future__ import annotations

import ast
import builtins
import contextlib
import importlib.machinery
import linecache
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple
from unittest import mock

import paddle

from cellkit.source.alone import is_tensor

_PROBE, _RESULT = "paddle_matrix_probe", "paddle_matrix_result"
_WITHOUT_VALUES = (ast.Raise, ast.Break, ast.Continue, ast.Pass, ast.Global, ast.Nonlocal)


class Probed(NamedTuple):
    file: str
    line: int
    variable: str


taken: list[tuple[Probed, Any]] = []  # in the order in which the statements ran


@contextlib.contextmanager
def in_files(files: Collection[str]) -> Iterator[None]:
    plain = importlib.machinery.SourceFileLoader.get_code

    def get_code(loader: Any, name: str) -> Any:
        if (file := loader.path) not in files:
            return plain(loader, name)
        text = ast.unparse(_Probing(file).visit(ast.parse(loader.get_data(file))))
        # Paddle's translator reads the source again, through `linecache`.
        linecache.cache[file] = len(text), None, f"{text}\n".splitlines(keepends=True), file
        return compile(text, file, "exec", dont_inherit=True)

    with (
        mock.patch.object(importlib.machinery.SourceFileLoader, "get_code", get_code),
        mock.patch.object(builtins, _PROBE, _probe, create=True),
    ):
        yield


@paddle.jit.not_to_static
def _probe(file: str, line: int, names: Sequence[str], variables: Mapping[str, Any]) -> None:
    for name in names:
        for value in filter(is_tensor, paddle.utils.flatten(variables.get(name))):
            with contextlib.suppress(Exception):  # as for a sparse tensor
                if _can_be_output(copy := paddle.assign(value)):
                    taken.append((Probed(file, line, name), copy))


def _can_be_output(value: Any) -> bool:
    """Not from inside a branch or a loop of the graph."""
    if paddle.in_dynamic_mode():
        return True
    if isinstance(value, paddle.static.Variable):
        return bool(value.block.idx == 0)
    return bool(value.get_defining_op().get_parent_block().parent_op.name() == "builtin.module")


class _Probing(ast.NodeTransformer):
    def __init__(self, file: str) -> None:
        self._file, self._is_in_function = file, False

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            outer, self._is_in_function = self._is_in_function, not isinstance(node, ast.ClassDef)
            self.generic_visit(node)
            self._is_in_function = outer
            return node
        names = sorted({each.id for each in ast.walk(node) if isinstance(each, ast.Name)})
        if not isinstance(node, ast.expr):
            self.generic_visit(node)
        if not (self._is_in_function and isinstance(node, ast.stmt) and names):
            return node
        if isinstance(node, ast.Return) and node.value:
            kept = ast.parse(f"{_RESULT} = {ast.unparse(node.value)}").body
            return [*kept, self._probe(node, [_RESULT]), *ast.parse(f"return {_RESULT}").body]
        return node if isinstance(node, _WITHOUT_VALUES) else [node, self._probe(node, names)]

    def _probe(self, statement: ast.stmt, names: Sequence[str]) -> ast.stmt:
        call = f"{_PROBE}({self._file!r}, {statement.lineno}, {(*names,)!r}, locals())"
        return ast.parse(call).body[0]
