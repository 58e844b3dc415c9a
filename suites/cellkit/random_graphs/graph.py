"""A formula as steps of one operator each, which can be joined, rewired and cut."""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from cellkit.formula.inputs import is_input, takes_dtype
from cellkit.formula.source import is_member

OPERATOR, MEMBER, PART = "operator", "member", "part"

_FIXED = "  # fixed"
_STEP = re.compile(r"k\d+")
# Neither an attribute, a keyword nor the inside of a string.
_NAME = re.compile(r"(?<![\w.'])[a-z]\w*(?![\w'=])")
_WEIGHT = re.compile(r"\b[wv]\([\d, ]*\)")
_ADDED = re.compile(r" [+-] [\d.]+(?=;|$)")
_PART = re.compile(r"k\d+\[\d+\]")
_COMPUTING = (ast.Call, ast.BinOp, ast.UnaryOp, ast.Compare, ast.Subscript, ast.Attribute)


class Step(NamedTuple):
    name: str
    value: str
    kind: str = OPERATOR  # or a weight or layer; or one result among several, or one row
    write: str = ""  # an assignment to a part of it, which follows at once

    @property
    def operands(self) -> list[str]:
        """The inputs and earlier steps that it uses, each as often as it does."""
        names = _NAME.findall(f"{self.value}; {self.write}")
        return [n for n in names if n != self.name and (_STEP.fullmatch(n) or is_input(n))]

    def renamed(self, names: Mapping[str, str]) -> Step:
        def rename(text: str) -> str:
            return _NAME.sub(lambda found: names.get(found[0], found[0]), text)

        return Step(rename(self.name), rename(self.value), self.kind, rename(self.write))

    @property
    def form(self) -> str:
        """What it does, whatever it does that to."""
        blank = self.renamed(dict.fromkeys([self.name, *self.operands], "_"))
        return f"{blank.value}; {blank.write}" if self.write else blank.value


class Graph(NamedTuple):
    steps: tuple[Step, ...] = ()
    outputs: tuple[str, ...] = ()
    fixed: bool = False  # its batch size

    @property
    def size(self) -> int:
        return sum(step.kind == OPERATOR for step in self.steps)

    @property
    def inputs(self) -> list[str]:
        used = (name for step in self.steps for name in step.operands)
        return list(dict.fromkeys(filter(is_input, used)))

    @property
    def tips(self) -> tuple[str, ...]:
        """The steps that no other uses."""
        used = {name for step in self.steps for name in step.operands}
        return tuple(step.name for step in self.steps if step.name not in used)

    @property
    def outline(self) -> str:
        """Its line, but not which inputs it has, which sizes of weights, or what it adds."""
        inputs = {
            name: f"{'float' if takes_dtype(name) else 'other'}{number}"
            for number, name in enumerate(self.inputs)
        }
        line = self._replace(fixed=False).renamed(inputs).line()
        return _ADDED.sub(" + number", _WEIGHT.sub("weight", line))

    def renamed(self, names: Mapping[str, str]) -> Graph:
        steps = tuple(step.renamed(names) for step in self.steps)
        return Graph(steps, tuple(names.get(name, name) for name in self.outputs), self.fixed)

    def replacing(self, names: Mapping[str, str]) -> Graph:
        """Without those steps. What used them takes the values that they map to."""
        kept = tuple(step for step in self.steps if step.name not in names)
        return self._replace(steps=kept).renamed(names)

    def giving(self, outputs: Iterable[str]) -> Graph:
        """Only what those outputs need. An input is no output."""
        wanted = tuple(dict.fromkeys(name for name in outputs if not is_input(name)))
        needed = set(wanted)
        for step in reversed(self.steps):
            if step.name in needed:
                needed.update(step.operands)
        return Graph(tuple(step for step in self.steps if step.name in needed), wanted, self.fixed)

    def line(self) -> str:
        """The same for graphs that differ only in the names of their steps."""
        steps, outputs = self._inlined()
        last = steps[-1]
        if outputs == [last.name] and not last.write:
            steps, outputs = steps[:-1], [last.value]
        numbers = {step.name: f"k{number}" for number, step in enumerate(steps, 1)}
        statements = [*map(_statement, steps), ", ".join(outputs)]
        text = _NAME.sub(lambda found: numbers.get(found[0], found[0]), "; ".join(statements))
        return text + _FIXED * self.fixed

    def tapped_line(self) -> str:
        """`line`, with the same weights, in which every step's value goes through `self.tap`."""
        steps, outputs = self._inlined()
        tapped = (f"{_statement(s)}; {s.name} = self.tap('{s.name}', {s.name})" for s in steps)
        return "; ".join([*tapped, ", ".join(outputs)]) + _FIXED * self.fixed

    def _inlined(self) -> tuple[list[Step], list[str]]:
        """A weight or a layer that is used once needs no name."""
        uses = Counter(name for step in self.steps for name in step.operands)
        once = {
            step.name: step.value
            for step in self.steps
            if step.kind == MEMBER and uses[step.name] == 1 and step.name not in self.outputs
        }
        return [step.renamed(once) for step in self.steps if step.name not in once], [*self.outputs]


