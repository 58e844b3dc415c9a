"""A line with its operands computed, so that Paddle's in-place passes can take them."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping

from cellkit.formula.inputs import Shape, input_named, is_input, takes_dtype

SUFFIX = "-computed"

# Each gives its input's very bits, and no pass merges one with another.
_USED_ONCE, _USED_AGAIN, _SHARED = "{0} + {0} - {0}", "{0} - ({0} - {0})", "{0} - {0} + {0}"
# The values of an earlier one also suit the places of the later ones, and of all others.
_NARROWEST_FIRST = ("unit", "pos", "spd", "sq", "one_sq", "boxes")


def has_variant(names: list[str]) -> bool:
    """Of a line with these inputs. One of them has to be a float, and none may be empty."""
    return any(map(_is_operand, names)) and all(0 not in input_named(e).shape for e in names)


def with_computed_operands(code: str) -> str:
    """One line that does the work two or three times, and returns all the results.

    First each operand is computed. Then each is used again afterwards. Then, if several have one
    shape, a single value takes all their places.
    """
    nodes = (each for each in ast.walk(ast.parse(code)) if isinstance(each, ast.Name))
    operands = sorted({each.id for each in nodes if _is_operand(each.id)})
    own, shared = {name: name for name in operands}, _shared(operands)
    steps = [*_copy(code, "once", _USED_ONCE, own), *_copy(code, "again", _USED_AGAIN, own)]
    results = ["once", "again", *(f"again_{name}_ * 3.25" for name in operands)]
    if shared != own:
        steps += _copy(code, "shared", _SHARED, shared)
        results.append("shared")
    return "; ".join([*steps, ", ".join(results)])


def _is_operand(name: str) -> bool:
    return is_input(name) and takes_dtype(name)


def _shared(operands: list[str]) -> dict[str, str]:
    def width(name: str) -> int:
        narrow = (place for place, each in enumerate(_NARROWEST_FIRST) if name.startswith(each))
        return next(narrow, len(_NARROWEST_FIRST))

    by_shape: dict[Shape, str] = {}
    for name in sorted(operands, key=width):
        by_shape.setdefault(input_named(name).shape, name)
    return {name: by_shape[input_named(name).shape] for name in operands}


def _copy(code: str, result: str, computing: str, inputs: Mapping[str, str]) -> Iterator[str]:
    """`inputs` says from which input each operand is computed."""
    for name in dict.fromkeys(inputs.values()):
        yield f"{result}_{name}_ = {computing.format(name)}"
    tree = ast.parse(code)
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and node.id in inputs:
            node.id = f"{result}_{inputs[node.id]}_"
    *steps, last = map(ast.unparse, tree.body)
    yield from (*steps, f"{result} = {last}")