def _statement(step: Step) -> str:
    return f"{step.name} = {step.value}" + (f"; {step.write}" if step.write else "")


def graph_of(line: str) -> Graph:
    """Raises ValueError if the line changes a value after another step may have used it."""
    *statements, result = ast.parse(line).body
    reader = _Reader()
    for statement in statements:
        reader.read(statement)
    assert isinstance(result, ast.Expr)
    parts = result.value.elts if isinstance(result.value, ast.Tuple) else [result.value]
    outputs = tuple(ast.unparse(reader.visit(part)) for part in parts)
    return Graph(tuple(reader.steps), outputs, line.endswith(_FIXED))


class _Reader(ast.NodeTransformer):
    """Puts a step's name in the place of each computation."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self._names: dict[str, str] = {}  # from the line's own

    def read(self, statement: ast.stmt) -> None:
        assigned = statement.targets[0] if isinstance(statement, ast.Assign) else None
        target = assigned or getattr(statement, "target", None)
        if isinstance(statement, ast.Assign) and isinstance(target, ast.Name):
            self._names[target.id] = ast.unparse(self.visit(statement.value))
        elif isinstance(statement, ast.Assign) and isinstance(target, ast.Tuple):
            whole = ast.unparse(self.visit(statement.value))
            for number, part in enumerate(target.elts):
                self._names[ast.unparse(part)] = self._add(f"{whole}[{number}]", PART).id
        elif isinstance(target, ast.Subscript) and self._is_fresh(target.value):
            write = Step("", ast.unparse(statement)).renamed(self._names).value
            self.steps[-1] = self.steps[-1]._replace(write=write)
        else:
            raise ValueError(f"{ast.unparse(statement)} is not a step")

    def _is_fresh(self, node: ast.expr) -> bool:
        last = self.steps[-1] if self.steps else None
        return bool(last and not last.write and self._names.get(ast.unparse(node)) == last.name)

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.Name):
            return ast.Name(self._names.get(node.id, node.id))
        if isinstance(node, ast.Lambda):  # it runs later, or never
            return ast.Name(Step("", ast.unparse(node)).renamed(self._names).value)
        if is_member(node):
            return self._add(ast.unparse(node), MEMBER)
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            node.func.value = self.visit(node.func.value)  # a method is no step without its call
            node.args = [self.visit(each) for each in node.args]
            node.keywords = [self.visit(each) for each in node.keywords]
        else:
            self.generic_visit(node)
        if isinstance(node, _COMPUTING):
            text = ast.unparse(node)
            if isinstance(node, ast.Call) or Step("", text).operands:
                return self._add(text, PART if _PART.fullmatch(text) else OPERATOR)
        return node

    def _add(self, value: str, kind: str) -> ast.Name:
        self.steps.append(Step(f"k{len(self.steps) + 1}", value, kind))
        return ast.Name(self.steps[-1].name)
